// Checks that each schedule can be used.
import { reasonOf } from '../../proxy/fault.js';
import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';

export async function checkSchedules({ proxies }: Config): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [name, { from }] of Object.entries(proxies)) {
    const [timing, place] = 'schedule' in from ? [from, []] : ['queue' in from && from.batches, ['batches']];
    if (!timing) continue;
    const { timetableOf } = await import('../timetable.js');
    await timetableOf(timing).catch((error: unknown) => {
      const reason = reasonOf(error).replace(/^CronPattern: /, '');
      findings.push({ path: ['proxies', name, 'from', ...place, 'schedule'], message: `cannot be used: ${reason}` });
    });
  }
  return findings;
}
