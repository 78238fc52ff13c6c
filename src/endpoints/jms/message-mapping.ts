// Converts between a broker's message and a Message: headers to properties, and bodies to text or bytes.
import { isUtf8 } from 'node:buffer';
import type { MessageFormat } from '../../config/schema/jms-endpoints.js';
import { isTemplate } from '../../config/target-templates.js';
import { isCredential } from '../../proxy/end-to-end.js';
import { Fault } from '../../proxy/fault.js';
import {
  ConfiguredValue,
  emptyRecord,
  isSeveral,
  withHeaders,
  type HeaderValue,
  type Message,
  type Payload,
} from '../../proxy/message.js';
import { memoize } from '../../proxy/memoize.js';
import { NOTE_NAMES, notesAsHeaders, notesIn } from '../../proxy/stored-notes.js';
import { asDeclared, asText } from '../../formats/text.js';
import { opened, type BrokerMessage, type ReceivedMessage, type Draft, type PropertyValue } from './connection.js';
import { INSTRUCTIONS } from '../../config/messaging/instructions.js';
import { headerNameOf, propertyNameOf } from '../../config/messaging/property-names.js';
import { BROKER_PROPERTY, BROKER_RECORD } from '../../config/messaging/reserved-names.js';
import { fromSoapJms, SOAP_JMS_CONTENT_TYPE, usesSoapJms } from './soap-jms.js';

const CONTENT_TYPE_PROPERTY = /^(content(-|_|_HYPHEN_|_\$_)?type|SOAPJMS_contentType)$/i;
const PARAMETER_PREFIX = 'httpParam_';

/** The bridge's own properties. They describe one hop, so they are read or dropped, and never become headers. */
const OWN_PROPERTY = /^(http(Method|Path|SubPath|Query|Status|Param_.*)|replyway[A-Z].*|ERROR_QUEUE)$/s;

interface ReadOptions {
  readonly contentTypeProperty?: string;
  readonly maxBody: number;
  /** The content type of a message that names none. */
  defaultContentType(received: ReceivedMessage): string | undefined;
}

/** The property that holds a message's content type, if one does. */
export function contentTypePropertyOf({ properties }: BrokerMessage, configured?: string): string | undefined {
  if (configured !== undefined && properties[configured] !== undefined) return configured;
  // A replier that copies our properties and sets its own Content-Type means its own.
  let found: string | undefined;
  for (const name in properties) {
    const isOursSoFar = found === 'contentType' || (found === SOAP_JMS_CONTENT_TYPE && name !== 'contentType');
    if (roleOf(name).isContentType && (found === undefined || isOursSoFar)) found = name;
  }
  return found;
}

/** Throws a Fault for a message that cannot be passed on as it was sent. */
export function readMessage(unopened: ReceivedMessage, options: ReadOptions): Message {
  if (unopened.unreadable) throw new Fault('unreadable', 'not-sent', unopened.unreadable);
  const received = opened(unopened, options.maxBody);
  const { body, properties } = received;
  if (body.length > options.maxBody) {
    throw new Fault('too-large', 'not-sent', `the body has ${body.length} bytes, and the limit is ${options.maxBody}`);
  }
  const typeProperty = contentTypePropertyOf(received, options.contentTypeProperty);
  const headers = emptyRecord<HeaderValue>();
  let spellings: Map<string, string> | undefined;
  let noted: Record<string, HeaderValue> | undefined;
  for (const property in properties) {
    const { header, note, isRespelt } = roleOf(property);
    if (note !== undefined) (noted ??= {})[note] = properties[property] as PropertyValue;
    if (header === undefined || property === typeProperty) continue;
    headers[header] = properties[property] as PropertyValue;
    if (isRespelt) (spellings ??= new Map()).set(header, property);
  }
  const declared = received.contentType ?? (typeProperty && String(properties[typeProperty]));
  const { messageId, correlationId, persistent, priority, type, group, groupSequence, timeToLive, deliveryCount } =
    received;
  const status = readStatus(properties.httpStatus);
  const notes = noted && notesIn(noted);
  const contentType = declared || options.defaultContentType(received);
  const payload = readPayload(received, contentType, keepsBytes({ status, notes }));
  const message: Message = {
    body: payload.body,
    kind: payload.kind,
    contentType: payload.contentType,
    headers,
    status,
    notes,
    http: readHttpDetails(properties),
    jms: {
      messageId,
      correlationId,
      persistent,
      priority,
      type,
      group,
      groupSequence,
      timeToLive,
      deliveryCount,
      received: { body: payload.body, isMap: received.kind === 'map', native: received.native },
      spellings,
    },
  };
  return usesSoapJms(received) ? fromSoapJms(message) : message;
}

/** Headers in which a reply may rightly say the same as its request, and which are therefore never echoes. */
const MEANT_BOTH_WAYS = /^(x-correlation-id|cache-control|pragma|content-language)$/i;

/**
 * A reply without the headers that it only copied from its request, as Camel and other repliers do. They may have been
 * added by a gateway or by the configuration, and are not for the caller.
 */
export function withoutEchoes(reply: Message, wasSent: (name: string, value: string) => boolean): Message {
  let echoes: Record<string, undefined> | undefined;
  const meant = reply.notes?.repeatedHeaders;
  for (const name in reply.headers) {
    const isEcho = wasSent(name, String(reply.headers[name]));
    if (isEcho && !MEANT_BOTH_WAYS.test(name) && !meant?.includes(name)) (echoes ??= emptyRecord())[name] = undefined;
  }
  return echoes ? { ...reply, headers: withHeaders(reply.headers, echoes) } : reply;
}

/** A range may begin or end inside a character, and the whole download must agree with its ranges. */
const keepsBytes = ({ status, notes }: Pick<Message, 'status' | 'notes'>) =>
  status === 206 || notes?.keepsBytes === true;

function readPayload({ body, kind }: ReceivedMessage, contentType: string | undefined, isKept: boolean): Payload {
  if (kind === 'map') return { body, kind: 'text', contentType: 'application/json' };
  if (kind === 'bytes' || (!kind && isKept)) return { body, kind: 'bytes', contentType };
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
    if (!name.startsWith('http') || name === 'httpStatus' || !roleOf(name).isOwn) continue;
    hasAny = true;
    if (name.startsWith(PARAMETER_PREFIX)) params[name.slice(PARAMETER_PREFIX.length)] = String(properties[name]);
  }
  if (!hasAny) return undefined;
  const { httpMethod = 'POST', httpPath = '', httpSubPath = '', httpQuery = '' } = properties;
  const method = String(httpMethod).toUpperCase();
  return { method, path: String(httpPath), subPath: String(httpSubPath), query: String(httpQuery), params };
}

/** The parts of a broker message that come from `message` and `format`. Throws a Fault for text it cannot decode. */
export function writeMessage(message: Message, format: MessageFormat, defaultTypeProperty = 'contentType'): Draft {
  const { http, jms, status, notes } = message;
  const headers = notes ? withHeaders(message.headers, notesAsHeaders(notes)) : message.headers;
  const properties = emptyRecord<PropertyValue>();
  let configured: [name: string, text: string][] | undefined;
  for (const name in headers) {
    const value = headers[name] as HeaderValue;
    if (value instanceof ConfiguredValue) {
      (configured ??= []).push([name, String(value)]);
      continue;
    }
    const property = propertyNames[format.headerNames](name);
    if (property === null) continue;
    properties[jms?.spellings?.get(name) ?? property] = isSeveral(value) ? value.join(', ') : value;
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
    const written = format.properties[name];
    // A property that is a template has been filled in on the message.
    const value = isTemplate(written) ? (headers[name] as PropertyValue | undefined) : written;
    if (value !== undefined) properties[name] = value;
  }
  const received = jms?.received?.body === body ? jms.received : undefined;
  const isAsReceived = format.body === 'auto' || (format.body === 'map' && received?.isMap);
  const draft: Draft = {
    body,
    kind: format.body === 'map' || (isAsReceived && received?.isMap) ? 'map' : kind,
    native: isAsReceived ? received?.native : undefined,
    contentType,
    properties,
    correlationId: undefined,
    replyTo: undefined,
    persistent: false,
    priority: jms?.priority,
    type: jms?.type,
    group: undefined,
    groupSequence: undefined,
    timeToLive: undefined,
    delay: jms?.delay,
    instructions: undefined,
    dialect: undefined,
    format,
  };
  // A template with no value gives empty text, which sets nothing.
  if (configured) for (const [name, text] of configured) if (text) INSTRUCTIONS.get(name)?.apply(draft, text, name);
  draft.priority = format.priority ?? draft.priority;
  draft.type = format.type ?? draft.type;
  return draft;
}

function writePayload(message: Message, body: MessageFormat['body']): Payload {
  if (body === 'bytes') return { body: message.body, kind: 'bytes', contentType: message.contentType };
  if (body !== 'auto') return asText(message);
  // A BytesMessage stays one from queue to queue, whatever it holds.
  if (message.jms || keepsBytes(message)) return message;
  try {
    return asDeclared(message);
  } catch (error) {
    // A caller can correct its request. A backend has already acted, so its mislabelled answer goes on as bytes.
    if (message.status === undefined) throw error;
    return message;
  }
}

/** Null for a header that does not go onto a queue. */
const propertyNameIn = (style: MessageFormat['headerNames']) =>
  memoize((header) => (isCredential(header.toLowerCase()) ? null : propertyNameOf(header, style)));

const propertyNames = { encoded: propertyNameIn('encoded'), verbatim: propertyNameIn('verbatim') };

/** What a property is read as. `isRespelt` says that its header would be written back under another name. */
const roleOf = memoize((property) => {
  const isContentType = CONTENT_TYPE_PROPERTY.test(property);
  const isOwn = OWN_PROPERTY.test(property) || BROKER_RECORD.test(property) || BROKER_PROPERTY.test(property);
  const name = isContentType || isOwn ? undefined : headerNameOf(property);
  const isNote = name !== undefined && NOTE_NAMES.has(name.toLowerCase());
  return {
    isContentType,
    isOwn,
    header: isNote ? undefined : name,
    note: isNote ? name : undefined,
    isRespelt: name !== undefined && propertyNames.encoded(name) !== property,
  };
});
