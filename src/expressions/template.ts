// Text with `{{ expression }}` in it.
import { abridged, tooMuchOutput } from '../formats/limits.js';
import { loadLibxml2 } from '../formats/xml/libxml2.js';
import { assertWellFormed } from '../formats/xml/parse.js';
import type { Scene } from './scene.js';
import { compileExpression, compileOneValue } from './compile.js';
import { asPlainText, type Escaping, type Writer } from './escaping/escaping.js';
import { inXml } from './escaping/xml.js';
import type { Expression, ExpressionOptions } from './expression.js';

/** `limit` is the most characters that it may give, by default the proxy's `maxBody`. */
export type Template = (scene: Scene, limit?: number) => string;

/** A template, or a number or boolean that keeps its type. */
export type Assigned = string | number | boolean;

/** One `{{ }}` of a template, with the literal text that follows it. */
interface Hole {
  readonly expression: Expression;
  readonly write: Writer['write'];
  readonly after: string;
}

/** Quoted text hides a `}}`. A formula's may hold escapes, and XPath's has none. */
const IN_FORMULA = String.raw`(?:'(?:\\[^]|[^'\\])*'|"(?:\\[^]|[^"\\])*"|[^'"])*?`;
const IN_XPATH = String.raw`(?:'[^']*'|"[^"]*"|[^'"])*?`;
const PLACEHOLDER = new RegExp(String.raw`\{\{(?!\{)(\s*=${IN_FORMULA}|${IN_XPATH}|${IN_FORMULA})\}\}`);

/** Literal text at the even indices, and the expressions of its `{{ }}` at the odd ones. */
export function splitTemplate(template: string): string[] {
  const parts = template.split(PLACEHOLDER);
  if (parts.some((part, index) => index % 2 === 0 && part.includes('{{'))) {
    throw new Error(`a "{{" is not closed; write {{ '{{' }} to keep it`);
  }
  return parts;
}

/** The expressions in a template's `{{ }}`. */
export const expressionsIn = (template: string): string[] =>
  splitTemplate(template).filter((_, index) => index % 2 === 1);

/** The template with a 0 for each value, which is sound wherever a value may be. */
export const sampleOf = (template: string, value = '0'): string =>
  splitTemplate(template)
    .map((part, index) => (index % 2 === 0 ? part : value))
    .join('');

export async function compileTemplate(
  template: string,
  options: ExpressionOptions,
  escaping: Escaping = asPlainText,
): Promise<Template> {
  const parts = splitTemplate(template);
  const holes: Hole[] = [];
  let before = parts[0] as string;
  for (let index = 1; index < parts.length; index += 2) {
    const [source = '', after = ''] = parts.slice(index, index + 2);
    const expression = await compileOneValue(source, options);
    const isLast = index === parts.length - 2;
    const { write, opening = '' } = escaping({ before, expression: source.trim(), after, isLast });
    holes.push({ expression, write, after });
    before = opening + after;
  }
  return (scene, limit = scene.run.maxBody) => {
    let text = parts[0] as string;
    for (const { expression, write, after } of holes) {
      if (text.length > limit) break;
      text += write(expression(scene)) + after;
    }
    if (text.length > limit) throw tooMuchOutput(limit);
    return text;
  };
}

/** The expression of a template that is one `{{ }}` and nothing else. */
export function soleExpressionOf(template: string): string | undefined {
  const [before, expression, after, more] = splitTemplate(template);
  return before === '' && after === '' && more === undefined ? expression : undefined;
}

/** A template that is one `{{ }}` and nothing else gives its value as it is, and nothing where there is none. */
export async function compileValue(
  assigned: Assigned,
  options: ExpressionOptions,
  escaping?: Escaping,
): Promise<Expression> {
  if (typeof assigned !== 'string') return () => assigned;
  const expression = soleExpressionOf(assigned);
  return expression === undefined
    ? compileTemplate(assigned, options, escaping)
    : compileExpression(expression, options);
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
  const [compiled] = await Promise.all([compileTemplate(template, options, inXml), loadLibxml2()]);
  assertWellFormed(within ? `<${within}>${sampleOf(template)}</${within}>` : sampleOf(template));
  return compiled;
}
