import { backoffDelay } from '../../../proxy/durations.js';
import { Exchange, REQUEST_ID_HEADER, requestIdOf } from '../../../proxy/exchange.js';
import { Fault, reasonOf } from '../../../proxy/fault.js';
import { reportRefusal } from '../../../proxy/layers/observe.js';
import { withHeaders, type Message } from '../../../proxy/message.js';
import { RECONNECT_BACKOFF } from '../broker.js';
import type { Delivery } from '../connection.js';
import { requestContentType } from '../default-content-type.js';
import {
  deadLetterQueueOf,
  describeDestination,
  destinationOf,
  hasWildcard,
  namedDestination,
} from '../destinations.js';
import { readMessage } from '../message-mapping.js';
import { park, sourceLabel } from '../parking.js';
import { forward } from './one-way.js';
import { Replier } from './replier.js';
import type { ConsumerPlan, Failure, Job, Result, Session } from './session.js';

const ignore = () => undefined;

/**
 * The one place that acknowledges a request: after its reply, its forwarded copy or its dead letter is confirmed.
 * `expiresAt` is on the monotonic clock.
 */
export async function settle(
  delivery: Delivery,
  expiresAt: number,
  plan: ConsumerPlan,
  session: Session,
): Promise<void> {
  const { source } = plan;
  const replyTo = delivery.replyTo ?? namedDestination(source.reply);
  const reached = session.reachedBefore(delivery);
  let request: Message | undefined;
  let refusal: Fault | undefined;
  try {
    request = readMessage(delivery, {
      contentTypeProperty: source.contentTypeProperty,
      maxBody: plan.limits.maxBody,
      defaultContentType: (read) => requestContentType(read, source.contentType),
    });
    if (!replyTo && source.reply.required) throw new Fault('bad-request', 'not-sent', 'the request has no reply-to');
  } catch (error) {
    refusal = Fault.from(error);
  }
  const requestId = requestIdOf(request?.headers ?? {});
  const replier = replyTo && !plan.oneWay ? new Replier(delivery, replyTo, requestId, plan, session) : undefined;

  let result: Result;
  if (refusal || !request) {
    const fault = Fault.from(refusal).after(reached);
    reportRefusal(plan.events, plan.proxy, requestId, fault);
    // The dead letter follows whether or not the requester is still there to be told.
    await replier?.replyWithFault(fault, request).catch(() => undefined);
    result = { fault, attempts: 0 };
  } else {
    request = { ...request, headers: withHeaders(request.headers, { [REQUEST_ID_HEADER]: requestId }) };
    const job: Job = { request, requestId, expiresAt, reached, markTried: delivery.markTried ?? ignore };
    result = replier
      ? await answer(job, replier, plan, session).catch((error) => undeliverable(error, request, replier, session))
      : await forward(job, session);
  }
  if (typeof result === 'object') result = await deadLetter(delivery, requestId, result, plan, session);
  if (result === 'done') delivery.ack();
}

/** Rejects if an answer could not be delivered. */
async function answer(
  { request, requestId, expiresAt, reached, markTried }: Job,
  replier: Replier,
  plan: ConsumerPlan,
  session: Session,
): Promise<Result> {
  const timeLeft = Math.ceil(expiresAt - performance.now());
  const expired = (delivery: Fault['delivery']) => new Fault('expired', delivery, 'its time to live ran out');
  if (timeLeft <= 0) {
    reportRefusal(plan.events, plan.proxy, requestId, expired(reached));
    return tell(expired(reached), request, replier);
  }

  const exchange = new Exchange(requestId, Math.min(plan.timeout, timeLeft));
  exchange.reached = reached;
  const sent: Promise<void>[] = [];
  const send = (reply: Message) => {
    const expected = exchange.expectedReplies;
    const marks = expected > 1 ? { replywayReplyNumber: sent.length + 1, replywayReplyCount: expected } : undefined;
    const confirmed = replier.reply(reply, marks);
    // It is awaited with the others, which may be long after it fails.
    confirmed.catch(() => undefined);
    sent.push(confirmed);
  };
  exchange.onReply = send;
  markTried(true);
  let replies: readonly Message[];
  try {
    replies = await session.run(request, exchange);
  } catch (error) {
    if (exchange.aborted === 'shutdown') return 'given-up';
    const fault = Fault.from(error);
    return tell(
      fault.kind === 'timeout' && timeLeft < plan.timeout ? expired(fault.delivery) : fault,
      request,
      replier,
    );
  }
  replies.slice(sent.length).forEach(send);
  await Promise.all(sent);
  if (replies.length > 0 && replies.length < exchange.expectedReplies) {
    const partial = new Fault('partial', 'sent', `${replies.length} of ${exchange.expectedReplies} replies came`);
    await replier.replyWithFault(partial, request, { replywayReplyCount: exchange.expectedReplies });
  }
  return 'done';
}

/** A failure that its requester cannot be told of is dead-lettered for what it is. */
function tell(fault: Fault, request: Message, replier: Replier): Promise<Result> {
  return replier.replyWithFault(fault, request).then(
    () => 'done',
    () => ({ fault, attempts: 1 }),
  );
}

async function undeliverable(
  error: unknown,
  request: Message | undefined,
  replier: Replier,
  session: Session,
): Promise<Result> {
  if (!session.connection().isOpen) return 'given-up';
  const detail = `the reply could not be sent to ${describeDestination(replier.replyTo)}: ${reasonOf(error)}`;
  const fault = new Fault('reply-undeliverable', 'sent', detail);
  // Where the reply itself was at fault, say by its size, the requester can still be told.
  if (Fault.from(error).kind !== 'unroutable') await replier.replyWithFault(fault, request).catch(() => undefined);
  return { fault, attempts: 1 };
}

/** Keeps trying while the session lasts: a message that cannot be parked is held, never dropped. */
async function deadLetter(
  delivery: Delivery,
  requestId: string,
  { fault, attempts }: Failure,
  { proxy, source, events, log }: ConsumerPlan,
  session: Session,
): Promise<'done' | 'given-up'> {
  const queue = deadLetterQueueOf(source);
  const { kind, message: reason } = fault;
  const origin = hasWildcard(destinationOf(source).name) && delivery.source ? sourceLabel(delivery.source) : undefined;
  const note = { source: sourceLabel(destinationOf(source)), origin, kind, reason, proxy, requestId, attempts };
  for (let failures = 1; ; failures++) {
    try {
      await park(session.connection(), queue, delivery, { ...note, delivery: fault.delivery });
      events.emit('deadLetter', { proxy, requestId, fault, queue });
      return 'done';
    } catch (error) {
      const level = failures === 1 && session.connection().isOpen ? 'error' : 'debug';
      log[level]({ requestId }, `cannot write a dead letter to ${queue}, so the message is held: ${reasonOf(error)}`);
    }
    await session.pause(backoffDelay(RECONNECT_BACKOFF, failures));
    if (session.isGivenUp) return 'given-up';
  }
}
