// Runs a consumed message that nobody waits on, and repeats it until its target takes it.
import { backoffDelay } from '../../../proxy/durations.js';
import { Exchange, type Progress } from '../../../proxy/exchange.js';
import { BROKER_CONFIRMATION, Fault, further } from '../../../proxy/fault.js';
import { expired, type ConsumerPlan, type Job, type Result, type Session } from './session.js';

function isWorthRepeating({ retry, facts: { backendStatus } }: Fault, { on }: ConsumerPlan['retry']): boolean {
  return on && backendStatus !== undefined ? on.includes(backendStatus) : retry !== undefined;
}

/** Whether the attempt timed out waiting for a broker. A full one keeps senders waiting, whatever their message. */
const isUnconfirmed = ({ facts }: Fault): boolean => facts.awaited === BROKER_CONFIRMATION;

/**
 * Tries a one-way message until its target takes it, its attempts are used up, it expires or the session ends.
 *
 * An attempt is not counted while the target may be to blame. That is so whenever it cannot be reached. For at most
 * `retry.outage`, it is also so while other messages fail too, and while it says that it is busy and has taken no
 * other message since, and while a broker leaves a send unconfirmed.
 */
export async function forward(job: Job, session: Session): Promise<Result> {
  const { request, requestId, expiresAt, markTried, markWaiting, memory, onEnded } = job;
  let { reached } = job;
  let wasTried = false;
  let failingSince = Infinity;
  const { gate } = session;
  const startedAt = performance.now();
  const progress: Progress = {};
  for (let attempts = 0, countedAttempts = 0; ;) {
    if (gate.isShut) {
      markWaiting();
      await gate.waitForTurn(attempts === 0);
    }
    if (session.isGivenUp || job.isRecalled?.()) return 'given-up';
    const plan = session.currentPlan();
    const timeToLive = expiresAt - performance.now();
    if (timeToLive <= 0) return { fault: expired(reached), attempts };

    const isProbe = gate.isShut;
    const exchange = new Exchange(requestId, plan.timeout, { oneWay: true, progress, retried: job, memory, onEnded });
    const message = expiresAt === Infinity ? request : { ...request, jms: { ...request.jms, timeToLive } };
    attempts++;
    // Marked beforehand, since the subscription may close while the attempt is under way.
    markTried(true);
    try {
      await session.run(message, exchange);
      gate.noteAnswer(exchange.startedAt);
      return 'done';
    } catch (error) {
      const latest = Fault.from(error);
      markTried((wasTried ||= latest.delivery !== 'not-sent'));
      if (exchange.aborted === 'shutdown') return 'given-up';
      const fault: Fault = latest.after(reached);
      reached = further(reached, fault.delivery);
      if (fault.health) gate.noteFailure(request, fault, fault.health === 'down');
      else if (latest.delivery === 'sent' || latest.facts.backendStatus !== undefined)
        gate.noteAnswer(exchange.startedAt);
      if (!isWorthRepeating(fault, plan.retry)) return { fault, attempts };

      // The answer to this message's own earlier attempt does not show that others are being served.
      failingSince = fault.health ? Math.min(failingSince, performance.now()) : Infinity;
      const isBusyForAll = fault.kind === 'backend-busy' && !gate.hasAnsweredSince(failingSince);
      const mayBeOutage =
        (isProbe || isBusyForAll || isUnconfirmed(fault)) && performance.now() - startedAt < plan.retry.outage;
      const isTargetToBlame = fault.health === 'down' || (fault.health === 'suspect' && mayBeOutage);
      if (!isTargetToBlame && ++countedAttempts >= plan.retry.attempts) return { fault, attempts };

      markWaiting();
      plan.events.emit('retry', { proxy: plan.proxy, requestId, fault });
      const asked = Math.min(fault.facts.retryAfter ?? 0, plan.retry.outage, expiresAt - performance.now());
      const wait = Math.max(asked, gate.isShut ? 0 : backoffDelay(plan.retry, attempts));
      if (wait > 0) await session.pause(wait);
    }
  }
}
