// Writes a message in AMQP 1.0, as a JMS client would.
import { isUtf8 } from 'node:buffer';
import rhea from 'rhea';
import { Fault } from '../../../../proxy/fault.js';
import { SERIALIZED_OBJECT } from '../../body-values.js';
import type { BrokerMessage, PropertyValue } from '../../connection.js';
import { harmlessName } from '../../../../config/messaging/property-names.js';
import { contentTypePropertyOf } from '../../message-mapping.js';
import { timeToLiveOf } from '../activemq.js';
import { addressOf, typeCodeOf } from './addresses.js';
import type { Flavour } from './flavours.js';
import { JMS_TYPE, NativeBody, SECTION } from './sections.js';
import { mapOf, typedIdOf, typedOf, types, type Typed } from './values.js';

/** Below the size at which Artemis refuses a durable message's headers, which is half of its journal buffer. */
const MOST_HEADER_BYTES = 100_000;
const CODE = { described: 0, null: 0x40, smallUlong: 0x53, binary: 0xb0, string: 0xb1, list: 0xd0, map: 0xd1 };

type Item = Typed | string | undefined;

/** Writes sections straight into one buffer. rhea's own encoder builds a tree first, at several times the cost. */
class SectionWriter extends types.Writer {
  begin(section: number): void {
    for (const byte of [CODE.described, CODE.smallUlong, section]) this.write_uint(byte, 1);
  }

  compound(section: number, code: number, items: readonly Item[]): void {
    this.begin(section);
    this.write_uint(code, 1);
    const sizeAt = this.position;
    this.write_uint(0, 4);
    this.write_uint(items.length, 4);
    for (const item of items) {
      if (item === undefined) this.write_uint(CODE.null, 1);
      else if (typeof item === 'string') this.#string(item);
      else this.write(item);
    }
    this.buffer.writeUInt32BE(this.position - sizeAt - 4, sizeAt);
  }

  /** `bytes` as they are, which for a string must be UTF-8. */
  sized(section: number, code: number, bytes: Buffer): void {
    this.begin(section);
    this.write_uint(code, 1);
    this.write_uint(bytes.length, 4);
    this.write_bytes(bytes);
  }

  #string(text: string): void {
    this.ensure(this.position + 5 + text.length * 3);
    const length = this.buffer.write(text, this.position + 5);
    this.write_uint(CODE.string, 1);
    this.write_uint(length, 4);
    this.position += length;
  }
}

/** A copy, such as a dead letter, has no `format`. Its content type may have come in the field that is not written. */
function propertiesOf(message: BrokerMessage): BrokerMessage['properties'] {
  const { properties, contentType, format, native } = message;
  if (format || native || contentType === undefined) return properties;
  return { ...properties, [contentTypePropertyOf(message) ?? 'contentType']: contentType };
}

export function encodeMessage(message: BrokerMessage, messageId: string, flavour: Flavour): Buffer {
  const { body, kind, replyTo, correlationId, priority, type, group, groupSequence, delay } = message;
  const properties = propertiesOf(message);
  const timeToLive = flavour === 'activemq' ? timeToLiveOf(message) : message.timeToLive;
  const entries: Item[] = [];
  let headerBytes = (correlationId?.length ?? 0) + (type?.length ?? 0) + (group?.length ?? 0);
  for (const name in properties) {
    const value = properties[name] as PropertyValue;
    headerBytes += name.length + String(value).length;
    entries.push(harmlessName(name), typeof value === 'string' ? value : typedOf(value));
  }
  if (headerBytes > MOST_HEADER_BYTES) {
    throw new Fault('headers-too-large', 'not-sent', `the headers are over ${MOST_HEADER_BYTES} characters`);
  }
  const native = message.native instanceof NativeBody ? message.native : undefined;
  // Java clients see an annotation as a property with an illegal name, on which a service that copies properties
  // throws. So one is sent only where the body or the address does not say the same.
  const annotations: Item[] = [];
  if (native) annotations.push(types.wrap_symbol('x-opt-jms-msg-type'), types.wrap_byte(native.jmsType));
  if (delay) annotations.push(types.wrap_symbol('x-opt-delivery-delay'), types.wrap_long(delay));
  if (replyTo?.type.endsWith('topic') && flavour !== 'activemq') {
    annotations.push(types.wrap_symbol('x-opt-jms-reply-to'), types.wrap_byte(typeCodeOf(replyTo)));
  }

  const writer = new SectionWriter(Buffer.allocUnsafe(512 + headerBytes * 2 + body.length));
  writer.compound(SECTION.header, CODE.list, [
    types.wrap_boolean(message.persistent),
    priority === undefined ? undefined : types.wrap_ubyte(priority),
    // Relative, and so right whatever the clocks say.
    timeToLive === undefined ? undefined : types.wrap_uint(Math.min(2 ** 31 - 1, Math.max(1, Math.ceil(timeToLive)))),
  ]);
  if (annotations.length > 0) writer.compound(SECTION['message-annotations'], CODE.map, annotations);
  const [userId, to, contentEncoding, expiryTime] = [] as Item[];
  writer.compound(SECTION.properties, CODE.list, [
    flavour === 'artemis' ? types.wrap_uuid(rhea.string_to_uuid(messageId)) : `ID:${messageId}`,
    userId,
    to,
    type,
    replyTo && addressOf(replyTo, flavour),
    correlationId === undefined ? undefined : typedIdOf(correlationId),
    // Brokers choose the JMS class of a data section by the content type, so a caller's own stays out of it.
    native?.jmsType === JMS_TYPE.object ? types.wrap_symbol(SERIALIZED_OBJECT) : undefined,
    contentEncoding,
    expiryTime,
    types.wrap_timestamp(Date.now()),
    group,
    groupSequence === undefined ? undefined : types.wrap_uint(groupSequence >>> 0),
  ]);
  writer.compound(SECTION['application-properties'], CODE.map, entries);
  if (native) {
    for (const section of native.sections) writer.write(section);
  } else if (kind === 'map') {
    writer.begin(SECTION['amqp-value']);
    writer.write(mapOf(body));
  } else if (kind === 'text' && isUtf8(body)) {
    writer.sized(SECTION['amqp-value'], CODE.string, body);
  } else {
    writer.sized(SECTION.data, CODE.binary, body);
  }
  return writer.toBuffer();
}
