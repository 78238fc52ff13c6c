// How fast, and at which times, a proxy takes its messages.
import { parseDuration } from '../../../proxy/durations.js';
import { duration } from '../mediators/sending.js';
import { DEFAULT_TIMEOUT } from './service-flow.js';
import type { Mapping, Step } from '../translation.js';

/** WSO2 reads a cron expression with Quartz, in the time zone of its process. */
export const byQuartz = (schedule: string): Mapping => ({
  schedule,
  dialect: 'quartz',
  timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
});

/** Lets `count` messages go on in each `period`. The wait for a turn is added to the proxy's timeout. */
export function pace(proxy: Mapping, period: number, count: number): void {
  if (period <= 0) return;
  (proxy.request as Step[]).unshift({ pace: duration(period), count: count > 1 ? count : undefined });
  proxy.timeout = duration(period + (parseDuration((proxy.timeout as string | undefined) ?? '') ?? DEFAULT_TIMEOUT));
}
