import rhea from 'rhea';
import { Fault, reasonOf } from '../../../../proxy/fault.js';
import { emptyRecord } from '../../../../proxy/message.js';
import type { BrokerMessage, Delivery, Destination, PropertyValue } from '../../connection.js';
import {
  entriesOf,
  ExactReader,
  idOf,
  jsonOf,
  mapOf,
  propertyOf,
  typedIdOf,
  typedOf,
  types,
  type Typed,
} from './values.js';

/** ActiveMQ Classic puts a destination's type in its address; Artemis and others read it from the link. */
export type Flavour = 'activemq' | 'artemis' | 'other';

/** In the order of the codes in `x-opt-jms-reply-to`. */
const TYPES = ['queue', 'topic', 'temporary-queue', 'temporary-topic'] as const;
const SCHEMES = ['queue://', 'topic://', 'temp-queue://', 'temp-topic://'];
const JMS_TYPE = { object: 1, map: 2, bytes: 3, stream: 4, text: 5 };
const OCTET_STREAM = 'application/octet-stream';
const SERIALIZED_OBJECT = 'application/x-java-serialized-object';

/** Artemis refuses a durable message whose headers outgrow half of its journal buffer. */
const MOST_HEADER_BYTES = 100_000;
const COMMAND = /^(JMS|_*AMQ_|_AMQ|_HQ_|__proto__$)/;

const typeCodeOf = ({ type }: Destination) => (TYPES as readonly string[]).indexOf(type);

export function addressOf(destination: Destination, flavour: Flavour, allowsWildcards = false): string {
  const { name } = destination;
  if (typeCodeOf(destination) < 0 || (flavour === 'activemq' && (allowsWildcards ? /\?/ : /[,*>?]/).test(name))) {
    throw new Fault('bad-request', 'not-sent', `${JSON.stringify(name)} does not name one destination`);
  }
  return flavour === 'activemq' ? `${SCHEMES[typeCodeOf(destination)]}${name}` : name;
}

export function destinationOf(address: string, typeCode: unknown): Destination {
  const scheme = SCHEMES.findIndex((prefix) => address.startsWith(prefix));
  const type = TYPES[scheme] ?? TYPES[Number(typeCode)] ?? 'queue';
  return { type, name: address.slice(SCHEMES[scheme]?.length ?? 0) };
}

interface NativeBody {
  readonly sections: readonly Typed[];
  readonly jmsType: number;
}

/** A Map, Object or Stream body by the bytes that stand for it, so that a copy of the message is an exact one. */
const nativeBodies = new WeakMap<Buffer, NativeBody>();

export function encodeMessage(message: BrokerMessage, messageId: string, flavour: Flavour): Buffer {
  const { body, kind, properties, replyTo, correlationId, timeToLive } = message;
  const applicationProperties: Record<string, Typed> = {};
  let headerBytes = (correlationId?.length ?? 0) + (message.type?.length ?? 0) + (message.group?.length ?? 0);
  for (const name in properties) {
    const value = properties[name] as PropertyValue;
    headerBytes += name.length + String(value).length;
    applicationProperties[
      COMMAND.test(name) ? `_x${name.charCodeAt(0).toString(16).toUpperCase()}_${name.slice(1)}` : name
    ] = typedOf(value);
  }
  if (headerBytes > MOST_HEADER_BYTES) {
    throw new Fault('headers-too-large', 'not-sent', `the headers are over ${MOST_HEADER_BYTES} characters`);
  }
  const native = kind === 'text' ? undefined : nativeBodies.get(body);
  // Java clients see an annotation as a property with an illegal name, on which a service that copies properties
  // throws. So one is sent only where the body or the address does not say the same.
  let annotations: Record<string, Typed> | undefined;
  if (native) annotations = { 'x-opt-jms-msg-type': types.wrap_byte(native.jmsType) };
  if (replyTo?.type.endsWith('topic') && flavour !== 'activemq') {
    (annotations ??= {})['x-opt-jms-reply-to'] = types.wrap_byte(typeCodeOf(replyTo));
  }
  return rhea.message.encode({
    durable: message.persistent,
    priority: message.priority,
    // Relative, and so right whatever the clocks say.
    ttl: timeToLive === undefined ? undefined : Math.min(2 ** 31 - 1, Math.max(1, Math.ceil(timeToLive))),
    message_annotations: annotations,
    message_id: flavour === 'artemis' ? rhea.string_to_uuid(messageId) : `ID:${messageId}`,
    correlation_id: correlationId === undefined ? undefined : typedIdOf(correlationId),
    reply_to: replyTo && addressOf(replyTo, flavour),
    subject: message.type,
    group_id: message.group,
    creation_time: new Date(),
    // Brokers choose the JMS class of a data section by this field, so a caller's own content type stays out of it.
    content_type: native?.jmsType === JMS_TYPE.object ? SERIALIZED_OBJECT : undefined,
    application_properties: applicationProperties,
    body: native
      ? { collect_sections: (sections: Typed[]) => sections.push(...native.sections) }
      : kind === 'text'
        ? body.toString()
        : kind === 'map'
          ? mapOf(body)
          : (rhea.message.data_section(body) as unknown),
  });
}

const SECTIONS: Record<string, string> = {
  112: 'header',
  114: 'message-annotations',
  115: 'properties',
  116: 'application-properties',
  117: 'data',
  118: 'amqp-sequence',
  119: 'amqp-value',
};

const sectionName = ({ descriptor }: Typed) =>
  typeof descriptor?.value === 'string' ? descriptor.value.split(':')[1] : SECTIONS[Number(descriptor?.value)];

/** Never throws: a message that cannot be decoded is delivered as unreadable, with its bytes. */
export function decodeMessage(bytes: Buffer, ack: () => void): Delivery {
  try {
    return decodeSections(bytes, ack);
  } catch (error) {
    const unreadable = `it is not a well-formed AMQP message: ${reasonOf(error)}`;
    return { body: bytes, kind: 'bytes', properties: {}, persistent: true, redelivered: false, unreadable, ack };
  }
}

function decodeSections(bytes: Buffer, ack: () => void): Delivery {
  let header: Typed[] = [];
  let fixed: Typed[] = [];
  let annotations = new Map<string, Typed>();
  const properties = emptyRecord<PropertyValue>();
  const bodySections: Typed[] = [];
  for (const reader = new ExactReader(bytes); reader.remaining() > 0;) {
    const section = reader.read();
    const name = sectionName(section);
    if (name === 'header') header = section.value as Typed[];
    else if (name === 'properties') fixed = section.value as Typed[];
    else if (name === 'message-annotations') annotations = new Map(entriesOf(section));
    else if (name === 'application-properties') {
      for (const [key, typed] of entriesOf(section)) {
        const value = propertyOf(typed);
        if (value !== undefined) properties[key] = value;
      }
    } else if (name === 'data' || name === 'amqp-sequence' || name === 'amqp-value') bodySections.push(section);
  }
  const text = (field: Typed | undefined) =>
    typeof field?.value === 'string' && field.value ? field.value : undefined;
  const number = (field: Typed | undefined) => (typeof field?.value === 'number' ? field.value : undefined);
  const [durable, priority, ttl, , deliveryCount] = header;
  const [messageId, , , subject, replyTo, correlationId, contentType, , , , group] = fixed;
  const { body, kind, unreadable } = bodyOf(
    bodySections,
    number(annotations.get('x-opt-jms-msg-type')),
    text(contentType),
  );
  const replyAddress = text(replyTo);
  return {
    body,
    kind,
    unreadable,
    // Brokers give every BytesMessage this type, whatever its sender's property says.
    contentType: text(contentType) === OCTET_STREAM ? undefined : text(contentType),
    properties,
    messageId: idOf(messageId),
    correlationId: idOf(correlationId),
    replyTo:
      replyAddress === undefined
        ? undefined
        : destinationOf(replyAddress, number(annotations.get('x-opt-jms-reply-to'))),
    persistent: Boolean(durable?.value),
    priority: number(priority),
    type: text(subject),
    group: text(group),
    timeToLive: number(ttl) || undefined,
    redelivered: Boolean(number(deliveryCount)),
    ack,
  };
}

type Body = Pick<Delivery, 'body' | 'kind' | 'unreadable'>;

function bodyOf(sections: readonly Typed[], jmsType: number | undefined, contentType: string | undefined): Body {
  const [first] = sections;
  const native = (body: Buffer, nativeType: number) => (
    nativeBodies.set(body, { sections, jmsType: nativeType }),
    body
  );
  const unreadable = (name: 'object' | 'stream', what: string): Body => ({
    body: native(Buffer.alloc(0), JMS_TYPE[name]),
    kind: 'bytes',
    unreadable: `it is ${what}, which only a Java client can read`,
  });
  if (jmsType === JMS_TYPE.object || contentType === SERIALIZED_OBJECT) return unreadable('object', 'an ObjectMessage');
  if (!first || first.value === null)
    return { body: Buffer.alloc(0), kind: jmsType === JMS_TYPE.bytes ? 'bytes' : 'text' };
  if (types.is_map(first)) return { body: native(Buffer.from(jsonOf(first)), JMS_TYPE.map), kind: 'map' };
  if (Array.isArray(first.value)) return unreadable('stream', 'a StreamMessage');
  if (!first.type.name.startsWith('Vbin')) return { body: Buffer.from(String(propertyOf(first))), kind: 'text' };
  const body =
    sections.length === 1 ? (first.value as Buffer) : Buffer.concat(sections.map(({ value }) => value as Buffer));
  if (jmsType === JMS_TYPE.text) return { body, kind: 'text' };
  const isBytes = jmsType === JMS_TYPE.bytes || (contentType ?? OCTET_STREAM) === OCTET_STREAM;
  return { body, kind: isBytes ? 'bytes' : undefined };
}
