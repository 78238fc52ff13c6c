// Lets JavaScript calculate with JSON whose numbers it would round, and still pass those numbers on whole.
import { hasLongRunOfDigits, SAFE_LENGTH } from './json-scan.js';
import { JSON_NUMBER, type Json, type JsonDocument } from './json.js';

/** A number as JavaScript writes it, so long or so large that no calculation gives a particular one by chance. */
const LONG = /\d[\d.]{15,}(?:e[+-]\d+)?|\d[\d.]*e\+\d+/g;
const isLong = (spelling: string) => spelling.match(LONG)?.[0] === spelling;

/** False if no number in the text has more digits than a double, or is out of its range. */
export const mayHaveLongNumbers = (text: string): boolean => hasLongRunOfDigits(text) || /[eE][-+]?\d\d\d/.test(text);

const significantDigits = (digits: string) => digits.replace(/e.*|\D/gi, '').replace(/^0+|(?<=[1-9])0+$/g, '');

/** True if a double cannot hold the number exactly. 4.50 and 1e2 are only respelled. */
const isRounded = (digits: string) => significantDigits(digits) !== significantDigits(String(Number(digits)));

const isUnsafeInteger = (digits: string) => /^\d+$/.test(digits) && !Number.isSafeInteger(Number(digits));

/** Without a sign or leading zeros. */
const magnitudeOf = (digits: string) => digits.replace(/^-?0*(?=\d)/, '');

/**
 * Gives each number that a double would round a stand-in: the nearest double whose spelling stands nowhere in the
 * input. Neighbouring ids so stay apart and in order, and wherever a stand-in is written out its number takes its place.
 */
export class LongNumbers {
  /** The double for each long number, which is its stand-in unless it needs none. */
  readonly #doubles = new Map<string, number>();
  /** The digits of each long number, by its double. */
  readonly #digits = new Map<number, string>();
  /** The same by the double's spelling, where that differs from the digits. */
  readonly #originals = new Map<string, string>();
  /** The long spellings that are in the input. */
  #taken: Set<string> | undefined;
  #hasChosen = false;

  /** `inputs` gives all the text that could reach the output. */
  constructor(private readonly inputs: () => string[]) {}

  get isEmpty(): boolean {
    return this.#digits.size === 0;
  }

  /** The document's value. It is the document's own unless it has numbers that need a stand-in. */
  valueOf(document: JsonDocument): Json {
    const { value } = document;
    if (!mayHaveLongNumbers(document.text)) return value;
    const long = document.doubtfulNumbers.filter(mayHaveLongNumbers).map(magnitudeOf);
    this.#learn(long);
    if (long.every((digits) => this.#doubles.get(digits) === Number(digits))) return value;
    return document.withNumbersAs((digits) => this.numberFor(digits) ?? Number(digits));
  }

  /** The double for text that spells a long number. Undefined for any other text. */
  numberFor(text: string): number | undefined {
    const digits = mayHaveLongNumbers(text) ? magnitudeOf(text) : '';
    if (!JSON_NUMBER.test(digits)) return undefined;
    if (!this.#doubles.has(digits)) this.#learn([digits]);
    const double = this.#doubles.get(digits) as number;
    return text.startsWith('-') ? -double : double;
  }

  /** The digits of the long number that a double stands for. Undefined for any other double. */
  digitsOf(double: number): string | undefined {
    const digits = this.#digits.get(Math.abs(double));
    return digits && (double < 0 ? `-${digits}` : digits);
  }

  /** Text with each long number's digits in place of its double's. */
  restore(text: string): string {
    return this.#originals.size === 0 ? text : text.replace(LONG, (found) => this.#originals.get(found) ?? found);
  }

  #learn(numbers: readonly string[]): void {
    const unknown = new Set(numbers.filter((digits) => !this.#doubles.has(digits)));
    if ([...unknown].some((digits) => this.#lacksOwnDouble(digits))) {
      // Stand-ins are in order only among those that are chosen together. So the first choice takes in every number
      // that may be read later, and also each whole number that a neighbour's stand-in could overtake.
      const candidates = new Set([...unknown, ...(this.#hasChosen ? [] : this.#numbersInInputs())]);
      const mayNeedOne = (digits: string) => this.#lacksOwnDouble(digits) || isUnsafeInteger(digits);
      this.#chooseStandIns([...candidates].filter((digits) => !this.#doubles.has(digits) && mayNeedOne(digits)));
      this.#hasChosen = true;
    }
    for (const digits of unknown) if (!this.#doubles.has(digits)) this.#keepDouble(digits);
  }

  /** True if the nearest double is another number, or already stands in for one. */
  #lacksOwnDouble(digits: string): boolean {
    const standsFor = this.#originals.get(String(Number(digits)));
    return isRounded(digits) || (standsFor !== undefined && significantDigits(standsFor) !== significantDigits(digits));
  }

  #takenSpellings(): Set<string> {
    return (this.#taken ??= new Set(this.inputs().flatMap((text) => text.match(LONG) ?? [])));
  }

  #numbersInInputs(): string[] {
    const numbers = [...this.#takenSpellings()].map(magnitudeOf);
    return numbers.filter((digits) => digits.length > SAFE_LENGTH && JSON_NUMBER.test(digits));
  }

  /** A number that its own double holds exactly. It may still be written otherwise, as 10^24 is. */
  #keepDouble(digits: string): void {
    const double = Number(digits);
    const spelling = String(double);
    this.#doubles.set(digits, double);
    if (!isLong(spelling) || this.#digits.has(double)) return;
    this.#digits.set(double, digits);
    if (/e/.test(spelling) && !/e/i.test(digits) && !this.#takenSpellings().has(spelling)) {
      this.#originals.set(spelling, digits);
    }
  }

  #chooseStandIns(numbers: readonly string[]): void {
    const taken = this.#takenSpellings();
    const ascending = numbers
      .map((digits) => ({
        digits,
        key: significantDigits(digits),
        size: Math.min(1e300, Math.max(1e-300, Number(digits))),
      }))
      .sort((one, other) => one.size - other.size || (one.key < other.key ? -1 : 1));
    const isFree = (double: number) => {
      if (this.#digits.has(double)) return false;
      const spelling = String(double);
      return spelling.length > SAFE_LENGTH && isLong(spelling) && !taken.has(spelling);
    };
    let standIn = 0;
    for (const { digits, size } of ascending) {
      const keepsItsDouble = size > standIn && !this.#lacksOwnDouble(digits);
      standIn = Math.max(standIn, size);
      if (keepsItsDouble) {
        this.#keepDouble(digits);
        continue;
      }
      while (!isFree(standIn)) standIn *= 1 + Number.EPSILON;
      this.#doubles.set(digits, standIn);
      this.#digits.set(standIn, digits);
      this.#originals.set(String(standIn), digits);
    }
  }
}
