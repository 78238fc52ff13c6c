// Reports whether a broker holds delayed messages back.
import type { Broker } from '../../endpoints/jms/broker.js';
import { NO_SCHEDULER_ADVICE, probeScheduler, type SchedulerVerdict } from '../../endpoints/jms/scheduler.js';
import { ok, problem, unknown, type Finding } from './finding.js';

const FINDINGS: Record<SchedulerVerdict, Finding> = {
  delays: ok('the broker delays messages'),
  'delivers-at-once': problem('the broker has no scheduler, so a delayed message is refused', NO_SCHEDULER_ADVICE),
  forbidden: unknown(
    'whether the broker can delay a message cannot be tried without a temporary queue',
    `without a scheduler it delivers at once; let this login create temporary queues, or ${NO_SCHEDULER_ADVICE}`,
  ),
  unclear: unknown('a delayed test message did not come back'),
};

export async function checkScheduler(broker: Broker): Promise<Finding> {
  return FINDINGS[await probeScheduler(broker.connected())];
}
