// Reads a date by its pattern. Every letter counts: the result is the first time that agrees with all that was read.
import {
  DATE_FIELDS,
  DAY,
  HOUR_FIELDS,
  isOffset,
  isYear,
  namesFor,
  partsOf,
  startOfDay,
  type Letters,
  type Moment,
} from './fields.js';
import { offsetOnClock, readOffset, readZone, type Found, type Zone } from './zones.js';

/** The year of a text that gives none, and the start of the century of a year in two digits. */
const DEFAULT_YEAR = 2000;
/** Every day of the year falls on each day of the week within this many years. */
const CALENDAR_CYCLE = 28;
/** Java reads no more than these for a number of any length. */
const MOST_DIGITS = 19;

/** What a text says. */
interface Fields {
  /** By letter, the values that a field may have. It has several only for a narrow name, such as `J` for a month. */
  readonly values: Map<string, readonly number[]>;
  zone?: Zone;
}

const isNumber = (part: Letters | string | undefined): part is Letters =>
  typeof part === 'object' && !isOffset(part.letter) && part.letter !== 'z' && !namesFor(part);

/** How many digits a number must leave for the numbers that directly follow it, as the `H` of `Hmm` must. */
function digitsNeededAfter(parts: readonly (Letters | string)[]): number[] {
  const needed = parts.map(() => 0);
  for (let at = parts.length - 2; at >= 0; at--) {
    const next = parts[at + 1];
    if (isNumber(next)) needed[at] = next.count + (needed[at + 1] as number);
  }
  return needed;
}

function mostDigitsFor({ letter, count }: Letters): number {
  if (isYear(letter)) return count === 2 ? 2 : Math.max(count, 4);
  if (letter === 'D') return Math.max(count, 3);
  return count === 1 && letter !== 'S' ? 2 : count;
}

function readNumber(text: string, part: Letters, digitsToLeave: number): Found<number[]> | undefined {
  const { letter, count } = part;
  const [, sign = '', run = ''] = /^([+-]?)(\d*)/.exec(text) ?? [];
  const isCentury = isYear(letter) && count === 2;
  if (sign && (!isYear(letter) || isCentury)) return undefined;
  const length = Math.min(run.length - digitsToLeave, sign ? MOST_DIGITS : mostDigitsFor(part));
  if (length < count) return undefined;
  const digits = run.slice(0, length);
  // A fraction is kept in nanoseconds.
  const value = letter === 'S' ? Number(digits.padEnd(9, '0').slice(0, 9)) : Number(sign + digits);
  return { value: [isCentury ? DEFAULT_YEAR + value : value], length: sign.length + length };
}

/** Reads a name of the pattern's own length, or a full one where it asks for a short one, or the reverse. */
function readName(text: string, part: Letters): Found<number[]> | undefined {
  for (const count of part.count === 5 ? [5] : [4, 3]) {
    const names = namesFor({ letter: part.letter, count }) ?? [];
    const found = names.find((name) => name !== '' && text.startsWith(name));
    if (found) return { value: [...names.keys()].filter((value) => names[value] === found), length: found.length };
  }
  return undefined;
}

/** Undefined if the text does not fit the pattern. */
function readFields(text: string, pattern: string): Fields | undefined {
  const fields: Fields = { values: new Map() };
  const parts = partsOf(pattern);
  const digitsToLeave = digitsNeededAfter(parts);

  /** Reads one part from the start of `rest`, and gives how many characters it took. */
  function take(part: Letters | string, rest: string, at: number): number | undefined {
    if (typeof part === 'string') return rest.startsWith(part) ? part.length : undefined;
    if (part.letter === 'z') {
      const found = readZone(rest);
      if (fields.zone !== undefined && fields.zone !== found?.value) return undefined;
      fields.zone = found?.value;
      return found?.length;
    }
    if (isOffset(part.letter)) {
      const found = readOffset(rest);
      return found && record('X', { ...found, value: [found.value] });
    }
    if (!(part.letter in DATE_FIELDS || part.letter in HOUR_FIELDS || 'msS'.includes(part.letter))) return undefined;
    const found = namesFor(part) ? readName(rest, part) : readNumber(rest, part, digitsToLeave[at] as number);
    return found && record(part.letter, found);
  }

  /** A field that is given twice must agree with itself. */
  function record(letter: string, { value, length }: Found<number[]>): number | undefined {
    const agreed = fields.values.get(letter)?.filter((earlier) => value.includes(earlier)) ?? value;
    fields.values.set(letter, agreed);
    return agreed.length > 0 ? length : undefined;
  }

  let position = 0;
  for (const [at, part] of parts.entries()) {
    const length = take(part, text.slice(position), at);
    if (length === undefined) return undefined;
    position += length;
  }
  return position === text.length ? fields : undefined;
}

const range = (first: number, count: number) => Array.from({ length: count }, (_, at) => first + at);

function possibleYears({ values }: Fields): readonly number[] {
  const inEra = (year: number) => (values.get('G')?.[0] === 0 ? 1 - year : year);
  // A week can start in the year before its own.
  const ofWeek = values.get('Y')?.flatMap((year) => [year, year - 1]);
  return values.get('u') ?? values.get('y')?.map(inEra) ?? ofWeek ?? range(DEFAULT_YEAR, CALENDAR_CYCLE).map(inEra);
}

/** Days that could agree with the fields, in order. One that does not exist runs over into the next month or year. */
function* possibleDays(fields: Fields): Generator<Date> {
  const [dayOfYear] = fields.values.get('D') ?? [];
  for (const year of possibleYears(fields)) {
    if (dayOfYear !== undefined) {
      yield startOfDay(year, 1, dayOfYear);
      continue;
    }
    for (const month of fields.values.get('M') ?? range(1, 12)) {
      // Without a day of the month, one of the first seven has the right day of the week.
      for (const day of fields.values.get('d') ?? range(1, 7)) yield startOfDay(year, month, day);
    }
  }
}

function agrees<Subject>(subject: Subject, table: Readonly<Record<string, (one: Subject) => number>>, fields: Fields) {
  return Object.entries(table).every(
    ([letter, valueOf]) => fields.values.get(letter)?.includes(valueOf(subject)) ?? true,
  );
}

function findDay(fields: Fields): Date | undefined {
  for (const day of possibleDays(fields)) if (agrees(day, DATE_FIELDS, fields)) return day;
  return undefined;
}

/** The milliseconds since midnight, without the fraction. */
function findTime(fields: Fields): number | undefined {
  const { values } = fields;
  const [minute = 0] = values.get('m') ?? [];
  const [second = 0] = values.get('s') ?? [];
  if (minute > 59 || second > 59) return undefined;
  // As in Java, 24:00 is the end of the day, and an hour that counts from 1 may be given as 0.
  const isEndOfDay = values.get('H')?.[0] === 24 && minute + second === 0 && !values.get('S')?.[0];
  if (isEndOfDay) values.set('H', [0]);
  if (values.get('k')?.[0] === 0) values.set('k', [24]);
  if (values.get('h')?.[0] === 0) values.set('h', [12]);
  const hour = range(0, 24).find((one) => agrees(one, HOUR_FIELDS, fields));
  if (hour === undefined) return undefined;
  return isEndOfDay ? DAY : ((hour * 60 + minute) * 60 + second) * 1000;
}

/** Undefined if the text does not fit the pattern, contradicts itself, or names a time that does not exist. */
export function readDate(text: string, pattern: string): Moment | undefined {
  const fields = readFields(text, pattern);
  const day = fields && findDay(fields);
  const time = fields && findTime(fields);
  if (!fields || !day || time === undefined) return undefined;
  const clock = new Date(day.getTime() + time);
  if (Number.isNaN(clock.getTime())) return undefined;
  const fraction = String(fields.values.get('S')?.[0] ?? 0).padStart(9, '0');
  const [offset] = fields.values.get('X') ?? [];
  const zone = fields.zone ?? offset;
  if (zone === undefined) return { clock, fraction };
  return { clock, fraction, place: { offset: offset ?? offsetOnClock(zone, clock), zone: () => zone } };
}
