// Runs a consumed request that has a reply-to, and answers it.
import { backoffDelay } from '../../../proxy/durations.js';
import { Exchange } from '../../../proxy/exchange.js';
import { Fault, reasonOf } from '../../../proxy/fault.js';
import { reportRefusal } from '../../../proxy/layers/observe.js';
import type { Message } from '../../../proxy/message.js';
import type { Outcome } from '../../../proxy/outcome.js';
import { describeDestination } from '../../../config/messaging/destinations.js';
import { ReplyAbandoned, type Replier } from './replier.js';
import { expired, type ConsumerPlan, type Job, type Result, type Session } from './session.js';

/** Runs a request whose sender waits, and resolves once its reply or its error is confirmed. */
export function answer(job: Job, replier: Replier, plan: ConsumerPlan, session: Session): Promise<Result> {
  return attempt(job, replier, plan, session, 1).catch((error) => onUndeliverableReply(error, replier, session));
}

/** Time that is kept back for the error reply to reach a requester before it gives up. */
const TIME_FOR_ERROR_REPLY = 250;

/** Rejects if an answer could not be delivered. */
async function attempt(
  job: Job,
  replier: Replier,
  plan: ConsumerPlan,
  session: Session,
  number: number,
): Promise<Result> {
  const { request, requestId, expiresAt, reached, markTried, memory, onEnded } = job;
  const timeLeft = Math.ceil(expiresAt - performance.now());
  if (timeLeft <= 0) {
    onEnded(reportRefusal(plan.events, plan.proxy, requestId, expired(reached)));
    return replyWithError(expired(reached), replier);
  }

  const sent: Promise<void>[] = [];
  const send = (reply: Message, expected: number) => {
    const marks = expected > 1 ? { replywayReplyNumber: sent.length + 1, replywayReplyCount: expected } : undefined;
    const confirmed = replier.reply(reply, marks);
    // It is awaited only with the others, so until then a failure must not count as unhandled.
    confirmed.catch(() => undefined);
    sent.push(confirmed);
  };
  const hasCallerDeadline = timeLeft < plan.timeout;
  const exchange = new Exchange(requestId, Math.min(plan.timeout, timeLeft), {
    hasCallerDeadline,
    reachedBefore: reached,
    onReply: send,
    onEnded,
    memory,
  });
  markTried(true);
  let outcome: Outcome;
  try {
    outcome = await session.run(request, exchange);
  } catch (error) {
    if (exchange.aborted === 'shutdown') return 'given-up';
    const fault = Fault.from(error);
    // A stored request with a time to live says how long its sender will wait for a backend to come back.
    const senderWillWait = request.jms?.persistent && expiresAt !== Infinity;
    const wait = backoffDelay(plan.retry, number);
    const wasNotReached =
      fault.health === 'down' &&
      (fault.delivery === 'not-sent' || (fault.kind === 'unreachable' && fault.delivery === reached));
    if (senderWillWait && wasNotReached && performance.now() + wait + TIME_FOR_ERROR_REPLY < expiresAt) {
      job.markWaiting();
      plan.events.emit('retry', { proxy: plan.proxy, requestId, fault });
      await session.pause(wait);
      if (session.isGivenUp || job.isRecalled?.()) return 'given-up';
      return attempt(job, replier, session.currentPlan(), session, number + 1);
    }
    return replyWithError(fault.kind === 'timeout' && hasCallerDeadline ? expired(fault.delivery) : fault, replier);
  }
  const { replies, expectedReplies } = outcome;
  if (expectedReplies === 1 && replies.length === 1) await replier.reply(replies[0] as Message);
  else {
    for (const reply of replies.slice(sent.length)) send(reply, expectedReplies);
    await Promise.all(sent);
  }
  if (replies.length > 0 && replies.length < expectedReplies) {
    const partial = new Fault('partial', 'sent', `${replies.length} of ${expectedReplies} replies came`);
    await replier.replyWithFault(partial, { replywayReplyCount: expectedReplies });
  }
  return 'done';
}

/** Tells the requester of a fault. If that fails, the request is dead-lettered with the original fault. */
function replyWithError(fault: Fault, replier: Replier): Promise<Result> {
  return replier.replyWithFault(fault).then(
    () => 'done',
    (error: unknown) => (error instanceof ReplyAbandoned ? 'given-up' : { fault, attempts: 1 }),
  );
}

/** Decides what becomes of a request whose reply the broker did not take. */
async function onUndeliverableReply(error: unknown, replier: Replier, session: Session): Promise<Result> {
  if (error instanceof ReplyAbandoned || !session.connection().isOpen) return 'given-up';
  const detail = `the reply could not be sent to ${describeDestination(replier.replyTo)}: ${reasonOf(error)}`;
  const fault = new Fault('reply-undeliverable', 'sent', detail);
  // Where the reply itself was at fault, say by its size, the requester can still be told.
  const { kind, health } = Fault.from(error);
  if (kind !== 'unroutable' && health !== 'down') await replier.replyWithFault(fault).catch(() => undefined);
  return { fault, attempts: 1 };
}
