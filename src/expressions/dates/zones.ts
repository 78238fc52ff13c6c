// Time zones for dates: their offsets from UTC, and their English names.
import { memoize } from '../../proxy/memoize.js';
import { DAY } from './fields.js';

/** A zone's id, such as `Europe/Paris`, or a fixed offset in seconds east of UTC. */
export type Zone = string | number;

/**
 * The zones that can be read by name, each with the short and the long name of its winter and of its summer. Node
 * knows every long name, but in English it abbreviates only those of North America.
 */
const NAMED_ZONES: Record<string, Record<string, string>> = {
  UTC: { UTC: 'Coordinated Universal Time' },
  'Africa/Abidjan': { GMT: 'Greenwich Mean Time' },
  'Africa/Johannesburg': { SAST: 'South Africa Standard Time' },
  'Africa/Lagos': { WAT: 'West Africa Standard Time' },
  'Africa/Maputo': { CAT: 'Central Africa Time' },
  'Africa/Nairobi': { EAT: 'East Africa Time' },
  'America/Anchorage': { AKST: 'Alaska Standard Time', AKDT: 'Alaska Daylight Time' },
  'America/Chicago': { CST: 'Central Standard Time', CDT: 'Central Daylight Time' },
  'America/Denver': { MST: 'Mountain Standard Time', MDT: 'Mountain Daylight Time' },
  'America/Halifax': { AST: 'Atlantic Standard Time', ADT: 'Atlantic Daylight Time' },
  'America/Los_Angeles': { PST: 'Pacific Standard Time', PDT: 'Pacific Daylight Time' },
  'America/New_York': { EST: 'Eastern Standard Time', EDT: 'Eastern Daylight Time' },
  'America/Sao_Paulo': { BRT: 'Brasilia Standard Time', BRST: 'Brasilia Summer Time' },
  'America/St_Johns': { NST: 'Newfoundland Standard Time', NDT: 'Newfoundland Daylight Time' },
  'Asia/Dubai': { GST: 'Gulf Standard Time' },
  'Asia/Hong_Kong': { HKT: 'Hong Kong Standard Time' },
  'Asia/Karachi': { PKT: 'Pakistan Standard Time' },
  'Asia/Kolkata': { IST: 'India Standard Time' },
  'Asia/Seoul': { KST: 'Korean Standard Time' },
  'Asia/Shanghai': { CST: 'China Standard Time' },
  'Asia/Singapore': { SGT: 'Singapore Standard Time' },
  'Asia/Tokyo': { JST: 'Japan Standard Time' },
  'Australia/Adelaide': { ACST: 'Australian Central Standard Time', ACDT: 'Australian Central Daylight Time' },
  'Australia/Perth': { AWST: 'Australian Western Standard Time' },
  'Australia/Sydney': { AEST: 'Australian Eastern Standard Time', AEDT: 'Australian Eastern Daylight Time' },
  'Europe/Athens': { EET: 'Eastern European Standard Time', EEST: 'Eastern European Summer Time' },
  'Europe/Lisbon': { WET: 'Western European Standard Time', WEST: 'Western European Summer Time' },
  'Europe/London': { BST: 'British Summer Time' },
  'Europe/Moscow': { MSK: 'Moscow Standard Time' },
  'Europe/Paris': { CET: 'Central European Standard Time', CEST: 'Central European Summer Time' },
  'Pacific/Auckland': { NZST: 'New Zealand Standard Time', NZDT: 'New Zealand Daylight Time' },
  'Pacific/Honolulu': { HST: 'Hawaii-Aleutian Standard Time' },
};

const NAMES = Object.entries(NAMED_ZONES).flatMap(([zone, names]) =>
  Object.entries(names).map(([short, long]) => ({ zone, short, long })),
);

type NameStyle = 'short' | 'long' | 'longOffset';

/** Making a format is slow. The key is a style and a zone, with a space between them. */
const formatFor = memoize((key) => {
  const [timeZoneName, timeZone] = key.split(' ') as [NameStyle, string];
  return new Intl.DateTimeFormat('en-US', { timeZoneName, timeZone });
});

function intlName(zone: string, instant: number, style: NameStyle): string {
  const parts = formatFor(`${style} ${zone}`).formatToParts(instant);
  return parts.find(({ type }) => type === 'timeZoneName')?.value ?? zone;
}

export const processZone = (): string => new Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC';

/** An offset as its sign, hours, minutes and seconds, such as `+05:30:00`. */
export function offsetText(offset: number): string {
  return (offset < 0 ? '-' : '+') + new Date(Math.abs(offset) * 1000).toISOString().slice(11, 19);
}

/** An offset as `+05:30`, with seconds only if it has some. */
export const briefOffsetText = (offset: number): string => offsetText(offset).replace(/:00$/, '');

export function zoneName(zone: Zone, instant: number, isLong: boolean): string {
  if (typeof zone === 'number') return zone === 0 ? 'Z' : briefOffsetText(zone);
  const long = intlName(zone, instant, 'long');
  return isLong ? long : (NAMES.find((name) => name.long === long)?.short ?? intlName(zone, instant, 'short'));
}

export interface Found<Value> {
  readonly value: Value;
  /** How many characters it took. */
  readonly length: number;
}

const OFFSET = /^(?:GMT|UTC)?([+-])(\d\d?)(?::?([0-5]\d)(?::?([0-5]\d))?)?|^(?:Z|GMT)/;
const LARGEST_OFFSET = 18 * 3600;

/** The offset at the start of a text, in any of its usual spellings. */
export function readOffset(text: string): Found<number> | undefined {
  const [whole, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  if (whole === undefined || size > LARGEST_OFFSET) return undefined;
  return { value: sign === '-' ? -size : size, length: whole.length };
}

function isZoneId(id: string): boolean {
  try {
    return Boolean(formatFor(`long ${id}`));
  } catch {
    return false;
  }
}

/** The zone at the start of a text: an id, a name or an offset. */
export function readZone(text: string): Found<Zone> | undefined {
  const [id] = /^[A-Z][A-Za-z]+(\/[\w+-]+)+/.exec(text) ?? [];
  if (id && isZoneId(id)) return { value: id, length: id.length };
  if (!/^(GMT|UTC)[+-]/.test(text)) {
    for (const { zone, short, long } of NAMES) {
      const name = [long, short].find((one) => text.startsWith(one));
      if (name) return { value: zone, length: name.length };
    }
  }
  return readOffset(text);
}

/** The offset of a zone when its clocks show `clock`. A time that occurs twice, or never, has the earlier offset. */
export function offsetOnClock(zone: Zone, clock: Date): number {
  if (typeof zone === 'number') return zone;
  const offsetAt = (instant: number) => readOffset(intlName(zone, instant, 'longOffset'))?.value ?? 0;
  const before = offsetAt(clock.getTime() - DAY);
  const after = offsetAt(clock.getTime() + DAY);
  const fits = (offset: number) => offsetAt(clock.getTime() - offset * 1000) === offset;
  return !fits(before) && fits(after) ? after : before;
}
