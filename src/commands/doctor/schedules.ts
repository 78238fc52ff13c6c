import type { ScheduleSource } from '../../config/schema/schedule.js';
import { timetableOf } from '../../config/timetable.js';
import { ok, warning, type Finding } from './finding.js';

export async function checkSchedule(source: ScheduleSource, hasRedis: boolean): Promise<Finding> {
  const now = Date.now();
  const first = (await timetableOf(source)).first(now);
  if (first === Infinity)
    return warning(`the schedule ${source.schedule} is never due`, 'check its day, month and year');
  const when = first === now ? 'when the bridge starts' : `at ${new Date(first).toISOString()}`;
  return ok(
    `the first run is due ${when}, on ${hasRedis ? 'one instance' : 'every instance, since there is no redis'}`,
  );
}
