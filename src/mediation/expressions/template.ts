import { escapeXml } from '../../proxy/soap.js';
import { JSON_NUMBER } from '../formats/json.js';
import { abridged, joinWithin } from '../formats/limits.js';
import { loadLibxml2 } from '../formats/xml/libxml2.js';
import { assertWellFormed } from '../formats/xml/parse.js';
import type { Scene } from '../scene.js';
import { compileExpression } from './compile.js';
import type { Expression, ExpressionOptions } from './expression.js';
import { stringOf, type Value } from './values.js';

/** `limit` is the most characters that it may give, by default the proxy's `maxBody`. */
export type Template = (scene: Scene, limit?: number) => string;

/** A template, or a number or boolean that keeps its type. */
export type Assigned = string | number | boolean;

/**
 * Gives the way to write a value, from the literal text before it. `opening` is short text that leaves the same string,
 * attribute or section open. It stands for all that text when the next value is met, so none is read twice.
 */
type Escaping = (before: string) => { readonly write: (value: Value) => string; readonly opening?: string };

const PLACEHOLDER = /\{\{(?!\{)((?:'[^']*'|"[^"]*"|[^'"])*?)\}\}/;

const asXmlText = (value: Value) => escapeXml(stringOf(value));
const asXmlContent = (value: Value) => (typeof value === 'object' && value.xml) || asXmlText(value);
const inAttribute = (value: Value) => asXmlText(value).replaceAll('\n', '&#10;').replaceAll('\t', '&#9;');
const inCdata = (value: Value) => `]]>${asXmlText(value)}<![CDATA[`;
const inJsonString = (value: Value) => JSON.stringify(stringOf(value)).slice(1, -1);

function asJsonValue(value: Value): string {
  if (value === undefined) return 'null';
  if (typeof value === 'object' && value.json !== undefined) return value.json;
  const text = stringOf(value);
  return text === 'true' || text === 'false' || JSON_NUMBER.test(text) ? text : JSON.stringify(text);
}

export const ESCAPINGS = {
  text: () => ({ write: stringOf }),
  form: () => ({ write: (value) => encodeURIComponent(Buffer.from(stringOf(value)).toString()) }),
  json: (before) =>
    before.replace(/\\./gs, '').split('"').length % 2 === 0
      ? { write: inJsonString, opening: '"' }
      : { write: asJsonValue },
  xml: (before) => {
    const open = before.replace(/<!\[CDATA\[.*?\]\]>|<!--.*?-->|<(?!![-[])(?:"[^"]*"|'[^']*'|[^"'>])*>/gs, '');
    if (open.includes('<![CDATA[')) return { write: inCdata, opening: '<![CDATA[' };
    if (!open.includes('<')) return { write: asXmlContent };
    const [quote] = /["']/.exec(open.slice(open.indexOf('<')).replace(/"[^"]*"|'[^']*'/g, '')) ?? [];
    if (quote && !open.includes('<!--')) return { write: inAttribute, opening: `<a b=${quote}` };
    throw new Error('a {{ value }} in XML must be in text or in a quoted attribute');
  },
} satisfies Record<string, Escaping>;

/** Literal text at the even indices, and the expressions of its `{{ }}` at the odd ones. */
export function splitTemplate(template: string): string[] {
  const parts = template.split(PLACEHOLDER);
  if (parts.some((part, index) => index % 2 === 0 && part.includes('{{'))) {
    throw new Error(`a "{{" is not closed; write {{ '{{' }} to keep it`);
  }
  return parts;
}

/** The template with a 0 for each value, which is sound wherever a value may be. */
export const sampleOf = (template: string): string =>
  splitTemplate(template)
    .map((part, index) => (index % 2 === 0 ? part : '0'))
    .join('');

export async function compileTemplate(
  template: string,
  options: ExpressionOptions,
  escaping: Escaping = ESCAPINGS.text,
): Promise<Template> {
  const pieces: Template[] = [];
  let before = '';
  for (const [index, part] of splitTemplate(template).entries()) {
    if (index % 2 === 0) {
      before += part;
      pieces.push(() => part);
    } else {
      const [expression, { write, opening = '' }] = [await compileExpression(part, options), escaping(before)];
      before = opening;
      pieces.push((scene) => write(expression(scene)));
    }
  }
  return (scene, limit = scene.run.maxBody) => joinWithin(limit, pieces, (piece) => piece(scene));
}

/** A template that is one `{{ }}` and nothing else gives its value as it is, and nothing where there is none. */
export async function compileValue(assigned: Assigned, options: ExpressionOptions): Promise<Expression> {
  if (typeof assigned !== 'string') return () => assigned;
  const [before, expression, after, more] = splitTemplate(assigned);
  return before === '' && expression !== undefined && after === '' && more === undefined
    ? compileExpression(expression, options)
    : compileTemplate(assigned, options);
}

/** A template for a log line or an error. It may read a value of any size, and is cut to fit. */
export async function compileMessage(template: string, options: ExpressionOptions): Promise<(scene: Scene) => string> {
  const message = await compileTemplate(template, options);
  return (scene) => abridged(message(scene, Infinity));
}

/** A template for XML. Rejects unless it is well-formed, on its own or else inside the element `within`. */
export async function compileXmlTemplate(
  template: string,
  options: ExpressionOptions,
  within?: string,
): Promise<Template> {
  const [compiled] = await Promise.all([compileTemplate(template, options, ESCAPINGS.xml), loadLibxml2()]);
  assertWellFormed(within ? `<${within}>${sampleOf(template)}</${within}>` : sampleOf(template));
  return compiled;
}
