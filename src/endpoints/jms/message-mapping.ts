import { isUtf8 } from 'node:buffer';
import type { MessageFormat } from '../../config/schema/jms-endpoints.js';
import { isCredential } from '../../proxy/end-to-end.js';
import { Fault } from '../../proxy/fault.js';
import { emptyRecord, TypedNumber, type HeaderValue, type Message, type Payload } from '../../proxy/message.js';
import { asDeclared, asText } from '../../proxy/text.js';
import type { BrokerMessage, Delivery, PropertyValue } from './connection.js';
import { headerNameOf, propertyNameOf } from './property-names.js';

const CONTENT_TYPE_PROPERTY = /^content(-|_|_HYPHEN_)?type$/i;
const PARAMETER_PREFIX = 'httpParam_';

/** Describe one hop, so they are read into the Message or dropped, and never passed on as headers. */
const OWN_PROPERTY =
  /^(http(Method|Path|SubPath|Query|Status|Param_.*)|replyway[A-Z].*|ERROR_QUEUE|(JMS|_*AMQ_|_AMQ).*|x-(\w+-)?death.*|x-delivery-count)$/s;

export interface ReadOptions {
  readonly contentTypeProperty?: string;
  readonly maxBody: number;
  /** The content type of a message that names none. */
  defaultContentType(delivery: Delivery): string | undefined;
}

/** The property that holds a message's content type, if one does. */
export function contentTypePropertyOf({ properties }: BrokerMessage, configured?: string): string | undefined {
  if (configured !== undefined && properties[configured] !== undefined) return configured;
  // A replier that copies our properties and sets its own Content-Type means its own.
  let found: string | undefined;
  for (const name in properties) {
    if (CONTENT_TYPE_PROPERTY.test(name) && (found === undefined || found === 'contentType')) found = name;
  }
  return found;
}

/** Throws a Fault for a message that cannot be passed on as it was sent. */
export function readMessage(delivery: Delivery, options: ReadOptions): Message {
  const { body, properties } = delivery;
  if (delivery.unreadable) throw new Fault('unreadable', 'not-sent', delivery.unreadable);
  if (body.length > options.maxBody) {
    throw new Fault('too-large', 'not-sent', `the body has ${body.length} bytes, and the limit is ${options.maxBody}`);
  }
  const typeProperty = contentTypePropertyOf(delivery, options.contentTypeProperty);
  const headers = emptyRecord<HeaderValue>();
  let spellings: Map<string, string> | undefined;
  for (const property in properties) {
    if (property === typeProperty || OWN_PROPERTY.test(property) || CONTENT_TYPE_PROPERTY.test(property)) continue;
    const name = headerNameOf(property);
    headers[name] = properties[property] as PropertyValue;
    if (cachedPropertyName(name, 'encoded') !== property) (spellings ??= new Map()).set(name, property);
  }
  const declared = delivery.contentType ?? (typeProperty && String(properties[typeProperty]));
  const { messageId, correlationId, persistent, priority, type, group, timeToLive } = delivery;
  const mapBody = delivery.kind === 'map' ? body : undefined;
  const payload = readPayload(delivery, declared || options.defaultContentType(delivery));
  return {
    body: payload.body,
    kind: payload.kind,
    contentType: payload.contentType,
    headers,
    status: readStatus(properties.httpStatus),
    http: readHttpDetails(properties),
    jms: { messageId, correlationId, persistent, priority, type, group, timeToLive, mapBody, spellings },
  };
}

function readPayload({ body, kind }: Delivery, contentType: string | undefined): Payload {
  if (kind === 'map') return { body, kind: 'text', contentType: 'application/json' };
  if (kind === 'bytes') return { body, kind, contentType };
  if (kind === undefined) return asDeclared({ body, kind: 'bytes', contentType });
  if (!isUtf8(body)) throw new Fault('unreadable', 'not-sent', 'the message is marked as text, but is not valid UTF-8');
  return asText({ body, kind, contentType });
}

function readStatus(value: PropertyValue | undefined): number | undefined {
  if (value === undefined) return undefined;
  const status = Number(String(value));
  if (Number.isInteger(status) && status >= 200 && status <= 599) return status;
  throw new Fault('unreadable', 'not-sent', 'its httpStatus is not a number from 200 to 599');
}

function readHttpDetails(properties: BrokerMessage['properties']): Message['http'] {
  const params = emptyRecord<string>();
  let hasAny = false;
  for (const name in properties) {
    if (!name.startsWith('http') || name === 'httpStatus' || !OWN_PROPERTY.test(name)) continue;
    hasAny = true;
    if (name.startsWith(PARAMETER_PREFIX)) params[name.slice(PARAMETER_PREFIX.length)] = String(properties[name]);
  }
  if (!hasAny) return undefined;
  const { httpMethod = 'POST', httpPath = '', httpSubPath = '', httpQuery = '' } = properties;
  const method = String(httpMethod).toUpperCase();
  return { method, path: String(httpPath), subPath: String(httpSubPath), query: String(httpQuery), params };
}

/** A message that its sender can still complete. */
export type Draft = { -readonly [Key in keyof BrokerMessage]: BrokerMessage[Key] } & {
  properties: Record<string, PropertyValue>;
};

/** The parts of a broker message that come from `message` and `format`. Throws a Fault for text it cannot decode. */
export function writeMessage(message: Message, format: MessageFormat, defaultTypeProperty = 'contentType'): Draft {
  const { headers, http, jms, status } = message;
  const properties = emptyRecord<PropertyValue>();
  for (const name in headers) {
    const value = headers[name] as HeaderValue;
    const property = cachedPropertyName(name, format.headerNames);
    if (property === undefined) continue;
    properties[jms?.spellings?.get(name) ?? property] =
      typeof value !== 'object' || value instanceof TypedNumber ? value : value.join(', ');
  }
  if (http) {
    properties.httpMethod = http.method;
    if (http.path) properties.httpPath = http.path;
    if (http.subPath) properties.httpSubPath = http.subPath;
    if (http.query) properties.httpQuery = http.query;
    for (const name in http.params) properties[PARAMETER_PREFIX + name] = http.params[name] as string;
  }
  if (status !== undefined) properties.httpStatus = status;
  const { body, kind, contentType } = writePayload(message, format.body);
  if (contentType) properties[format.contentTypeProperty ?? defaultTypeProperty] = contentType;
  for (const name in format.properties) {
    for (const other in properties) {
      if (headerNameOf(other).toLowerCase() === name.toLowerCase()) Reflect.deleteProperty(properties, other);
    }
    properties[name] = format.properties[name] as PropertyValue;
  }
  return {
    body,
    kind: format.body === 'map' || (format.body === 'auto' && jms?.mapBody === body) ? 'map' : kind,
    contentType,
    properties,
    correlationId: undefined,
    replyTo: undefined,
    persistent: false,
    priority: format.priority ?? jms?.priority,
    type: format.type ?? jms?.type,
    group: undefined,
    timeToLive: undefined,
  };
}

function writePayload(message: Message, body: MessageFormat['body']): Payload {
  if (body === 'bytes') return { body: message.body, kind: 'bytes', contentType: message.contentType };
  if (body !== 'auto') return asText(message);
  // A BytesMessage stays one from queue to queue, whatever it holds.
  if (message.jms) return message;
  try {
    return asDeclared(message);
  } catch (error) {
    // A caller can correct its request. A backend has already acted, so its mislabelled answer goes on as bytes.
    if (message.status === undefined) throw error;
    return message;
  }
}

// Callers repeat a few header names, and each costs several patterns to judge.
const propertyNames = {
  encoded: new Map<string, string | undefined>(),
  verbatim: new Map<string, string | undefined>(),
};

/** Undefined for a header that does not go onto a queue. */
function cachedPropertyName(header: string, style: MessageFormat['headerNames']): string | undefined {
  const known = propertyNames[style];
  if (known.has(header)) return known.get(header);
  const lowerCase = header.toLowerCase();
  const property = isCredential(lowerCase) ? undefined : propertyNameOf(header, style);
  if (known.size >= 1024) known.clear();
  known.set(header, property);
  return property;
}
