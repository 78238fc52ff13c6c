// The handler of a target on a broker: a queue, a topic or an exchange.
import { canonicalId } from '../../../config/messaging/message-ids.js';
import type { JmsTarget } from '../../../config/schema/jms-endpoints.js';
import type { Limits } from '../../../config/schema/proxies.js';
import { placeholdersOf } from '../../../config/targets.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { Fault } from '../../../proxy/fault.js';
import type { Handler } from '../../../proxy/handler.js';
import { headerOf, type Message } from '../../../proxy/message.js';
import { ACCEPTED, type Outcome } from '../../../proxy/outcome.js';
import type { Broker } from '../broker.js';
import { refusedSending, type Connection, type Destination, type Draft, type Sending } from '../connection.js';
import { replyContentType } from '../default-content-type.js';
import { describeDestination, destinationOf, filledIn } from '../../../config/messaging/destinations.js';
import { readMessage, withoutEchoes, writeMessage } from '../message-mapping.js';
import { Call, type CallTerms } from '../replies/call.js';
import type { ReplyQueue } from '../replies/reply-queue.js';
import { assertSchedules, isScheduled } from '../scheduler.js';
import { bindRequest, keepsSoapJms, requestUriOf, SOAP_JMS_CONTENT_TYPE } from '../soap-jms.js';
import { Unanswered } from './unanswered.js';
import { UnconfirmedSends } from './unconfirmed-sends.js';

interface JmsOutboundParts {
  readonly proxy: string;
  readonly limits: Limits;
  readonly broker: Broker;
  /** Absent for a one-way target. */
  readonly replyQueue: ReplyQueue | undefined;
}

/** Sends each request to a destination and, unless it is one-way, waits for the replies. */
export function jmsOutbound(target: JmsTarget, { proxy, limits, broker, replyQueue }: JmsOutboundParts): Handler {
  const destination = destinationOf(target);
  const isTemplate = placeholdersOf(target).length > 0;
  const { correlation, passCorrelationId, count } = target.reply;
  const matchesCorrelationId = correlation === 'auto' || correlation === 'correlation-id';
  const matchesMessageId = correlation === 'auto' || correlation === 'message-id';
  const callersIdsInFlight = new Set<string>();
  const destinationFor = (request: Message) => (isTemplate ? filledIn(destination, request.http?.params) : destination);
  const unansweredOn = ({ type, name }: Destination) => (type === 'queue' ? Unanswered.on(broker, name) : undefined);
  const terms: CallTerms = {
    proxy,
    awaited: `reply from ${describeDestination(destination)}`,
    count,
    queue: destination.type === 'queue' && !isTemplate ? destination.name : undefined,
    read: (received, request) => {
      unansweredOn(destinationFor(request))?.reset();
      const reply = readMessage(received, {
        contentTypeProperty: target.contentTypeProperty,
        maxBody: limits.maxBody,
        defaultContentType: (read) => replyContentType(read, request),
      });
      // From queue to queue, a requester gets what it would have got from the service itself.
      if (request.jms?.received) return reply;
      const wasSent = (name: string, value: string) =>
        headerOf(request.headers, name) === value || headerOf(target.properties, name) === value;
      return withoutEchoes(reply, wasSent);
    },
  };

  // Unconfirmed messages are limited too. A blocked broker confirms none, and they stay after their callers give up.
  const unconfirmed = { messages: 0, bytes: 0 };
  function send(connection: Connection, to: Destination, message: Draft): Sending {
    const bytes = message.body.length;
    if (unconfirmed.messages >= limits.maxInFlight || unconfirmed.bytes + bytes > limits.maxBuffered) {
      const detail = `broker "${broker.name}" is not confirming messages for ${describeDestination(destination)}`;
      return refusedSending(new Fault('overloaded', 'not-sent', detail));
    }
    const sending = connection.send(to, message);
    unconfirmed.messages++;
    unconfirmed.bytes += bytes;
    const release = () => {
      unconfirmed.messages--;
      unconfirmed.bytes -= bytes;
    };
    sending.confirmed.then(release, release);
    return sending;
  }

  const oneWaySends = new UnconfirmedSends((to, message) => send(broker.connected(), to, message).confirmed);

  async function sendOneWay(to: Destination, message: Draft, request: Message, exchange: Exchange): Promise<Outcome> {
    message.correlationId = passCorrelationId ? callersIdOf(request) : request.jms?.correlationId;
    message.persistent = target.persistent ?? request.jms?.persistent ?? true;
    message.timeToLive = oneWayTimeToLive(
      target.timeToLive ?? request.jms?.lifetime,
      request.jms?.timeToLive,
      message.delay,
    );
    exchange.recording?.addBrokerMessage(to, message);
    await oneWaySends.deliver(to, message, exchange);
    return ACCEPTED;
  }

  async function call(
    queue: ReplyQueue,
    to: Destination,
    message: Draft,
    request: Message,
    exchange: Exchange,
    callersId?: string,
  ) {
    message.persistent = target.persistent ?? request.jms?.persistent ?? exchange.options.isAsync === true;
    const unanswered = message.persistent ? undefined : unansweredOn(to);
    const bytes = message.body.length;
    if (unanswered?.admits(bytes, exchange) === false) await unanswered.admission(bytes, exchange);
    const routing = queue.route(exchange);
    const route = routing instanceof Promise ? await routing : routing;
    if (matchesCorrelationId && callersId !== undefined) {
      route.admit?.(callersId);
      if (route.select) await route.select(callersId, exchange, count);
    }
    const { connection } = route;
    message.replyTo = route.replyTo;
    message.correlationId = callersId ?? (matchesCorrelationId ? broker.correlationIds.next() : undefined);
    message.timeToLive = exchange.remaining();
    exchange.recording?.addBrokerMessage(to, message);
    const { messageId, confirmed } = exchange.aborted
      ? refusedSending(exchange.abortFault('not-sent', 'reply queue'))
      : correlation === 'message-id' && connection.hidesMessageIds
        ? refusedSending(new Fault('refused', 'not-sent', `message ids cannot be known on broker "${broker.name}"`))
        : send(connection, to, message);
    // No reply can be read before this turn of the event loop ends, so the call is registered in time.
    const replyIds: string[] = [];
    if (matchesCorrelationId && message.correlationId !== undefined) replyIds.push(canonicalId(message.correlationId));
    if (matchesMessageId && messageId !== undefined) replyIds.push(canonicalId(messageId));
    const chosenId = matchesCorrelationId ? callersId : undefined;
    const pending = new Call(terms, request, exchange, route, replyIds, chosenId);
    pending.follow(confirmed, broker.capabilities.predictsMessageIds && messageId ? canonicalId(messageId) : undefined);
    return pending.outcome;
  }

  async function callWithCallersId(
    queue: ReplyQueue,
    to: Destination,
    message: Draft,
    request: Message,
    exchange: Exchange,
    id: string,
  ) {
    const key = canonicalId(id);
    if (callersIdsInFlight.has(key)) {
      throw new Fault('duplicate', 'not-sent', 'a request with this correlation id is in flight');
    }
    callersIdsInFlight.add(key);
    try {
      return await call(queue, to, message, request, exchange, id);
    } finally {
      callersIdsInFlight.delete(key);
    }
  }

  return async (request, exchange) => {
    if (exchange.aborted) throw exchange.abortFault('not-sent', terms.awaited);
    const to = destinationFor(request);
    const message =
      (target.soapJms ?? keepsSoapJms(request)) ? soapJmsRequest(request, target, to) : writeMessage(request, target);
    const { group } = target;
    if (group !== undefined) {
      message.group = typeof group === 'object' ? headerOf(request.headers, group.header) : group;
    } else if (message.group === undefined) {
      message.group = request.jms?.group;
      message.groupSequence ??= request.jms?.groupSequence;
    }
    message.delay = target.delay ?? message.delay;
    if (isScheduled(message)) {
      await exchange.race(
        assertSchedules(broker.connected(), broker.log),
        'not-sent',
        "sign of the broker's scheduler",
      );
    }
    if (!replyQueue || exchange.oneWay) return sendOneWay(to, message, request, exchange);
    const callersId = passCorrelationId ? callersIdOf(request) : undefined;
    return callersId === undefined
      ? call(replyQueue, to, message, request, exchange)
      : callWithCallersId(replyQueue, to, message, request, exchange, callersId);
  };
}

/** Writes a request for SOAP over JMS. One that came that way keeps its address, unless the target sets `soapJms`. */
function soapJmsRequest(request: Message, target: JmsTarget, to: Destination): Draft {
  const { soapJms, body, properties } = target;
  const draft = writeMessage(request, target, SOAP_JMS_CONTENT_TYPE);
  // A service answers with the kind of message that it was sent, and only bytes can hold attachments.
  if (body === 'auto' && !request.jms?.received) draft.kind = 'bytes';
  const own = (name: string) => (keepsSoapJms(request) ? headerOf(request.headers, name) : undefined);
  const address = {
    SOAPJMS_requestURI: (soapJms ? undefined : own('SOAPJMS_requestURI')) ?? requestUriOf(to),
    SOAPJMS_targetService: typeof soapJms === 'object' ? soapJms.targetService : own('SOAPJMS_targetService'),
  };
  bindRequest(draft, request, address, properties);
  return draft;
}

/** The configured time to live, which starts after the delay, or else what is `left` of the sender's. */
function oneWayTimeToLive(configured: number | undefined, left: number | undefined, delay = 0): number | undefined {
  if (configured !== undefined) return configured + delay;
  if (left === undefined) return undefined;
  if (delay > 0 && left <= delay) throw new Fault('expired', 'not-sent', 'its time to live ends before its delay');
  return Math.max(1, Math.ceil(left));
}

function callersIdOf(request: Message): string | undefined {
  return (request.jms?.correlationId ?? headerOf(request.headers, 'X-Correlation-Id')) || undefined;
}
