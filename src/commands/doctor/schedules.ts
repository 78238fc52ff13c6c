// What `doctor` says of a schedule.
import type { Timing } from '../../config/schema/schedule.js';
import { timetableOf } from '../../config/timetable.js';
import { ok, warning, type Finding } from './finding.js';

/** `what` is due by the schedule, and `where` says on which instances. */
export async function checkSchedule(source: Timing, what: 'run' | 'batch', where: string): Promise<Finding> {
  const now = Date.now();
  const first = (await timetableOf(source)).first(now);
  if (first === Infinity)
    return warning(`the schedule ${source.schedule} is never due`, 'check its day, month and year');
  const when = first === now ? 'when the bridge starts' : `at ${new Date(first).toISOString()}`;
  return ok(`the first ${what} is due ${when}, on ${where}`);
}
