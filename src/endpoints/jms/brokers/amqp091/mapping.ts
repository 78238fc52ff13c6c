// Converts between amqplib's messages and ours.
import type { Message as AmqpMessage, Options } from 'amqplib';
import { Fault } from '../../../../proxy/fault.js';
import { emptyRecord } from '../../../../proxy/message.js';
import type { BrokerMessage, ReceivedMessage, Destination, PropertyValue } from '../../connection.js';
import { propertyNameOf } from '../../../../config/messaging/property-names.js';
import { BROKER_RECORD } from '../../../../config/messaging/reserved-names.js';
import { readContentEncoding, withCharset } from '../content-encoding.js';
import { isDirectReplyAddress, replyDestinationOf } from './addresses.js';
import { AUTO_DECOMPRESS, labelledBodyOf, readCompression } from './compressed-bodies.js';
import { AmqpValue, fieldOf, type ExactHeaders } from './header-values.js';
import { asJmsMessage, forJmsClient, isFromJmsClient } from './jms-client/messages.js';
import type { JmsClientForm } from './reply-address.js';

export interface Content {
  readonly body: Buffer;
  readonly options: Options.Publish;
}

/** Below the 64 KiB at which amqplib throws, with room for its own framing. */
const MOST_HEADER_BYTES = 60_000;
const LONGEST_EXPIRATION = 2 ** 32 - 1;
/** How often a quorum queue has had a message back. */
const DELIVERY_COUNT = 'x-delivery-count';
/** From RabbitMQ 4.3, the returns that do not count towards the delivery limit are counted here too. */
const ACQUIRED_COUNT = 'x-acquired-count';
/** RabbitMQ has no groups, but carries a message's to its consumer, under the name that JMS gives it. */
const GROUP = 'JMSXGroupID';
const isBrokersCount = (name: string) => name === DELIVERY_COUNT || name === ACQUIRED_COUNT;

function shortString<Value extends string | undefined>(what: string, value: Value): Value {
  if (value === undefined || Buffer.byteLength(value) <= 255) return value;
  throw new Fault('headers-too-large', 'not-sent', `${what} is over RabbitMQ's 255 bytes`);
}

/** Throws a Fault for whatever would make amqplib throw halfway, or RabbitMQ close the channel. */
export function contentOf(
  destination: Destination,
  message: BrokerMessage,
  messageId: string,
  form: JmsClientForm,
): Content {
  // The JMS client decompresses nothing.
  const { body, label } = labelledBodyOf(message, !form);
  const options = publishOptionsOf(destination, message, messageId, label);
  return form ? forJmsClient(form, destination, message, options) : { body, options };
}

function publishOptionsOf(
  destination: Destination,
  message: BrokerMessage,
  messageId: string,
  contentEncoding: string | undefined,
): Options.Publish {
  const { properties, timeToLive, replyTo } = message;
  shortString('the destination', destination.name);
  shortString('the routing key', destination.routingKey);
  if (message.delay) throw new Fault('refused', 'not-sent', 'RabbitMQ cannot delay a message');
  const headers: Record<string, unknown> = { ...message.instructions };
  if (message.group !== undefined) headers[GROUP] = message.group;
  let bytes = Buffer.byteLength(message.group ?? '');
  for (const written in properties) {
    if (written === AUTO_DECOMPRESS && contentEncoding === undefined) continue;
    const given = properties[written] as PropertyValue;
    // RabbitMQ would take a table such as `x-death` for its own record of the new message.
    const value = given instanceof AmqpValue && BROKER_RECORD.test(written) ? String(given) : given;
    const name = safeName(written);
    bytes +=
      Buffer.byteLength(name) + (value instanceof AmqpValue ? value.size : Buffer.byteLength(String(value))) + 10;
    headers[name] = fieldOf(value);
  }
  if (bytes > MOST_HEADER_BYTES) {
    throw new Fault('headers-too-large', 'not-sent', `the headers are over RabbitMQ's ${MOST_HEADER_BYTES} bytes`);
  }
  // A topic may have no subscriber, and RabbitMQ returns a direct reply even when it has delivered it.
  const mandatory = destination.type !== 'topic' && !isDirectReplyAddress(destination.name);
  return {
    mandatory,
    messageId,
    headers,
    persistent: message.persistent,
    correlationId: shortString('the correlation id', message.correlationId),
    replyTo: shortString('the reply-to', replyTo?.routingKey ?? replyTo?.name),
    contentType: shortString('the content type', message.contentType),
    contentEncoding: shortString('the content encoding', contentEncoding),
    type: shortString('the type', message.type),
    priority: message.priority,
    expiration:
      timeToLive === undefined ? undefined : String(Math.min(LONGEST_EXPIRATION, Math.max(1, Math.ceil(timeToLive)))),
  };
}

/** Publishes a message as it came, less what RabbitMQ would act on: another user's id, copies, and its own count. */
export function copyOptionsOf({ properties }: AmqpMessage): Options.Publish {
  const kept = Object.entries(headersOf(properties)).filter(([name]) => !isBrokersCount(name));
  const headers = Object.fromEntries(kept.map(([name, value]) => [safeName(name), fieldOf(value)]));
  if (properties.userId !== undefined) headers.replywayUserId = properties.userId;
  return { ...properties, userId: undefined, headers, mandatory: true };
}

/** Escapes the header names that are acted on: CC and BCC route copies, and `!` marks a typed value to amqplib. */
const safeName = (name: string) =>
  /^(B?CC|__proto__|!)$/.test(name) ? escapeFirst(name) : shortString('a header name', name);

const escapeFirst = (name: string) => (name === '__proto__' ? '_x5F__proto__' : propertyNameOf(name));

const headersOf = ({ headers }: AmqpMessage['properties']) => (headers ?? {}) as ExactHeaders;

export function receivedFrom(message: AmqpMessage, ack: () => void): ReceivedMessage {
  const plain = asAmqpMessage(message, ack);
  return isFromJmsClient(plain) ? asJmsMessage(plain) : plain;
}

function asAmqpMessage({ content, fields, properties: fixed }: AmqpMessage, ack: () => void): ReceivedMessage {
  const text = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);
  const properties = emptyRecord<PropertyValue>();
  const headers = headersOf(fixed);
  for (const [name, value] of Object.entries(headers)) {
    if (value !== null && !isBrokersCount(name)) properties[name] = value;
  }
  const contentEncoding = text(fixed.contentEncoding);
  const compression = contentEncoding ? readCompression(content, contentEncoding, properties) : undefined;
  const charset = contentEncoding && readContentEncoding(contentEncoding).charset;
  const returns = Number(headers[DELIVERY_COUNT] ?? (headers[ACQUIRED_COUNT] && 0));
  const replyTo = text(fixed.replyTo);
  const expiration = text(fixed.expiration);
  return {
    body: content,
    kind: compression?.kind,
    native: compression?.native,
    readBody: compression?.readBody,
    contentType: withCharset(text(fixed.contentType), charset),
    properties,
    messageId: text(fixed.messageId),
    correlationId: text(fixed.correlationId),
    replyTo: replyTo === undefined ? undefined : replyDestinationOf(replyTo),
    persistent: fixed.deliveryMode === 2,
    priority: fixed.priority as number | undefined,
    type: text(fixed.type),
    group: properties[GROUP]?.toString(),
    // RabbitMQ does not say how long the message has waited, so this is the most that it can have left.
    timeToLive: Number(expiration) > 0 ? Number(expiration) : undefined,
    redelivered: fields.redelivered,
    deliveryCount: fields.redelivered && Number.isInteger(returns) ? returns + 1 : undefined,
    ack,
  };
}
