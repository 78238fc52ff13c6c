// JSON as steps read and write it. `JSON.parse` does the parsing, and this keeps what it would lose: the spelling of
// numbers, and the order of keys such as "2024".
import { randomBytes } from 'node:crypto';
import { reasonOf } from '../proxy/fault.js';
import { isFullOfBrackets, onlySpellingOf, mostMembersIn, scanJson, type JsonScan } from './json-scan.js';
import { malformed, MAX_DEPTH, tooDeep, type Output } from './limits.js';
import { orderedObject } from './ordered-object.js';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
type Container = Json[] | Record<string, Json>;

export const isContainer = (value: Json | undefined): value is Container => typeof value === 'object' && value !== null;

export const isObject = (value: Json | undefined): value is Record<string, Json> =>
  isContainer(value) && !Array.isArray(value);

/** Starts a string that stands for a number's digits. No sender can know it, and no output holds it. */
const MARK = randomBytes(9).toString('base64url');
const MARKED_NUMBER = new RegExp(`"${MARK}([^"]*)"`, 'g');
export const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

const isMarked = (text: string) => text.length > MARK.length && text.startsWith(MARK);

/** A number as `exact` holds it, and as `writeJson` writes it digit for digit. */
export const exactNumber = (digits: string): string => MARK + digits;

/** The keys that lead from a value to one of its parts. */
export type JsonPath = readonly (string | number)[];

/** Parsed JSON in two forms. The exact one costs more, so it is made only for a number, an object or an array that is used. */
export interface ParsedJson {
  /** The value as `JSON.parse` gives it. */
  readonly value: Json;
  /** The same, but each object keeps its order, and a number that JavaScript may respell is an `exactNumber`. */
  readonly exact: Json;
  /** A part of `value` as it is in `exact`. */
  exactPart(part: Json, path: JsonPath): Json;
}

/** Whether a part of a value may be otherwise in its exact form. */
export const mayBeInexact = (part: Json): boolean => typeof part === 'number' || isContainer(part);

/** JSON text, which is parsed when it is first read. Reading throws a Fault if it is not JSON, or is nested too deeply. */
export class JsonDocument implements ParsedJson {
  #value: Json | undefined;
  #exact: Json | undefined;
  #knownScan: JsonScan | undefined;
  /** How many members the objects of `value` have. */
  #parsedMembers = 0;
  #searchesLeft = 3;

  constructor(readonly text: string) {}

  get value(): Json {
    if (this.#value !== undefined) return this.#value;
    if (isFullOfBrackets(this.text)) void this.#scan;
    const value = parse(this.text);
    if (isContainer(value)) this.#parsedMembers = countMembers(value, 1);
    return (this.#value = value);
  }

  get exact(): Json {
    return (this.#exact ??= this.#hasDigitKeys ? parseInOrder(this.#markedText()) : this.withNumbersAs(exactNumber));
  }

  exactPart(part: Json, path: JsonPath): Json {
    if (!mayBeInexact(part)) return part;
    const key = path.at(-1);
    // For a few numbers a search is quicker than making `exact`. For many it is not.
    if (typeof part === 'number' && typeof key === 'string' && this.#exact === undefined && this.#searchesLeft-- > 0) {
      const digits = onlySpellingOf(key, part, this.text);
      if (digits !== undefined) return digits === String(part) ? part : exactNumber(digits);
    }
    return this.exact === this.value ? part : (valueAt(this.exact, path) as Json);
  }

  /** Whether an object has a key twice, so that `value` lacks one of its members. */
  get hasRepeatedKeys(): boolean {
    void this.value;
    // Counting colons is quicker than a scan, unless there has been one.
    if (!this.#knownScan && this.#parsedMembers === mostMembersIn(this.text)) return false;
    return this.#parsedMembers !== this.members;
  }

  // The following are read from the text alone, by a scan that costs a third of a parse.

  get nodes(): number {
    return this.#scan.nodes;
  }

  get members(): number {
    return this.#scan.members;
  }

  /** The numbers that JavaScript may round or respell, as they are written. */
  get doubtfulNumbers(): string[] {
    return this.#scan.doubtfulNumbers.map(({ digits }) => digits);
  }

  /** The text with another spelling for each doubtful number. */
  respelled(spell: (digits: string) => string): string {
    void this.value;
    let respelled = '';
    let copied = 0;
    for (const { digits, start } of this.#scan.doubtfulNumbers) {
      respelled += this.text.slice(copied, start) + spell(digits);
      copied = start + digits.length;
    }
    return respelled + this.text.slice(copied);
  }

  /** `value` with something else in place of each doubtful number. It shares the parts that hold none. */
  withNumbersAs(replace: (digits: string) => string | number): Json {
    const { value } = this;
    const { doubtfulNumbers } = this.#scan;
    if (doubtfulNumbers.length === 0) return value;
    // The numbers are found by counting, which needs the value to have them all, and in the order of the text.
    if (this.#hasDigitKeys || this.hasRepeatedKeys)
      return parse(this.respelled((digits) => JSON.stringify(replace(digits))));
    let index = 0;
    let next = 0;
    return withNumbersChanged(value, (number) => {
      const doubtful = doubtfulNumbers[next];
      if (doubtful?.index !== index++) return number;
      next++;
      return replace(doubtful.digits);
    });
  }

  get #scan(): JsonScan {
    return (this.#knownScan ??= scanJson(this.text));
  }

  get #hasDigitKeys(): boolean {
    return this.#scan.digitKeys.length > 0;
  }

  /** The text with the mark before each doubtful number, and before each key that JavaScript may move. */
  #markedText(): string {
    const text = this.respelled((digits) => `"${exactNumber(digits)}"`);
    const { digitKeys } = scanJson(text);
    return [0, ...digitKeys].map((start, at) => text.slice(start, digitKeys[at])).join(MARK);
  }
}

function parse(text: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch (error) {
    // Where the text is also nested too deeply, the scan names that as the cause.
    scanJson(text);
    // The parser's other words quote the body, which would then be logged.
    throw malformed(`the body is not valid JSON${/ at position \d+/.exec(reasonOf(error))?.[0] ?? ''}`);
  }
}

/** Parses text whose keys are marked, so that the parser leaves them in order, and takes the marks off again. */
function parseInOrder(marked: string): Json {
  const unmarked = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(unmarked);
    if (!isObject(value)) return value;
    const entries = Object.entries(value);
    return orderedObject(entries.map(([key, one]) => [isMarked(key) ? key.slice(MARK.length) : key, unmarked(one)]));
  };
  return unmarked(parse(marked));
}

/** Counts the members of all objects, and throws a Fault if they are nested too deeply. */
function countMembers(container: Container, depth: number): number {
  if (depth > MAX_DEPTH) throw tooDeep('JSON');
  let count = 0;
  if (Array.isArray(container)) {
    for (const item of container) if (isContainer(item)) count += countMembers(item, depth + 1);
    return count;
  }
  for (const key in container) {
    const member = container[key];
    count += isContainer(member) ? 1 + countMembers(member, depth + 1) : 1;
  }
  return count;
}

/** Gives each number to `change`, in order. An object or an array is copied only if something in it changes. */
function withNumbersChanged(value: Json, change: (number: number) => Json): Json {
  if (typeof value === 'number') return change(value);
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) {
    let copy: Json[] | undefined;
    for (let at = 0; at < value.length; at++) {
      const changed = withNumbersChanged(value[at] as Json, change);
      if (changed !== value[at]) (copy ??= value.slice())[at] = changed;
    }
    return copy ?? value;
  }
  let copy: Record<string, Json> | undefined;
  for (const key in value) {
    const member = value[key] as Json;
    const changed = withNumbersChanged(member, change);
    if (changed !== member) (copy ??= { ...value })[key] = changed;
  }
  return copy ?? value;
}

/** The digits of a number in `exact`, as they were written. Undefined for any other value. */
export function digitsOf(exact: Json): string | undefined {
  if (typeof exact === 'number') return String(exact);
  return typeof exact === 'string' && isMarked(exact) ? exact.slice(MARK.length) : undefined;
}

/** JSON text in which each `exactNumber` has become a number again. */
export const withDigits = (json: string): string => (json.includes(MARK) ? json.replace(MARKED_NUMBER, '$1') : json);

export const writeJson = (exact: Json): string => withDigits(JSON.stringify(exact));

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
  isContainer(parent) && Object.hasOwn(parent, key) ? (parent as Record<string | number, Json>)[key] : undefined;

/** The value at a path of keys. A number counts in an array, from its end if it is negative, and a name takes an object's member. */
export function valueAt(root: Json, keys: JsonPath): Json | undefined {
  let value: Json | undefined = root;
  for (const key of keys) {
    if (Array.isArray(value)) value = typeof key === 'number' ? value.at(key) : undefined;
    else value = typeof key === 'string' ? memberOf(value, key) : undefined;
  }
  return value;
}

/** Sets a member, where `__proto__` is a name like any other. */
export function setMember<Member>(object: Record<string, Member>, key: string, value: Member): void {
  Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}
