// Dates by Java's patterns, such as `yyyy-MM-dd HH:mm`, with English names and in the time zone of the process.

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const DAY = 86_400_000;
const PART = /'((?:''|[^'])*)'|([A-Za-z])\2*|[^]/g;

/** A wall-clock time, held in the UTC fields of a Date. `instant` is known where it has a time zone. */
interface Moment {
  readonly clock: Date;
  readonly instant?: Date;
}

const padded = (number: number, length: number) => String(number).padStart(length, '0');
const named = (name = '', length: number) => (length === 4 ? name : name.slice(0, length === 5 ? 1 : 3));
const literalOf = (part: string, quoted: string | undefined) =>
  quoted === undefined ? part : quoted.replaceAll("''", "'") || "'";

const NUMBERS: Record<string, (clock: Date) => number> = {
  M: (clock) => clock.getUTCMonth() + 1,
  d: (clock) => clock.getUTCDate(),
  D: (clock) => Math.floor((clock.getTime() - Date.UTC(clock.getUTCFullYear(), 0, 0)) / DAY),
  Q: (clock) => Math.floor(clock.getUTCMonth() / 3) + 1,
  H: (clock) => clock.getUTCHours(),
  k: (clock) => clock.getUTCHours() || 24,
  K: (clock) => clock.getUTCHours() % 12,
  h: (clock) => clock.getUTCHours() % 12 || 12,
  m: (clock) => clock.getUTCMinutes(),
  s: (clock) => clock.getUTCSeconds(),
};

function zoneOf(instant: Date, letter: string, length: number): string | undefined {
  if (letter === 'z') {
    const format = new Intl.DateTimeFormat('en-US', { timeZoneName: length > 3 ? 'long' : 'short' });
    return format.formatToParts(instant).find(({ type }) => type === 'timeZoneName')?.value;
  }
  const offset = -instant.getTimezoneOffset();
  if (offset === 0 && letter === 'X') return 'Z';
  const hours = (offset < 0 ? '-' : '+') + padded(Math.floor(Math.abs(offset) / 60), 2);
  if (letter !== 'Z' && length === 1 && offset % 60 === 0) return hours;
  return hours + (letter !== 'Z' && length > 2 ? ':' : '') + padded(Math.abs(offset) % 60, 2);
}

function fieldOf({ clock, instant }: Moment, letter: string, length: number): string | undefined {
  if ('yuY'.includes(letter)) {
    // Y is the year of the week's Saturday.
    const day = letter === 'Y' ? new Date(clock.getTime() + (6 - clock.getUTCDay()) * DAY) : clock;
    return padded(length === 2 ? day.getUTCFullYear() % 100 : day.getUTCFullYear(), length);
  }
  if (letter === 'M' && length > 2) return named(MONTHS[clock.getUTCMonth()], length);
  if (letter === 'E') return named(DAYS[clock.getUTCDay()], length);
  if (letter === 'a') return clock.getUTCHours() < 12 ? 'AM' : 'PM';
  if (letter === 'G') return 'AD';
  if (letter === 'S') return padded(clock.getUTCMilliseconds(), 3).padEnd(length, '0').slice(0, length);
  if ('XxZz'.includes(letter)) return instant && zoneOf(instant, letter, length);
  const number = NUMBERS[letter]?.(clock);
  return number === undefined ? undefined : padded(number, length);
}

function write(moment: Moment, pattern: string): string | undefined {
  const parts = Array.from(pattern.matchAll(PART), ([part, quoted, letter]) =>
    letter ? fieldOf(moment, letter, part.length) : literalOf(part, quoted),
  );
  return parts.includes(undefined) || Number.isNaN(moment.clock.getTime()) ? undefined : parts.join('');
}

/** Undefined where the pattern has a letter that is not known. */
export function formatDate(milliseconds: number, pattern: string): string | undefined {
  const instant = new Date(milliseconds);
  return write({ clock: new Date(milliseconds - instant.getTimezoneOffset() * 60_000), instant }, pattern);
}

function readerOf(letter: string, length: number): RegExp {
  if ('XxZ'.includes(letter)) return /^(Z|[+-]\d\d(:?\d\d)?)/;
  if ('EazG'.includes(letter) || (letter === 'M' && length > 2)) return /^[A-Za-z]+/;
  return new RegExp(
    length > 1 || letter === 'S' ? `^\\d{${length}}` : 'yu'.includes(letter) ? '^\\d{1,4}' : '^\\d\\d?',
  );
}

/** A date that is written by one pattern, by another. Undefined where it does not fit the first, or does not exist. */
export function reformatDate(text: string, pattern: string, newPattern: string): string | undefined {
  const fields: Record<string, string | undefined> = {};
  let rest = text;
  for (const [part, quoted, letter] of pattern.matchAll(PART)) {
    const taken = letter ? readerOf(letter, part.length).exec(rest)?.[0] : literalOf(part, quoted);
    if (taken === undefined || !rest.startsWith(taken)) return undefined;
    if (letter) fields[letter] = taken;
    rest = rest.slice(taken.length);
  }
  const { y = fields.u ?? '2000', M = '1', d = '1', H, h = fields.K, a, m = '0', s = '0', S = '0' } = fields;
  const month = /\d/.test(M) ? Number(M) - 1 : MONTHS.findIndex((name) => name === M || name.slice(0, 3) === M);
  const hour = h === undefined ? Number(H ?? fields.k ?? 0) : (Number(h) % 12) + (a === 'PM' ? 12 : 0);
  const wanted = [month, Number(d), hour, Number(m), Number(s)] as const;
  const clock = new Date(Date.UTC(Number(y) + (y.length === 2 ? 2000 : 0), ...wanted, Number(`${S}00`.slice(0, 3))));
  const found = [
    clock.getUTCMonth(),
    clock.getUTCDate(),
    clock.getUTCHours(),
    clock.getUTCMinutes(),
    clock.getUTCSeconds(),
  ];
  return rest === '' && String(found) === String(wanted) ? write({ clock }, newPattern) : undefined;
}
