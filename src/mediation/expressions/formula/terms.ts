// The values inside a formula, and their conversion from and to those of other expressions.
import { digitsOf, JsonDocument, writeJson, writeJsonArray, type Json } from '../../formats/json.js';
import { Output } from '../../formats/limits.js';
import type { Scene } from '../../scene.js';
import { jsonFragment } from '../fragments.js';
import type { Fragment, Value } from '../values.js';
import { jsonIn } from '../variables.js';

/** Thrown where a value is missing or of the wrong type. The whole formula then gives nothing. */
const NOTHING = new Error('the formula has no value');

export function nothing(): never {
  throw NOTHING;
}

/** What `compute` gives, or undefined where it gives nothing. */
export function ifAny<Result>(compute: () => Result): Result | undefined {
  try {
    return compute();
  } catch (error) {
    if (error === NOTHING) return undefined;
    throw error;
  }
}

/** A number with its digits as they were written. It is whole if it has no point and fits 64 bits. */
export class Numeral {
  constructor(readonly text: string) {}

  get isWhole(): boolean {
    return /^-?\d{1,19}$/.test(this.text) && BigInt.asIntN(64, BigInt(this.text)) === BigInt(this.text);
  }

  get value(): number {
    return Number(this.text);
  }
}

/** A value that is passed on as it is, and that functions take as text: XML, or JSON that was made a string. */
export class Markup {
  constructor(readonly fragment: Fragment) {}
}

export type Container = Json[] | Record<string, Json>;
export type Term = string | boolean | null | Numeral | Markup | Container;

/** `item` is what `@` stands for in a filter. */
export type Formula = (scene: Scene, item: Term) => Term;

export const isContainer = (term: Term | Json): term is Container =>
  typeof term === 'object' && term !== null && !(term instanceof Numeral) && !(term instanceof Markup);

export function termOfJson(exact: Json): Term {
  const digits = digitsOf(exact);
  return digits === undefined ? (exact as Term) : new Numeral(digits);
}

export function jsonOf(term: Term): Json {
  if (term instanceof Numeral) return new JsonDocument(term.text).exact;
  return term instanceof Markup ? term.fragment.text : term;
}

export function termOf(value: Value, scene: Scene): Term {
  if (typeof value === 'number') return Number.isFinite(value) ? new Numeral(String(value)) : nothing();
  if (typeof value !== 'object') return value ?? nothing();
  if (value.isText) return new Markup(value);
  const { json } = value;
  if (json !== undefined) return termOfJson(jsonIn(json, scene) ?? null);
  return value.xml === undefined && !value.nodes && !value.copies ? value.text : new Markup(value);
}

export function valueOf(term: Term, scene: Scene): Value {
  if (typeof term !== 'object' || term === null) return term ?? undefined;
  if (term instanceof Markup) return term.fragment;
  if (term instanceof Numeral) {
    const { text, value } = term;
    return String(value) === text ? value : { text, json: text, isTrue: value !== 0 };
  }
  if (!Array.isArray(term)) return jsonFragment(term);
  const output = new Output(scene.run.maxBody);
  writeJsonArray(term, output);
  return { json: output.text, text: output.text, isTrue: true };
}

/** Any value but null as text. */
export function spelled(term: Term): string {
  if (term instanceof Numeral) return term.text;
  if (term instanceof Markup) return term.fragment.text;
  return isContainer(term) ? writeJson(term) : String(term ?? nothing());
}

export const textOf = (term: Term): string =>
  typeof term === 'string' ? term : term instanceof Markup ? term.fragment.text : nothing();

export const truthOf = (term: Term): boolean => (typeof term === 'boolean' ? term : nothing());

/** An object or an array, or text that spells one. */
export function containerOf(term: Term, scene: Scene): Container | undefined {
  const text = term instanceof Markup ? term.fragment.text : term;
  const parsed = typeof text === 'string' && /^\s*[[{]/.test(text) ? (jsonIn(text, scene) ?? null) : text;
  return isContainer(parsed) ? parsed : undefined;
}
