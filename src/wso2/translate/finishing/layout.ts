// Lays long payloads out over several lines, and takes the XML's indentation off scripts, so that both can be read.
import { withoutLayout } from '../../../expressions/layout.js';
import { template, type Template } from '../expressions/expression.js';
import { isStep, type PayloadStep, type Step } from '../steps.js';

/** A payload of no more characters stays on its line. */
const SHORT_PAYLOAD = 80;
const INDENT = '  ';
/** Stands for each expression while the text around it is laid out. */
const VALUE = '\0';

const lineAt = (depth: number) => `\n${INDENT.repeat(Math.max(0, depth))}`;

/** Breaks the line wherever one tag follows another, but for an element that has nothing in it. */
function indentedXml(text: string): string {
  const pieces = text.match(/<!\[CDATA\[.*?\]\]>|<!--.*?-->|<(?:"[^"]*"|'[^']*'|[^"'>])*>|[^<]+|</gs) ?? [];
  const isTag = (piece = '') => /^<[^!]/.test(piece);
  const opens = (piece = '') => /^<[^/?!]/.test(piece) && !piece.endsWith('/>');
  let depth = 0;
  const laidOut = pieces.map((piece, at) => {
    const closes = piece.startsWith('</');
    if (closes) depth--;
    const breaks = isTag(piece) && isTag(pieces[at - 1]) && !(closes && opens(pieces[at - 1]));
    const written = breaks ? lineAt(depth) + piece : piece;
    if (opens(piece)) depth++;
    return written;
  });
  return laidOut.join('');
}

/** Breaks the line at each single space after a comma or inside a bracket, which is where its author did. */
function indentedJson(text: string): string {
  let depth = 0;
  return text.replace(/"(?:\\.|[^"\\])*"|[{[]|[}\]]|(?<=[{[,]) (?! )|(?<! ) (?=[}\]])/gs, (token, at: number) => {
    if (token === ' ') return lineAt('}]'.includes(text.charAt(at + 1)) ? depth - 1 : depth);
    if (token.length === 1) depth += '{['.includes(token) ? 1 : -1;
    return token;
  });
}

function laidOut(payload: Template): Template | undefined {
  const outline = payload.outline(VALUE);
  const indented = /^</.test(outline) ? indentedXml(outline) : /^[{[] /.test(outline) ? indentedJson(outline) : outline;
  const values = payload.expressions;
  const result = template(...indented.split(VALUE).flatMap((text, at) => [text, values[at] ?? '']));
  // Line breaks that are the payload's own must not be taken for layout.
  return indented !== outline && withoutLayout(result.print()) === payload.print() ? result : undefined;
}

function layOutPayload(step: PayloadStep): void {
  const { payload, compact, contentType } = step;
  if (!payload || compact || contentType === 'text/plain' || payload.print().length <= SHORT_PAYLOAD) return;
  const block = laidOut(payload);
  if (block) Object.assign(step, { payload: block, compact: true });
}

/** The first line has lost its indentation already. A string that goes on over a line's end keeps what it has. */
function dedented(script: string): string {
  if (/`|\\\r?\n/.test(script)) return script;
  const [first, ...others] = script.split('\n');
  const indents = others.filter((line) => line.trim()).map((line) => line.length - line.trimStart().length);
  const least = Math.min(...indents);
  return [first, ...others.map((line) => line.slice(least).trimEnd())].join('\n');
}

export function layOut(step: Step): void {
  if (isStep(step, 'payload')) layOutPayload(step);
  if (isStep(step, 'wso2Script') && 'text' in step.wso2Script) step.wso2Script.text = dedented(step.wso2Script.text);
}
