// Finds in JSON text what `JSON.parse` does not tell: how numbers are spelled, and how many members there are.
// A scan costs a third of a parse, so there are also quicker tests that can rule out the need for one.
import { MAX_DEPTH, tooDeep } from './limits.js';

const QUOTE = 0x22;
const PLUS = 0x2b;
const COMMA = 0x2c;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
/** Setting this bit makes a letter small, and a bracket a brace. */
const FOLD = 0x20;
const LETTER_E = 0x65;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;

/** JavaScript writes a decimal of this many characters as it read it, unless it ends in 0 or is tiny. */
export const SAFE_LENGTH = 15;

const isDigit = (code: number): boolean => code >= ZERO && code <= NINE;

/** A number that JavaScript may round or respell, such as 12345678901234567890 or 4.50. */
export interface DoubtfulNumber {
  /** The number as it is written. */
  readonly digits: string;
  readonly start: number;
  /** How many numbers come before it in the text. */
  readonly index: number;
}

export interface JsonScan {
  /** About how many values there are. */
  readonly nodes: number;
  /** How many members the objects have in the text, where a key may be repeated. */
  readonly members: number;
  readonly doubtfulNumbers: readonly DoubtfulNumber[];
  /** Where the text of each key that starts with a digit starts. */
  readonly digitKeys: readonly number[];
}

/** Checks nothing but the depth, for which it throws a Fault. */
export function scanJson(text: string): JsonScan {
  const doubtfulNumbers: DoubtfulNumber[] = [];
  const digitKeys: number[] = [];
  let nodes = 0;
  let members = 0;
  let numbers = 0;
  let depth = 0;
  let lastString = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      lastString = at + 1;
      at = closingQuote(text, lastString);
    } else if (code === COLON) {
      members++;
      if (isDigit(text.charCodeAt(lastString))) digitKeys.push(lastString);
    } else if (code === COMMA) nodes++;
    else if (code === MINUS || isDigit(code)) {
      const start = at;
      let hasPoint = false;
      let hasExponent = false;
      for (; at + 1 < text.length; at++) {
        const next = text.charCodeAt(at + 1);
        if (isDigit(next)) continue;
        if (next === POINT) hasPoint = true;
        else if ((next | FOLD) === LETTER_E || next === MINUS || next === PLUS) hasExponent = true;
        else break;
      }
      const isDoubtful =
        hasExponent ||
        at - start >= SAFE_LENGTH ||
        (hasPoint && text.charCodeAt(at) === ZERO) ||
        (code === MINUS && text.charCodeAt(start + 1) === ZERO) ||
        (code === ZERO && hasPoint && text.startsWith('0.000000', start));
      if (isDoubtful) doubtfulNumbers.push({ digits: text.slice(start, at + 1), start, index: numbers });
      numbers++;
    } else if ((code | FOLD) === CLOSING_BRACE) depth--;
    else if ((code | FOLD) === OPENING_BRACE) {
      nodes++;
      if (++depth > MAX_DEPTH) throw tooDeep('JSON');
    }
  }
  return { nodes, members, doubtfulNumbers, digitKeys };
}

/** A loop is quicker than `indexOf` for about this many characters. */
const SHORT_STRING = 12;

/** Where the string ends whose text starts at `at`. */
function closingQuote(text: string, at: number): number {
  for (const end = Math.min(at + SHORT_STRING, text.length); at < end; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) return at;
    if (code === BACKSLASH) at++;
  }
  for (let quote = text.indexOf('"', at); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(quote - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

/** No fewer than the members in the text: the colons that follow a quote or white space. It is nearly always exact. */
export function mostMembersIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf(':'); at >= 0; at = text.indexOf(':', at + 1)) {
    // White space and the quote have the lowest codes.
    if (text.charCodeAt(at - 1) <= QUOTE) count++;
  }
  return count;
}

const isInDecimal = (code: number) => isDigit(code) || code === POINT;

/** Whether more than `SAFE_LENGTH` digits and points stand in a row, in a string or not. It reads few characters. */
export function hasLongRunOfDigits(text: string): boolean {
  for (let end = SAFE_LENGTH; end < text.length;) {
    let at = end;
    while (isInDecimal(text.charCodeAt(at))) {
      if (end - at-- === SAFE_LENGTH) return true;
    }
    // No run can end before it has had its full length since this other character.
    end = at + 1 + SAFE_LENGTH;
  }
  return false;
}

const NUMBER_AFTER_KEY = /\s*:\s*([-\d][-+.\deE]*)/y;
/** Names that JSON can spell in only one way, unless it escapes a letter of ASCII. */
const PLAIN_NAME = /^[\w@$.-]+$/;
const ESCAPED_ASCII = /\\u00[2-7]/;

/** How the text writes a member with this key and value. Undefined unless a search for the key finds only one way. */
export function onlySpellingOf(key: string, value: number, text: string): string | undefined {
  if (!PLAIN_NAME.test(key) || (text.includes('\\u') && ESCAPED_ASCII.test(text))) return undefined;
  // Without its opening quote it is found far sooner, since quotes are everywhere.
  const sought = `${key}"`;
  let spelling: string | undefined;
  for (let at = text.indexOf(sought); at >= 0; at = text.indexOf(sought, at + 1)) {
    NUMBER_AFTER_KEY.lastIndex = at + sought.length;
    const digits = text.charCodeAt(at - 1) === QUOTE ? NUMBER_AFTER_KEY.exec(text)?.[1] : undefined;
    if (digits === undefined || Number(digits) !== value) continue;
    if (spelling !== undefined && spelling !== digits) return undefined;
    spelling = digits;
  }
  return spelling;
}

/** Text this short cannot make the parser take much memory, however it is nested. */
const HARMLESS_LENGTH = 262_144;
const LEAST_CHARACTERS_PER_LEVEL = 8;

/** The parser takes about 100 bytes for each open bracket, so text that is full of them must be scanned first. */
export function isFullOfBrackets(text: string): boolean {
  if (text.length <= HARMLESS_LENGTH) return false;
  let count = 0;
  for (const bracket of '[{') {
    for (let at = text.indexOf(bracket); at >= 0; at = text.indexOf(bracket, at + 1)) count++;
  }
  return count * LEAST_CHARACTERS_PER_LEVEL > text.length;
}
