// What each letter of a date's pattern stands for. Writing and reading both follow these tables.

export const DAY = 86_400_000;

/** Midnight of a day, in UTC. `month` counts from 1. `Date.UTC` would take the years 0 to 99 for 1900 to 1999. */
export const startOfDay = (year: number, month: number, day: number): Date =>
  new Date(new Date(0).setUTCFullYear(year, month - 1, day));

/** A wall-clock time is held in the UTC fields of a Date. */
type Field = (clock: Date) => number;

export const DATE_FIELDS: Readonly<Record<string, Field>> = {
  G: (clock) => (clock.getUTCFullYear() > 0 ? 1 : 0),
  u: (clock) => clock.getUTCFullYear(),
  // The year within its era. The year 0 is 1 BC.
  y: (clock) => (clock.getUTCFullYear() > 0 ? clock.getUTCFullYear() : 1 - clock.getUTCFullYear()),
  // The year that the week belongs to, which is that of its Saturday.
  Y: (clock) => new Date(clock.getTime() + (6 - clock.getUTCDay()) * DAY).getUTCFullYear(),
  Q: (clock) => Math.floor(clock.getUTCMonth() / 3) + 1,
  M: (clock) => clock.getUTCMonth() + 1,
  D: (clock) => Math.floor((clock.getTime() - startOfDay(clock.getUTCFullYear(), 1, 0).getTime()) / DAY),
  d: (clock) => clock.getUTCDate(),
  E: (clock) => clock.getUTCDay(),
};

/** These follow from the hour of the day. */
export const HOUR_FIELDS: Readonly<Record<string, (hour: number) => number>> = {
  a: (hour) => Math.floor(hour / 12),
  H: (hour) => hour,
  k: (hour) => hour || 24,
  K: (hour) => hour % 12,
  h: (hour) => hour % 12 || 12,
};

export const isYear = (letter: string): boolean => 'yuY'.includes(letter);
export const isOffset = (letter: string): boolean => 'XxZ'.includes(letter);

/** Names by the value of their field: for up to three letters, for four, and for five. */
type Names = Record<'short' | 'full' | 'narrow', readonly string[]>;

function abbreviated(words: string): Names {
  const full = words.split(',');
  return { short: full.map((name) => name.slice(0, 3)), full, narrow: full.map((name) => name.slice(0, 1)) };
}

// Months and quarters count from 1, so their first name is empty.
const NAMES: Readonly<Record<string, Names>> = {
  G: { short: ['BC', 'AD'], full: ['Before Christ', 'Anno Domini'], narrow: ['B', 'A'] },
  Q: {
    short: ['', 'Q1', 'Q2', 'Q3', 'Q4'],
    full: ['', '1st quarter', '2nd quarter', '3rd quarter', '4th quarter'],
    narrow: ['', '1', '2', '3', '4'],
  },
  M: abbreviated(',January,February,March,April,May,June,July,August,September,October,November,December'),
  E: abbreviated('Sunday,Monday,Tuesday,Wednesday,Thursday,Friday,Saturday'),
  a: { short: ['AM', 'PM'], full: ['AM', 'PM'], narrow: ['AM', 'PM'] },
};

/** A run of one letter in a pattern, such as `MMM`. */
export interface Letters {
  readonly letter: string;
  readonly count: number;
}

/** The names of a field's values. Undefined for a field that is a number. */
export function namesFor({ letter, count }: Letters): readonly string[] | undefined {
  if (count < 3 && 'QM'.includes(letter)) return undefined;
  return NAMES[letter]?.[count === 4 ? 'full' : count === 5 ? 'narrow' : 'short'];
}

const PART = /'((?:''|[^'])*)'|([A-Za-z])\2*|[^]/g;

/** A pattern as its runs of letters, and the literal text between them. */
export function partsOf(pattern: string): (Letters | string)[] {
  return Array.from(pattern.matchAll(PART), ([part, quoted, letter]) => {
    if (letter) return { letter, count: part.length };
    return quoted === undefined ? part : quoted.replaceAll("''", "'") || "'";
  });
}

/** A time, as it is written. */
export interface Moment {
  /** The wall-clock time, in the UTC fields. */
  readonly clock: Date;
  /** The digits of the fraction of the second. There may be more than a Date holds. */
  readonly fraction: string;
  /** Absent for a time that was read without a zone. `offset` is in seconds east of UTC. */
  readonly place?: { readonly offset: number; readonly zone: () => string | number };
}
