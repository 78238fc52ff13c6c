// Works out when a schedule is due, whether it is a cron pattern, an interval or `once`.
import { parseDuration } from '../proxy/durations.js';
import type { Timing } from './schema/schedule.js';

/** When a schedule's runs are due, in milliseconds since 1970. Infinity is never. */
export interface Timetable {
  /** How many runs there are in all. */
  readonly count: number;
  first(now: number): number;
  /** The run that follows the one at `due`, passing over those that `now` has missed. */
  after(due: number, now: number): number;
}

/** How soon a `once` that could not start is due again. */
const ONCE_RETRY = 1000;

/** Rejects with the reason if the schedule is unsound. */
export async function timetableOf(source: Timing): Promise<Timetable> {
  const { schedule, count = Infinity } = source;
  if (schedule === 'once') return every(ONCE_RETRY, 1);
  const interval = parseDuration(schedule);
  if (interval === 0) throw new Error('an interval must be at least 1ms');
  if (interval !== undefined) return every(interval, count);
  const next = (await import('./cron.js')).cronOf(source);
  return { count, first: next, after: (due, now) => next(Math.max(due, now)) };
}

function every(interval: number, count: number): Timetable {
  const after = (due: number, now: number) => due + interval * (Math.floor(Math.max(0, now - due) / interval) + 1);
  return { count, first: (now) => now, after };
}
