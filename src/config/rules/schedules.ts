import { reasonOf } from '../../proxy/fault.js';
import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';

export async function checkSchedules({ proxies }: Config): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [name, { from }] of Object.entries(proxies)) {
    if (!('schedule' in from)) continue;
    const { timetableOf } = await import('../timetable.js');
    await timetableOf(from).catch((error: unknown) => {
      const reason = reasonOf(error).replace(/^CronPattern: /, '');
      findings.push({ path: ['proxies', name, 'from', 'schedule'], message: `cannot be used: ${reason}` });
    });
  }
  return findings;
}
