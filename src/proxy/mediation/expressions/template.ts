import { escapeXml } from '../../soap.js';
import type { Assigned } from '../definitions.js';
import type { Run } from '../run.js';
import { compileExpression, type ExpressionOptions } from './compile.js';
import { stringOf, type Expression, type Value } from './values.js';

export type Template = (run: Run) => string;

/** Gives the way to write a value, from all the literal text that comes before it. */
type Escaping = (before: string) => (value: Value) => string;

const PLACEHOLDER = /\{\{(?!\{)((?:'[^']*'|"[^"]*"|[^'"])*?)\}\}/;
const JSON_LITERAL = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

const asXmlText = (value: Value) => escapeXml(stringOf(value));
const asXmlContent = (value: Value) => (typeof value === 'object' && value.xml) || asXmlText(value);
const inCdata = (value: Value) => `]]>${asXmlText(value)}<![CDATA[`;
const inJsonString = (value: Value) => JSON.stringify(stringOf(value)).slice(1, -1);

function asJsonValue(value: Value): string {
  if (value === undefined) return 'null';
  if (typeof value === 'object' && value.json !== undefined) return value.json;
  const text = stringOf(value);
  return JSON_LITERAL.test(text) ? text : JSON.stringify(text);
}

export const ESCAPINGS = {
  text: () => stringOf,
  form: () => (value) => encodeURIComponent(Buffer.from(stringOf(value)).toString()),
  json: (before) => (before.replace(/\\./gs, '').split('"').length % 2 === 0 ? inJsonString : asJsonValue),
  xml: (before) => {
    const open = before.replace(/<!\[CDATA\[.*?\]\]>|<!--.*?-->|<(?!!)(?:"[^"]*"|'[^']*'|[^"'>])*>/gs, '');
    if (open.includes('<![CDATA[')) return inCdata;
    if (!open.includes('<')) return asXmlContent;
    if (!open.includes('<!--') && /["']/.test(open.slice(open.indexOf('<')).replace(/"[^"]*"|'[^']*'/g, ''))) {
      return (value) => asXmlText(value).replaceAll('\n', '&#10;').replaceAll('\t', '&#9;');
    }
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
      const [expression, write] = [await compileExpression(part, options), escaping(before)];
      pieces.push((run) => write(expression(run)));
    }
  }
  return (run) => pieces.reduce((text, piece) => text + piece(run), '');
}

/** A template that is one `{{ }}` and nothing else gives its value as it is, and nothing where there is none. */
export async function compileValue(assigned: Assigned, options: ExpressionOptions): Promise<Expression> {
  if (typeof assigned !== 'string') return () => assigned;
  const [before, expression, after, more] = splitTemplate(assigned);
  return before === '' && expression !== undefined && after === '' && more === undefined
    ? compileExpression(expression, options)
    : compileTemplate(assigned, options);
}
