// RabbitMQ's JMS client writes a message in one of two forms. For its own destinations the AMQP body is a Java stream of
// the JMS headers, the properties and the JMS body. For one with `amqp=true` the body is plain, and the rest is headers.
import type { Options } from 'amqplib';
import { emptyRecord, TypedNumber } from '../../../../../proxy/message.js';
import type { BrokerMessage, ReceivedMessage, Destination, PropertyValue } from '../../../connection.js';
import { isDirectReplyAddress } from '../addresses.js';
import type { JmsClientForm, ReplyAddress } from '../reply-address.js';
import { damaged, JmsBody, readBody, writeBody } from './bodies.js';
import { readDestination, writeDestination } from './destinations.js';
import { block, int, STREAM_HEADER, text } from './stream-format.js';
import { StreamReader } from './stream-reader.js';
import { KIND, readEntries, readValue, writeValue } from './values.js';

/** The client gives every message this content type, whatever it holds. */
const NO_TYPE = 'application/octet-stream';
const HEADER = 'rmq.jms.message.';
const JMS_HEADERS = /^JMS(DeliveryMode|MessageID|Timestamp|Priority|CorrelationID|Type)$/;
const DEFAULT_PRIORITY = 4;

/** The `native` body of a message in the plain form, so that it is sent on in that form. */
const PLAIN_FORM = {};

const DIALECT = { own: 'jms-client', plain: 'jms-client-amqp' };

/** The form in which a message is sent: the configured one, its reader's, or else the one in which it came. */
export function formOf({ format, dialect, native }: BrokerMessage, destination: ReplyAddress): JmsClientForm {
  if (format?.jmsClient !== undefined) return format.jmsClient;
  if (dialect === undefined) return native === PLAIN_FORM ? 'amqp' : native instanceof JmsBody;
  return destination.jmsClient ?? (dialect === DIALECT.plain ? 'amqp' : dialect === DIALECT.own);
}

/** Goes by a header that no HTTP caller can set, so that a caller's body is never read as a message's headers. */
export const isFromJmsClient = ({ properties }: ReceivedMessage): boolean =>
  properties.JMSDeliveryMode === 'PERSISTENT' || properties.JMSDeliveryMode === 'NON_PERSISTENT';

/** Reads a message again, as the JMS client meant it. Never throws. */
export function asJmsMessage(plain: ReceivedMessage): ReceivedMessage {
  const header = (name: string) => plain.properties[name]?.toString() || undefined;
  const properties = emptyRecord<PropertyValue>();
  for (const name in plain.properties) {
    if (!JMS_HEADERS.test(name)) properties[name] = plain.properties[name] as PropertyValue;
  }
  const received: ReceivedMessage = {
    ...plain,
    properties,
    contentType: plain.contentType === NO_TYPE ? undefined : plain.contentType,
    messageId: header('JMSMessageID') ?? plain.messageId,
    correlationId: header('JMSCorrelationID') ?? plain.correlationId,
    type: header('JMSType') ?? plain.type,
  };
  if (!isJavaStream(plain.body)) return inPlainForm(received);
  try {
    return inOwnForm(received, properties);
  } catch (error) {
    return { ...plain, unreadable: damaged(error) };
  }
}

const isJavaStream = (body: Buffer) =>
  body.subarray(0, 4).equals(STREAM_HEADER) && body.subarray(0, 40).includes('com.rabbitmq.jms.client.');

function inPlainForm(received: ReceivedMessage): ReceivedMessage {
  const { type, replyTo } = received;
  const kind = type === 'TextMessage' ? 'text' : type === 'BytesMessage' ? 'bytes' : undefined;
  return {
    ...received,
    kind: received.kind ?? kind,
    type: kind ? undefined : type,
    native: received.native ?? PLAIN_FORM,
    replyTo: replyTo && readerAt(replyTo),
    dialect: DIALECT.plain,
  };
}

/** In the plain form only the name of a reply-to is sent. The client's temporary queues are of its own form. */
function readerAt(replyTo: Destination): ReplyAddress {
  const isOwnQueue = replyTo.name.startsWith('jms-temp-queue-');
  return isOwnQueue ? { ...replyTo, type: 'temporary-queue', jmsClient: true } : { ...replyTo, jmsClient: 'amqp' };
}

function inOwnForm(received: ReceivedMessage, properties: Record<string, PropertyValue>): ReceivedMessage {
  const reader = new StreamReader(received.body);
  const className = reader.text();
  reader.text();
  const headers = readEntries(reader, () => {
    const kind = reader.byte();
    return kind === KIND.object ? reader.outline() : void readValue(reader, kind);
  });
  // The AMQP headers repeat the properties, but only the stream is sure to have the type of each number.
  for (const [name, value] of readEntries(reader, readValue)) {
    if (value instanceof TypedNumber && name in properties) properties[name] = value;
  }
  const { replyTo: address } = received;
  const isDirect = address && isDirectReplyAddress(address.name);
  const replyTo = isDirect
    ? { ...address, jmsClient: 'amqp' as const }
    : readDestination(headers.get(`${HEADER}reply.to`));
  return { ...received, ...readBody(className, reader.rest()), replyTo, dialect: DIALECT.own };
}

/** The body and options that carry `message` in one of the client's forms, given those that would carry it plainly. */
export function forJmsClient(
  form: true | 'amqp',
  destination: Destination,
  message: BrokerMessage,
  plain: Options.Publish,
): { body: Buffer; options: Options.Publish } {
  const { persistent, correlationId, priority = DEFAULT_PRIORITY, kind } = message;
  // In the plain form only this JMSType makes a TextMessage.
  const type = form === 'amqp' && (kind === 'text' || kind === 'map') ? 'TextMessage' : message.type;
  const now = Date.now();
  const headers = {
    ...(plain.headers as object),
    JMSDeliveryMode: persistent ? 'PERSISTENT' : 'NON_PERSISTENT',
    JMSMessageID: `ID:${plain.messageId}`,
    JMSTimestamp: { '!': 'long', value: now },
    JMSPriority: { '!': 'int', value: priority },
    JMSType: type,
  };
  if (form === 'amqp') {
    // Without the mark, a body that only looks like the client's own form is never read as that.
    const marked = isJavaStream(message.body) ? { ...headers, JMSDeliveryMode: undefined } : headers;
    return { body: message.body, options: { ...plain, headers: marked } };
  }

  const { properties } = message;
  const replyTo: ReplyAddress | undefined = message.replyTo;
  const { className, parts } = writeBody(message);
  const long = (value: number) => new TypedNumber('long', String(value));
  const fixed = entriesOf(HEADER, {
    id: headers.JMSMessageID,
    timestamp: long(now),
    expiration: long(plain.expiration ? now + Number(plain.expiration) : 0),
    'delivery.mode': persistent ? 2 : 1,
    'correlation.id': correlationId,
    priority,
    type,
  });
  const objects: [string, Buffer][] = [['destination', writeDestination(destination, false)]];
  if (replyTo) objects.push(['reply.to', writeDestination(replyTo, replyTo.jmsClient !== true)]);
  const own = entriesOf('', properties);
  const body = Buffer.concat([
    STREAM_HEADER,
    ...block([text(className), text(plain.messageId ?? ''), int(fixed.length + objects.length), ...fixed]),
    ...objects.flatMap(([name, object]) => [...block([text(HEADER + name), Buffer.of(KIND.object)]), object]),
    ...block([int(own.length), ...own]),
    ...parts,
  ]);
  // A topic's subscribers select by the AMQP headers.
  const selectable = { ...headers, JMSCorrelationID: correlationId };
  return { body, options: { ...plain, headers: selectable, contentType: NO_TYPE, contentEncoding: undefined } };
}

function entriesOf(prefix: string, values: Readonly<Record<string, PropertyValue | undefined>>): Buffer[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [Buffer.concat([text(prefix + name), writeValue(value)])],
  );
}
