import { randomUUID } from 'node:crypto';
import { Fault, reasonOf } from '../../fault.js';
import type { Payload } from '../../message.js';
import { textOf } from '../../text.js';
import { MAX_DEPTH, MAX_NODES, tooDeep, tooManyNodes } from './limits.js';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

export interface ParsedJson {
  readonly value: Json;
  /** The same, but a number that JavaScript would round or respell is held as marked text for `writeJson`. */
  readonly exact: Json;
}

/** No sender can know it, and no output holds it. */
const NUMBER_MARK = randomUUID();
const MARKED_NUMBER = new RegExp(`"${NUMBER_MARK}([^"]*)"`, 'g');

export function parseJson(payload: Payload): ParsedJson {
  const text = textOf(payload).replace(/^\ufeff/, '');
  const marked = scan(text);
  try {
    const value = JSON.parse(text) as Json;
    return { value, exact: marked === undefined ? value : (JSON.parse(marked) as Json) };
  } catch (error) {
    // The parser's other words quote the body, which would then be logged.
    const place = / at position \d+/.exec(reasonOf(error))?.[0] ?? '';
    throw new Fault('bad-request', 'not-sent', `the body is not valid JSON${place}`);
  }
}

/** Holds the text to the limits before it is parsed, and gives it with its inexact numbers marked, if it has any. */
function scan(text: string): string | undefined {
  let [depth, nodes, copied, marked, isInString] = [0, 0, 0, '', false];
  for (const { 0: token, index } of text.matchAll(/\\.|["[\]{},]|-?\d[\d.eE+-]*/g)) {
    if (token === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (token === ']' || token === '}') depth--;
    else if (token === '[' || token === '{' || token === ',') {
      if (token !== ',' && ++depth > MAX_DEPTH) throw tooDeep('JSON');
      if (++nodes > MAX_NODES) throw tooManyNodes('JSON');
    } else if (String(Number(token)) !== token) {
      marked += `${text.slice(copied, index)}"${NUMBER_MARK}${token}"`;
      copied = index + token.length;
    }
  }
  return copied === 0 ? undefined : marked + text.slice(copied);
}

export const exactNumber = (digits: string): Json => NUMBER_MARK + digits;

/** The digits of a number in `exact`, as they were written. Undefined for any other value. */
export function digitsOf(exact: Json): string | undefined {
  if (typeof exact === 'number') return String(exact);
  return typeof exact === 'string' && exact.startsWith(NUMBER_MARK) ? exact.slice(NUMBER_MARK.length) : undefined;
}

export const writeJson = (exact: Json): string => JSON.stringify(exact).replace(MARKED_NUMBER, '$1');
