// Takes one consumed message from its arrival to its acknowledgement.
import { backoffDelay } from '../../../proxy/durations.js';
import { REQUEST_ID_HEADER, requestIdOf } from '../../../proxy/exchange.js';
import { Fault, reasonOf } from '../../../proxy/fault.js';
import { reportRefusal } from '../../../proxy/layers/observe.js';
import type { Lease } from '../../../proxy/memory/budget.js';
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
import { newLetterId } from '../letter-ids.js';
import { readMessage } from '../message-mapping.js';
import { parkOrReport, sourceLabel } from '../parking.js';
import { usesSoapJms, withItsAction } from '../soap-jms.js';
import { AttemptReports } from './attempt-reports.js';
import { isLastDelivery, putBack } from './last-delivery.js';
import { answer } from './two-way.js';
import { forward } from './one-way.js';
import { outlineOf, Replier } from './replier.js';
import type { ConsumerPlan, Failure, Job, Result, Session } from './session.js';
import type { Trial, Trials } from './trials.js';

const ignore = () => undefined;

/** A request, or the reason to refuse it with as much of it as could be read. */
type Decoded = { request: Message; refusal?: undefined } | { request?: Message; refusal: Fault };

/**
 * Takes one message to its acknowledgement, unless its session ends first. `expiresAt` is on the monotonic clock. This
 * file is the one place that acknowledges a request, after its reply, its copy or its dead letter is confirmed.
 */
export function settle(
  received: ReceivedMessage,
  expiresAt: number,
  memory: Lease,
  session: Session,
  trials: Trials,
): Promise<void> {
  return received.redelivered
    ? settleRedelivered(received, expiresAt, memory, session, trials)
    : runStages(received, expiresAt, memory, session);
}

async function settleRedelivered(
  received: ReceivedMessage,
  expiresAt: number,
  memory: Lease,
  session: Session,
  trials: Trials,
): Promise<void> {
  const plan = session.currentPlan();
  const run = (trial?: Trial) => runStages(received, expiresAt, memory, session, trial);
  const timeToLive = expiresAt - performance.now();
  if (timeToLive <= 0 || !isLastDelivery(received, session.connection(), plan))
    return trials.run(received, session, run);
  const isAnswered = !plan.oneWay && replyToOf(received, plan) !== undefined;
  const refusal = await putBack(received, timeToLive, isAnswered, session.connection(), plan);
  if (!refusal) received.ack();
  else if (session.connection().isOpen) await run({ refusal });
}

const replyToOf = ({ replyTo }: ReceivedMessage, { source }: ConsumerPlan) => replyTo ?? namedDestination(source.reply);

/** The four stages: decode, handle, publish and acknowledge. */
async function runStages(
  received: ReceivedMessage,
  expiresAt: number,
  memory: Lease,
  session: Session,
  trial?: Trial,
): Promise<void> {
  const plan = session.currentPlan();
  const replyTo = replyToOf(received, plan);
  const decoded: Decoded = trial?.refusal ? { refusal: trial.refusal } : decode(received, replyTo !== undefined, plan);
  const { request, refusal } = decoded;
  const requestId = requestIdOf(request?.headers ?? {});
  const reached = session.reachedBefore(received);
  const replier =
    replyTo && !plan.oneWay
      ? new Replier(received, request ?? outlineOf(received), replyTo, requestId, expiresAt, plan, session)
      : undefined;

  const reports = new AttemptReports(received, plan.events);
  let result: Result;
  if (refusal) result = await refuse(refusal.after(reached), requestId, replier, reports, plan);
  else {
    const identified = { ...request, headers: withHeaders(request.headers, { [REQUEST_ID_HEADER]: requestId }) };
    const { isRecalled } = received;
    const markTried = received.markTried ?? ignore;
    const markWaiting = trial?.pass ?? ignore;
    const { onEnded } = reports;
    const job: Job = {
      request: identified,
      requestId,
      memory,
      expiresAt,
      reached,
      markTried,
      markWaiting,
      onEnded,
      isRecalled,
    };
    result = await (replier ? answer(job, replier, plan, session) : forward(job, session));
  }
  if (result === 'done') reports.noteDone();
  if (typeof result === 'object') result = await deadLetter(received, requestId, result, reports, plan, session);
  if (result === 'done') received.ack();
}

function decode(received: ReceivedMessage, hasReplyTo: boolean, { source, limits }: ConsumerPlan): Decoded {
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

/** Reports a message that is not run at all, and tells its requester if it has one. */
async function refuse(
  fault: Fault,
  requestId: string,
  replier: Replier | undefined,
  reports: AttemptReports,
  { events, proxy }: ConsumerPlan,
): Promise<Failure> {
  reports.onEnded(reportRefusal(events, proxy, requestId, fault));
  // The dead letter follows whether or not the requester is still there to be told.
  await replier?.replyWithFault(fault).catch(ignore);
  return { fault, attempts: 0 };
}

/** Parks a failed message, and keeps trying while the session lasts. One that cannot be parked is never dropped. */
async function deadLetter(
  received: ReceivedMessage,
  requestId: string,
  { fault, attempts }: Failure,
  reports: AttemptReports,
  { proxy, source, events, log }: ConsumerPlan,
  session: Session,
): Promise<'done' | 'given-up'> {
  const queue = deadLetterQueueOf(source);
  const declare = deadLetterOptionsOf(source);
  const { kind, message: reason, delivery } = fault;
  const letterId = newLetterId(reports.mark);
  const origin = hasWildcard(destinationOf(source).name) && received.source ? sourceLabel(received.source) : undefined;
  const note = { source: sourceLabel(destinationOf(source)), origin, kind, reason, proxy, requestId, attempts };
  for (let failures = 1; ; failures++) {
    try {
      await parkOrReport(session.connection(), queue, received, { ...note, letterId, delivery }, declare);
      events.emit('deadLetter', { proxy, requestId, fault, queue, letterId, lastCall: reports.lastCall });
      reports.noteParked(fault);
      return 'done';
    } catch (error) {
      const level = failures === 1 && session.connection().isOpen ? 'error' : 'debug';
      log[level]({ requestId }, `cannot write a dead letter to ${queue}, so the message is held: ${reasonOf(error)}`);
    }
    await session.pause(backoffDelay(RECONNECT_BACKOFF, failures));
    if (session.isGivenUp || received.isRecalled?.()) return 'given-up';
  }
}
