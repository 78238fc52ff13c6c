// Converts between a broker's message and a Kafka record.
import { propertyNameOf } from '../../../../config/messaging/property-names.js';
import { emptyRecord } from '../../../../proxy/message.js';
import type { BrokerMessage, Destination, PropertyValue, ReceivedMessage } from '../../connection.js';
import { GUESSED_TEXT } from '../../default-content-type.js';
import type { Convention } from './conventions.js';
import { fieldOf, fieldsOf, headerNameFor, propertyNameFor, propertyOf, textOf } from './fields.js';
import { originalOf } from './letters/records.js';
import type { Field, Header, KafkaRecord, StoredRecord } from './records/record.js';

/** The headers for what a record has no field for. */
const EXPIRES = 'replywayExpires';
const TYPE = 'replywayType';
/** Marks a request whose caller does not wait through an outage of the service. */
const TRANSIENT = 'replywayTransient';

/** Stands for a null value, so that a tombstone can cross HTTP and other brokers. It is never written to a record. */
const TOMBSTONE = propertyNameOf('Kafka-Tombstone');
const IS_TOMBSTONE = /^kafka-tombstone$/i;

const CONTENT_TYPE = 'contentType';
const IS_CONTENT_TYPE = /^content[-_]?type$/i;
const NOTHING = Buffer.alloc(0);

/** The header in which a record named its content type, if any, so that a copy of it does the same. */
class ContentTypeHeader {
  constructor(readonly name?: string) {}
}

const NO_CONTENT_TYPE = new ContentTypeHeader();

/** Undefined for a property that is not written. */
function headerFor(property: string, value: PropertyValue, native: object | undefined): string | undefined {
  if (property !== CONTENT_TYPE || !(native instanceof ContentTypeHeader)) return headerNameFor(property);
  return native.name ?? (value === GUESSED_TEXT ? undefined : CONTENT_TYPE);
}

export const messageIdOf = (topic: string, partition: number, offset: number): string =>
  `${topic}:${partition}:${offset}`;

/** Whether only the adapter may write this header. A caller who could would choose where a service sends its reply. */
const isReserved = (name: string, { correlationId, replyTo, replyPartition }: Convention) =>
  name === correlationId || name === replyTo || name === replyPartition || name === EXPIRES || name === TYPE;

export function toRecord(message: BrokerMessage, convention: Convention): KafkaRecord {
  const { body, properties, correlationId, replyTo, timeToLive, type, native } = message;
  const headers: Header[] = [];
  let isTombstone = false;
  for (const property in properties) {
    const value = properties[property] as PropertyValue;
    const name = headerFor(property, value, native);
    if (name === undefined) continue;
    if (IS_TOMBSTONE.test(name)) isTombstone = body.length === 0 && String(value) === 'true';
    else if (!isReserved(name, convention)) for (const field of fieldsOf(value)) headers.push([name, field]);
  }
  if (correlationId !== undefined) headers.push([convention.correlationId, fieldOf(correlationId)]);
  if (replyTo) headers.push(...replyHeadersOf(replyTo, convention));
  if (replyTo && !message.persistent) headers.push([TRANSIENT, 'true']);
  if (timeToLive !== undefined) headers.push([EXPIRES, String(Math.ceil(Date.now() + timeToLive))]);
  if (type !== undefined) headers.push([TYPE, type]);
  // Only a reply is given a dialect.
  const isReply = message.dialect !== undefined;
  if (isReply && convention.isLast && !hasMoreReplies(message)) headers.push([convention.isLast, Buffer.alloc(1)]);
  const key = fieldOf(message.group);
  if (isReply && convention.error && Number(properties.httpStatus) >= 400) {
    headers.push([convention.error, body.length > 0 ? body : String(properties.httpStatus)]);
    return { key, value: null, headers };
  }
  return { key, value: isTombstone ? null : body, headers };
}

function replyHeadersOf({ name, partition }: Destination, { replyTo, replyPartition }: Convention): Header[] {
  if (partition === undefined || replyPartition === undefined) return [[replyTo, name]];
  const number = Buffer.alloc(4);
  number.writeInt32BE(partition);
  return [
    [replyTo, name],
    [replyPartition, number],
  ];
}

const hasMoreReplies = ({ properties }: BrokerMessage) =>
  Number(properties.replywayReplyNumber) < Number(properties.replywayReplyCount);

export const onlyEndsReplies = ({ headers }: KafkaRecord, { isOnlyEnd }: Convention): boolean =>
  isOnlyEnd !== undefined && headers.some(([name]) => name === isOnlyEnd);

/** NestJS writes a partition in decimal digits, and the others as four bytes. */
function partitionIn(field: Field): number | undefined {
  if (typeof field === 'string' && /^\d{1,9}$/.test(field)) return Number(field);
  const bytes = Buffer.from(field ?? '');
  return bytes.length === 4 && bytes.readInt32BE() >= 0 ? bytes.readInt32BE() : undefined;
}

export interface Place {
  readonly source: Destination;
  readonly partition: number;
}

/** What the subscription that delivers a record does about it. */
export type Settling = Pick<ReceivedMessage, 'ack' | 'isRecalled' | 'release' | 'attemptNotes'>;

/** Acknowledging a record does not remove it, so it is left to Kafka as it is. */
const leaveToBroker = () => undefined;

export function fromRecord(
  stored: StoredRecord,
  { source, partition }: Place,
  convention: Convention,
  settling: Settling,
): ReceivedMessage {
  const record = originalOf(stored);
  const properties = emptyRecord<PropertyValue>();
  let body = record.value ?? NOTHING;
  let correlationId, replyTopic, replyPartition, type, error;
  let native = NO_CONTENT_TYPE;
  let expiresAt = NaN;
  let persistent = true;
  for (const [name, field] of record.headers) {
    if (name === convention.correlationId) correlationId = textOf(field);
    else if (name === convention.replyTo) replyTopic = textOf(field);
    else if (name === convention.replyPartition) replyPartition = partitionIn(field);
    else if (name === convention.error) error = field;
    else if (name === EXPIRES) expiresAt = Number(field || NaN);
    else if (name === TYPE) type = textOf(field);
    else if (name === TRANSIENT) persistent = false;
    else if (name !== convention.isLast && !IS_TOMBSTONE.test(name)) {
      if (IS_CONTENT_TYPE.test(name)) native = new ContentTypeHeader(name);
      const property = propertyNameFor(name);
      properties[property] = propertyOf(field, properties[property]);
    }
  }
  if (error) {
    if (body.length === 0) body = Buffer.from(error);
    properties.httpStatus ??= 500;
  } else if (record.value === null) properties[TOMBSTONE] = 'true';
  const messageId = messageIdOf(source.name, partition, record.offset);
  return {
    body,
    native,
    mayBeText: true,
    properties,
    correlationId,
    replyTo: replyTopic ? { type: 'queue', name: replyTopic, partition: replyPartition } : undefined,
    persistent,
    type,
    group: textOf(record.key),
    timeToLive: Number.isFinite(expiresAt) ? expiresAt - Date.now() : undefined,
    messageId,
    source,
    redelivered: settling.attemptNotes !== undefined,
    attemptNotes: settling.attemptNotes,
    sentAt: record.timestamp,
    unreadable: record.flaw && `the record ${record.flaw}; Kafka keeps it as ${messageId}`,
    ack: settling.ack,
    leaveToBroker,
    isRecalled: settling.isRecalled,
    release: settling.release,
  };
}
