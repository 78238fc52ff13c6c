import { backoffDelay } from '../../../proxy/durations.js';
import { Exchange } from '../../../proxy/exchange.js';
import { Fault, further, type FaultKind } from '../../../proxy/fault.js';
import type { Job, Result, Session } from './session.js';

/** The target could not be reached, which says nothing against the message. Such attempts are not counted. */
const UNREACHED: readonly FaultKind[] = ['unreachable', 'broker-down', 'overloaded'];
/** Either the target is down or the message is poison; how other messages fare tells which. */
const SUSPECT: readonly FaultKind[] = ['backend-busy', 'backend-lost', 'timeout', 'unroutable'];
const WORTH_REPEATING: readonly FaultKind[] = [...UNREACHED, ...SUSPECT, 'backend-error', 'internal'];

/** After this long, attempts count even during an outage, so that a window full of poison cannot stall for ever. */
const OUTAGE_PATIENCE = 600_000;

/** Tries a one-way message until its target takes it, its attempts are used up, it expires or the session ends. */
export async function forward(job: Job, session: Session): Promise<Result> {
  const { request, requestId, expiresAt, markTried } = job;
  let { reached } = job;
  let wasTried = false;
  const { gate } = session;
  const startedAt = performance.now();
  for (let attempts = 0, counted = 0; ;) {
    if (gate.isShut) await gate.turn(attempts === 0);
    if (session.isGivenUp) return 'given-up';
    const plan = session.currentPlan();
    const timeToLive = expiresAt - performance.now();
    if (timeToLive <= 0) return { fault: new Fault('expired', reached, 'its time to live ran out'), attempts };

    const isProbe = gate.isShut && performance.now() - startedAt < OUTAGE_PATIENCE;
    const exchange = new Exchange(requestId, plan.timeout, true);
    const message = expiresAt === Infinity ? request : { ...request, jms: { ...request.jms, timeToLive } };
    attempts++;
    // Marked beforehand, since the subscription may close while the attempt is under way.
    markTried(true);
    try {
      await session.run(message, exchange);
      gate.answered();
      return 'done';
    } catch (error) {
      wasTried ||= Fault.from(error).delivery !== 'not-sent';
      markTried(wasTried);
      if (exchange.aborted === 'shutdown') return 'given-up';
      const fault: Fault = Fault.from(error).after(reached);
      reached = further(reached, fault.delivery);
      const isUnreached = UNREACHED.includes(fault.kind);
      const isSuspect = SUSPECT.includes(fault.kind);
      if (isUnreached || isSuspect) gate.failed(request, fault, isUnreached);
      else if (Fault.from(error).delivery === 'sent') gate.answered();
      if (!isUnreached && !(isSuspect && isProbe)) counted++;
      if (!WORTH_REPEATING.includes(fault.kind) || counted >= plan.retry.attempts) return { fault, attempts };
      plan.events.emit('retry', { proxy: plan.proxy, requestId, fault });
      if (!gate.isShut) await session.pause(backoffDelay(plan.retry, attempts));
    }
  }
}
