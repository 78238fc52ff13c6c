import { randomBytes } from 'node:crypto';
import { reasonOf } from '../proxy/fault.js';
import { malformed, MAX_DEPTH, tooDeep, type Output } from './limits.js';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

export const isObject = (value: Json | undefined): value is Record<string, Json> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** No sender can know it, and no output holds it. It is short, because each inexact number gets a copy. */
const NUMBER_MARK = randomBytes(9).toString('base64url');
const MARKED_NUMBER = new RegExp(`"${NUMBER_MARK}([^"]*)"`, 'g');
export const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

const [QUOTE, BACKSLASH, COMMA, COLON, MINUS, POINT, ZERO, NINE] = [0x22, 0x5c, 0x2c, 0x3a, 0x2d, 0x2e, 0x30, 0x39];
/** JavaScript writes a decimal of this many characters as it read it, unless it ends in 0 or is tiny. */
const SAFE_LENGTH = 15;

const BEFORE_COLON = /\s*:/y;

function isBeforeColon(text: string, at: number): boolean {
  BEFORE_COLON.lastIndex = at;
  return BEFORE_COLON.test(text);
}

/** JSON text, held to the limits at once and parsed when it is first read. Reading throws a Fault if it is not JSON. */
export class JsonDocument {
  nodes = 0;
  depth = 0;
  /** How many the objects have in the text, where a key may be repeated. */
  members = 0;
  /** The starts and ends of the numbers that JavaScript would round or respell. */
  readonly #inexact: number[] = [];
  #value: Json | undefined;
  #exact: Json | undefined;
  #doubtfulValues: Set<number> | undefined;

  constructor(readonly text: string) {
    this.#scan();
  }

  get value(): Json {
    try {
      return (this.#value ??= JSON.parse(this.text) as Json);
    } catch (error) {
      // The parser's other words quote the body, which would then be logged.
      throw malformed(`the body is not valid JSON${/ at position \d+/.exec(reasonOf(error))?.[0] ?? ''}`);
    }
  }

  /** The same, but an inexact number is held as marked text for `writeJson`. */
  get exact(): Json {
    if (this.#inexact.length === 0) return this.value;
    try {
      return (this.#exact ??= JSON.parse(this.respelled((digits) => `"${NUMBER_MARK}${digits}"`)) as Json);
    } catch {
      return this.value;
    }
  }

  /** Whether a part of `value` is the same in `exact`. */
  isExact(part: Json): boolean {
    if (this.#inexact.length === 0 || typeof part !== 'number')
      return this.#inexact.length === 0 || typeof part !== 'object';
    return !(this.#doubtfulValues ??= new Set(this.doubtfulNumbers.map(Number))).has(part);
  }

  /** The numbers that JavaScript may round or respell, as they are written. */
  get doubtfulNumbers(): string[] {
    const spans = this.#inexact;
    return Array.from({ length: spans.length / 2 }, (_, at) => this.text.slice(spans[at * 2], spans[at * 2 + 1]));
  }

  /** The text with another spelling for each doubtful number. It is empty, and so no JSON, if one of them is no number. */
  respelled(spell: (digits: string) => string): string {
    let [respelled, copied] = ['', 0];
    for (let at = 0; at < this.#inexact.length; at += 2) {
      const [start, end] = [this.#inexact[at] as number, this.#inexact[at + 1] as number];
      const digits = this.text.slice(start, end);
      // Quotes would make text of what is no number, or a key of a number.
      if (!JSON_NUMBER.test(digits) || isBeforeColon(this.text, end)) return '';
      respelled += this.text.slice(copied, start) + spell(digits);
      copied = end;
    }
    return respelled + this.text.slice(copied);
  }

  #scan(): void {
    const { text } = this;
    for (let at = 0, depth = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) {
        while (++at < text.length && text.charCodeAt(at) !== QUOTE) if (text.charCodeAt(at) === BACKSLASH) at++;
      } else if (code === COMMA) this.nodes++;
      else if (code === COLON) this.members++;
      else if (code === MINUS || (code >= ZERO && code <= NINE)) at = this.#scanNumber(at) - 1;
      // The brackets and the braces differ in one bit.
      else if ((code | 0x20) === 0x7d) depth--;
      else if ((code | 0x20) === 0x7b) {
        this.nodes++;
        if (++depth > this.depth && (this.depth = depth) > MAX_DEPTH) throw tooDeep('JSON');
      }
    }
  }

  /** Returns where the number ends. */
  #scanNumber(start: number): number {
    const { text } = this;
    let end = start + 1;
    let hasPoint = false;
    let hasExponent = false;
    for (; ; end++) {
      const code = text.charCodeAt(end);
      if (code === POINT) hasPoint = true;
      else if ((code | 0x20) === 0x65 || code === MINUS || code === 0x2b) hasExponent = true;
      else if (!(code >= ZERO && code <= NINE)) break;
    }
    const first = text.charCodeAt(start);
    const isDoubtful =
      hasExponent ||
      end - start > SAFE_LENGTH ||
      (hasPoint && text.charCodeAt(end - 1) === ZERO) ||
      (first === MINUS && text.charCodeAt(start + 1) === ZERO) ||
      (first === ZERO && text.startsWith('0.000000', start));
    if (isDoubtful) this.#inexact.push(start, end);
    return end;
  }
}

/** The digits of a number in `exact`, as they were written. Undefined for any other value. */
export function digitsOf(exact: Json): string | undefined {
  if (typeof exact === 'number') return String(exact);
  return typeof exact === 'string' && exact.startsWith(NUMBER_MARK) ? exact.slice(NUMBER_MARK.length) : undefined;
}

export function writeJson(exact: Json): string {
  const json = JSON.stringify(exact);
  return json.includes(NUMBER_MARK) ? json.replace(MARKED_NUMBER, '$1') : json;
}

/** A string without its quotes, and any other value as JSON. */
export const jsonAsText = (exact: Json): string =>
  typeof exact === 'string' ? (digitsOf(exact) ?? exact) : writeJson(exact);

/** Writes an array item by item, since its items may be parts of each other and so far larger than their document. */
export function writeJsonArray(items: Iterable<Json>, output: Output): void {
  let separator = '';
  output.add('[');
  for (const item of items) {
    output.add(separator + writeJson(item));
    separator = ',';
  }
  output.add(']');
}

/** An object's own member, or an array's item. */
export const memberOf = (parent: Json | undefined, key: string | number): Json | undefined =>
  typeof parent === 'object' && parent !== null && Object.hasOwn(parent, key)
    ? (parent as Record<string | number, Json>)[key]
    : undefined;

/** Sets a member, where `__proto__` is a name like any other. */
export function setMember<Member>(object: Record<string, Member>, key: string, value: Member): void {
  Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}
