import { backoffDelay } from '../../../proxy/durations.js';
import { REQUEST_ID_HEADER, requestIdOf } from '../../../proxy/exchange.js';
import { Fault, reasonOf } from '../../../proxy/fault.js';
import { reportRefusal } from '../../../proxy/layers/observe.js';
import type { Lease } from '../../../proxy/memory.js';
import { withHeaders, type Message } from '../../../proxy/message.js';
import { RECONNECT_BACKOFF } from '../broker.js';
import type { ReceivedMessage } from '../connection.js';
import { requestContentType } from '../default-content-type.js';
import {
  deadLetterOptionsOf,
  deadLetterQueueOf,
  destinationOf,
  hasWildcard,
  namedDestination,
} from '../../../config/messaging/destinations.js';
import { readMessage } from '../message-mapping.js';
import { parkOrReport, sourceLabel } from '../parking.js';
import { usesSoapJms, withItsAction } from '../soap-jms.js';
import { answer } from './two-way.js';
import { forward } from './one-way.js';
import { outlineOf, Replier } from './replier.js';
import type { ConsumerPlan, Failure, Job, Result, Session } from './session.js';

const ignore = () => undefined;

/** A request, or the reason to refuse it with as much of it as could be read. */
type Decoded = { request: Message; refusal?: undefined } | { request?: Message; refusal: Fault };

/**
 * Takes one message through its four stages: decode, handle, publish and acknowledge. It is the one place that
 * acknowledges a request, after its reply, its forwarded copy or its dead letter is confirmed. `expiresAt` is on the
 * monotonic clock.
 */
export async function settle(
  received: ReceivedMessage,
  expiresAt: number,
  memory: Lease,
  plan: ConsumerPlan,
  session: Session,
): Promise<void> {
  const replyTo = received.replyTo ?? namedDestination(plan.source.reply);
  const { request, refusal } = decode(received, replyTo !== undefined, plan);
  const requestId = requestIdOf(request?.headers ?? {});
  const reached = session.reachedBefore(received);
  const replier =
    replyTo && !plan.oneWay
      ? new Replier(received, request ?? outlineOf(received), replyTo, requestId, plan, session)
      : undefined;

  let result: Result;
  if (refusal) result = await refuse(refusal.after(reached), requestId, replier, plan);
  else {
    const identified = { ...request, headers: withHeaders(request.headers, { [REQUEST_ID_HEADER]: requestId }) };
    const markTried = received.markTried ?? ignore;
    const job: Job = { request: identified, requestId, memory, expiresAt, reached, markTried };
    result = await (replier ? answer(job, replier, plan, session) : forward(job, session));
  }
  if (typeof result === 'object') result = await deadLetter(received, requestId, result, plan, session);
  if (result === 'done') received.ack();
}

function decode(received: ReceivedMessage, hasReplyTo: boolean, { source, retry, limits }: ConsumerPlan): Decoded {
  const { deliveryCount = 1 } = received;
  // A full batch gives back what was sent ahead, untried, and a quorum queue counts that.
  const spare = 'queue' in source && source.batches ? 1 : 0;
  if (deliveryCount > retry.deliveries + spare) {
    const detail = `it was delivered ${deliveryCount - 1} times and never finished, and may be what stops the bridge`;
    return { refusal: new Fault('poison', 'unknown', detail) };
  }
  let request: Message | undefined;
  try {
    request = readMessage(received, {
      contentTypeProperty: source.contentTypeProperty,
      maxBody: limits.maxBody,
      defaultContentType: (read) => requestContentType(read, source.contentType),
    });
    if (usesSoapJms(received)) request = withItsAction(request);
    if (!hasReplyTo && source.reply.required) throw new Fault('bad-request', 'not-sent', 'the request has no reply-to');
    return { request };
  } catch (error) {
    return { request, refusal: Fault.from(error) };
  }
}

async function refuse(
  fault: Fault,
  requestId: string,
  replier: Replier | undefined,
  { events, proxy }: ConsumerPlan,
): Promise<Failure> {
  reportRefusal(events, proxy, requestId, fault);
  // The dead letter follows whether or not the requester is still there to be told.
  await replier?.replyWithFault(fault).catch(ignore);
  return { fault, attempts: 0 };
}

/** Keeps trying while the session lasts: a message that cannot be parked is held, never dropped. */
async function deadLetter(
  received: ReceivedMessage,
  requestId: string,
  { fault, attempts }: Failure,
  { proxy, source, events, log }: ConsumerPlan,
  session: Session,
): Promise<'done' | 'given-up'> {
  const queue = deadLetterQueueOf(source);
  const declare = deadLetterOptionsOf(source);
  const { kind, message: reason } = fault;
  const origin = hasWildcard(destinationOf(source).name) && received.source ? sourceLabel(received.source) : undefined;
  const note = { source: sourceLabel(destinationOf(source)), origin, kind, reason, proxy, requestId, attempts };
  for (let failures = 1; ; failures++) {
    try {
      await parkOrReport(session.connection(), queue, received, { ...note, delivery: fault.delivery }, declare);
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
