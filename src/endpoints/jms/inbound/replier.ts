import type { MessageFormat } from '../../../config/schema/jms-endpoints.js';
import { faultReply } from '../../../proxy/fault-reply.js';
import type { Fault } from '../../../proxy/fault.js';
import { emptyRecord, type Message } from '../../../proxy/message.js';
import type { Delivery, Destination, Draft, PropertyValue } from '../connection.js';
import { contentTypePropertyOf, writeMessage } from '../message-mapping.js';
import type { ConsumerPlan, Session } from './session.js';

/**
 * The acknowledgement follows the error reply, and may be lost. The broker then delivers the request again, so its
 * requester can be promised `not-sent` only where no later delivery can run it either.
 */
function wouldFailAgain({ kind, status }: Fault): boolean {
  return kind === 'expired' || (status < 500 && kind !== 'duplicate');
}

/** Fixed properties and a type describe a reply's body, as Spring's `_type` does, and an error has another body. */
const formatOfErrors = (format: MessageFormat): MessageFormat => ({
  ...format,
  body: format.body === 'map' ? 'text' : format.body,
  properties: {},
  type: undefined,
});

/** Sends the answers to one request. Each method resolves once the broker confirms, and otherwise rejects. */
export class Replier {
  constructor(
    private readonly request: Delivery,
    readonly replyTo: Destination,
    private readonly requestId: string,
    private readonly plan: ConsumerPlan,
    private readonly session: Session,
  ) {}

  async reply(reply: Message, marks?: Record<string, PropertyValue>): Promise<void> {
    return this.#send(this.#draft(reply), marks);
  }

  async replyWithFault(
    failure: Fault,
    request: Message | undefined,
    marks?: Record<string, PropertyValue>,
  ): Promise<void> {
    const fault = wouldFailAgain(failure) ? failure : failure.after('unknown');
    const draft = this.#draft(faultReply(fault, this.requestId, request), true);
    return this.#send(draft, { replywayError: fault.kind, replywayDelivery: fault.delivery, ...marks });
  }

  #draft(reply: Message, isFault = false): Draft {
    const { reply: format, contentTypeProperty } = this.plan.source;
    // The requester gets the content type under the name that it used itself.
    const typeProperty = contentTypePropertyOf(this.request, contentTypeProperty) ?? contentTypeProperty;
    const message = reply.http ? { ...reply, http: undefined } : reply;
    return writeMessage(message, isFault ? formatOfErrors(format) : format, typeProperty);
  }

  #send(draft: Draft, marks: Record<string, PropertyValue> = emptyRecord()): Promise<void> {
    const { correlation, persistent } = this.plan.source.reply;
    const { correlationId, messageId } = this.request;
    const ids = {
      auto: correlationId ?? messageId,
      'correlation-id': correlationId,
      'message-id': messageId,
      none: undefined,
    };
    draft.correlationId = ids[correlation];
    draft.persistent = persistent ?? this.request.persistent;
    Object.assign(draft.properties, marks).replywayRequestId = this.requestId;
    return this.session.connection().send(this.replyTo, draft).confirmed;
  }
}
