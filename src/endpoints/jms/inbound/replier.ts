// Publishes the replies to a request that came from a broker.
import type { MessageFormat } from '../../../config/schema/jms-endpoints.js';
import { backoffDelay } from '../../../proxy/durations.js';
import { faultReply } from '../../../proxy/fault-reply.js';
import { Fault } from '../../../proxy/fault.js';
import { emptyRecord, headerOf, type Message } from '../../../proxy/message.js';
import { statusOf } from '../../../formats/soap.js';
import { mediaTypeOf } from '../../../formats/text.js';
import { addressedTo, addressingOf } from '../../addressing.js';
import { RECONNECT_BACKOFF } from '../broker.js';
import {
  PLAIN_DIALECT,
  type Destination,
  type Draft,
  type PropertyValue,
  type ReceivedMessage,
} from '../connection.js';
import { contentTypePropertyOf, writeMessage } from '../message-mapping.js';
import { assertSchedules, isScheduled } from '../scheduler.js';
import { bindReply, holdsEnvelope, usesSoapJms } from '../soap-jms.js';
import type { ConsumerPlan, Session } from './session.js';

/**
 * Whether every later delivery of the request would fail alike. Only then can its requester be promised `not-sent`,
 * because the acknowledgement follows the error reply, and if it is lost the broker delivers the request again.
 */
function wouldFailAgain({ kind, status }: Fault): boolean {
  return kind === 'expired' || (status < 500 && kind !== 'duplicate');
}

/** The format of an error reply. It drops the fixed properties and the type, which describe a normal reply's body. */
const formatOfErrors = (format: MessageFormat): MessageFormat => ({
  ...format,
  body: format.body === 'map' ? 'text' : format.body,
  properties: {},
  type: undefined,
});

const isCompressed = ({ headers }: Message) => headerOf(headers, 'Content-Encoding') !== undefined;

/** Enough of a request that cannot be read to show whether its sender speaks SOAP. */
export function outlineOf(request: ReceivedMessage): Message {
  const typeProperty = contentTypePropertyOf(request);
  const contentType = request.contentType ?? (typeProperty && String(request.properties[typeProperty]));
  return { body: request.body, kind: 'bytes', contentType, headers: usesSoapJms(request) ? { SOAPAction: '' } : {} };
}

/** The session ended while a reply waited for room, so the request is left to the broker. */
export class ReplyAbandoned extends Error {}

/** Sends the answers to one request. Each method resolves once the broker confirms, and otherwise rejects. */
export class Replier {
  constructor(
    private readonly request: ReceivedMessage,
    /** The request as a Message, as far as it could be read. */
    private readonly asked: Message,
    readonly replyTo: Destination,
    private readonly requestId: string,
    /** When the request expires, on the monotonic clock. */
    private readonly expiresAt: number,
    private readonly plan: ConsumerPlan,
    private readonly session: Session,
  ) {}

  async reply(reply: Message, marks?: Record<string, PropertyValue>): Promise<void> {
    // The binding carries nothing but SOAP, so an error page would tell its requester nothing.
    const isPage = usesSoapJms(this.request) && statusOf(reply) >= 300 && !isCompressed(reply) && !holdsEnvelope(reply);
    if (!isPage) return this.#send(this.#draft(reply), marks, reply.jms?.group);
    return this.replyWithFault(new Fault('backend-error', 'sent', `the backend answered ${reply.status}`), marks);
  }

  async replyWithFault(failure: Fault, marks?: Record<string, PropertyValue>): Promise<void> {
    const fault = wouldFailAgain(failure) ? failure : failure.after('unknown');
    const draft = this.#draft(faultReply(fault, this.requestId, this.asked), true);
    return this.#send(draft, { replywayError: fault.kind, replywayDelivery: fault.delivery, ...marks });
  }

  #draft(reply: Message, isFault = false): Draft {
    const { request } = this;
    const { reply: configured, contentTypeProperty } = this.plan.source;
    const format = isFault ? formatOfErrors(configured) : configured;
    // The requester gets the content type under the name that it used itself.
    const typeProperty = contentTypePropertyOf(request, contentTypeProperty) ?? contentTypeProperty;
    const message = addressedTo(addressingOf(this.asked), reply.http ? { ...reply, http: undefined } : reply);
    if (!usesSoapJms(request)) return writeMessage(message, format, typeProperty);

    // The binding answers with the kind of message that it was sent, where that can hold the reply.
    const isText = request.kind === 'text' && mediaTypeOf(message.contentType ?? '').isText && !isCompressed(message);
    const isAuto = format.body === 'auto';
    const draft = writeMessage(message, isAuto && isText ? { ...format, body: 'text' } : format, typeProperty);
    if (isAuto && !isText) {
      draft.kind = 'bytes';
      draft.native = undefined;
    }
    bindReply(draft, request, format.properties);
    return draft;
  }

  #send(draft: Draft, marks: Record<string, PropertyValue> = emptyRecord(), ownKey?: string): Promise<void> {
    const { correlation, persistent } = this.plan.source.reply;
    const { correlationId, messageId } = this.request;
    const ids = {
      auto: correlationId ?? messageId,
      'correlation-id': correlationId,
      'message-id': messageId,
      none: undefined,
    };
    draft.correlationId = ids[correlation];
    if (this.session.connection().traits?.keysReplies) draft.group ??= ownKey ?? this.request.group;
    // The dialect is the requester's, not that of a service which the reply came from.
    draft.dialect = this.request.dialect ?? PLAIN_DIALECT;
    draft.persistent = persistent ?? this.request.persistent;
    Object.assign(draft.properties, marks).replywayRequestId = this.requestId;
    return this.#publish(draft).catch((error: unknown) => this.#publishAgain(draft, Fault.from(error)));
  }

  #publish(draft: Draft): Promise<void> {
    const connection = this.session.connection();
    if (!isScheduled(draft)) return connection.send(this.replyTo, draft).confirmed;
    return assertSchedules(connection, this.plan.log).then(() => connection.send(this.replyTo, draft).confirmed);
  }

  /** Sends a reply again while the broker has no room for it, for at most `retry.outage`. */
  async #publishAgain(draft: Draft, firstFault: Fault): Promise<void> {
    const { session } = this;
    const giveUpAt = Math.min(this.expiresAt, performance.now() + this.plan.retry.outage);
    let fault = firstFault;
    for (let failures = 1; fault.health === 'down' && fault.delivery === 'not-sent'; failures++) {
      const wait = backoffDelay(RECONNECT_BACKOFF, failures);
      if (!session.connection().isOpen || performance.now() + wait >= giveUpAt) break;
      await session.pause(wait);
      if (session.isGivenUp) throw new ReplyAbandoned();
      try {
        return await this.#publish(draft);
      } catch (error) {
        fault = Fault.from(error);
      }
    }
    throw fault;
  }
}
