// Writes dates by the patterns of Java's DateTimeFormatter, such as `yyyy-MM-dd HH:mm`, with English names.
import { DATE_FIELDS, HOUR_FIELDS, isOffset, isYear, namesFor, partsOf, type Letters, type Moment } from './fields.js';
import { readDate } from './reading.js';
import { briefOffsetText, offsetText, processZone, zoneName } from './zones.js';

const padded = (number: number, length: number) => String(number).padStart(length, '0');

function writeYear(year: number, count: number): string {
  if (count === 2) return padded(Math.abs(year) % 100, 2);
  const digits = padded(Math.abs(year), count);
  if (year < 0) return `-${digits}`;
  return count >= 4 && digits.length > count ? `+${digits}` : digits;
}

function writeOffset(offset: number, { letter, count }: Letters): string {
  if (letter === 'Z') {
    if (count === 4) return offset === 0 ? 'GMT' : `GMT${briefOffsetText(offset)}`;
    return writeOffset(offset, count === 5 ? { letter: 'X', count } : { letter: 'x', count: 2 });
  }
  if (letter === 'X' && offset === 0) return 'Z';
  // One to three letters give no seconds, and only three and five give colons.
  const text = count > 3 ? briefOffsetText(offset) : offsetText(offset).slice(0, 6);
  if (count === 1) return text.replace(/:(00)?/, '');
  return count % 2 === 0 ? text.replaceAll(':', '') : text;
}

function valueOf(letter: string, clock: Date): number | undefined {
  if (letter === 'm') return clock.getUTCMinutes();
  if (letter === 's') return clock.getUTCSeconds();
  return DATE_FIELDS[letter]?.(clock) ?? HOUR_FIELDS[letter]?.(clock.getUTCHours());
}

/** Undefined for a letter that is not known, and for the zone of a time that has none. */
function writeField({ clock, fraction, place }: Moment, part: Letters): string | undefined {
  const { letter, count } = part;
  if (letter === 'S') return fraction.padEnd(count, '0').slice(0, count);
  if (letter === 'z') return place && zoneName(place.zone(), clock.getTime() - place.offset * 1000, count > 3);
  if (isOffset(letter)) return place && writeOffset(place.offset, part);
  const value = valueOf(letter, clock);
  if (value === undefined) return undefined;
  return isYear(letter) ? writeYear(value, count) : (namesFor(part)?.[value] ?? padded(value, count));
}

function write(moment: Moment, pattern: string): string | undefined {
  const texts = partsOf(pattern).map((part) => (typeof part === 'string' ? part : writeField(moment, part)));
  return texts.includes(undefined) ? undefined : texts.join('');
}

/** An instant, in the time zone of the process. Undefined where the pattern has a letter that is not known. */
export function formatDate(milliseconds: number, pattern: string): string | undefined {
  const instant = new Date(milliseconds);
  const offset = Math.round(-instant.getTimezoneOffset() * 60);
  const clock = new Date(instant.getTime() + offset * 1000);
  if (Number.isNaN(clock.getTime())) return undefined;
  const fraction = padded(clock.getUTCMilliseconds(), 3);
  return write({ clock, fraction, place: { offset, zone: processZone } }, pattern);
}

/**
 * A date that is written by one pattern, by another. It stays in the zone that it names, if any. Undefined where it
 * does not fit the first pattern, or does not exist.
 */
export function reformatDate(text: string, pattern: string, newPattern: string): string | undefined {
  const moment = readDate(text, pattern);
  return moment && write(moment, newPattern);
}
