// Lets JavaScript calculate with JSON whose numbers it would round, and still pass those numbers on whole.
import type { Json, JsonDocument } from './json.js';

/** A number with so many digits that no calculation gives a particular one by chance. */
const LONG = /\d[\d.]{15,}(?:e[+-]\d+)?/g;
const SHORTEST_LONG = 16;

const significantDigits = (digits: string) => digits.replace(/e.*|\D/gi, '').replace(/^0+|(?<=[1-9])0+$/g, '');

/** True if a double cannot hold the number exactly. 4.50 and 1e2 are only respelled. */
const isRounded = (digits: string) =>
  (digits.length >= SHORTEST_LONG || /e/i.test(digits)) &&
  significantDigits(digits) !== significantDigits(String(Number(digits)));

const unsigned = (digits: string) => digits.replace('-', '');

/**
 * Gives each number that a double would round a stand-in: the nearest double whose spelling stands nowhere in the
 * input. Neighbouring ids so stay apart and in order, and wherever a stand-in is written out its number takes its place.
 */
export class LongNumbers {
  readonly #standIns = new Map<string, string>();
  readonly #originals = new Map<string, string>();
  #taken: Set<string> | undefined;

  /** `inputs` gives all the text that could reach the output. */
  constructor(private readonly inputs: () => string[]) {}

  /** The document's value. It is the document's own unless it has long numbers. */
  valueOf(document: JsonDocument): Json {
    const { value } = document;
    const rounded = new Set(document.doubtfulNumbers.filter(isRounded).map(unsigned));
    if (rounded.size === 0) return value;
    this.#choose([...rounded].filter((digits) => !this.#standIns.has(digits)));
    const spell = (digits: string) => digits.replace(/\d.*/, (size) => this.#standIns.get(size) ?? size);
    return JSON.parse(document.respelled(spell)) as Json;
  }

  restore(text: string): string {
    return this.#originals.size === 0 ? text : text.replace(LONG, (found) => this.#originals.get(found) ?? found);
  }

  #choose(numbers: readonly string[]): void {
    const taken = (this.#taken ??= new Set(this.inputs().flatMap((text) => text.match(LONG) ?? [])));
    const ascending = numbers
      .map((digits) => ({
        digits,
        key: significantDigits(digits),
        size: Math.min(1e300, Math.max(1e-300, Number(digits))),
      }))
      .sort((one, other) => one.size - other.size || (one.key < other.key ? -1 : 1));
    let standIn = 0;
    for (const { digits, size } of ascending) {
      standIn = Math.max(standIn, size);
      const isFree = (spelling: string) => spelling.match(LONG)?.[0] === spelling && !taken.has(spelling);
      while (!isFree(String(standIn))) standIn *= 1 + Number.EPSILON;
      taken.add(String(standIn));
      this.#standIns.set(digits, String(standIn));
      this.#originals.set(String(standIn), digits);
    }
  }
}
