// W3C SOAP over JMS 1.0, in which properties say what HTTP's headers would.
import { CONTENT_ENCODING } from '../../config/messaging/property-names.js';
import { Fault } from '../../proxy/fault.js';
import { withHeaders, type Headers, type Message } from '../../proxy/message.js';
import { isRelated, rootOf } from '../../formats/mime-parts.js';
import { envelopeVersion, isSoapFault, soapActionOf, soapVersionOf, withSoapAction } from '../../formats/soap.js';
import type { BrokerMessage, Destination, Draft, PropertyValue } from './connection.js';

export const SOAP_JMS_CONTENT_TYPE = 'SOAPJMS_contentType';
const VERSION = '1.0';
const NAMESPACE = 'http://www.w3.org/2010/soapjms/';

export const usesSoapJms = ({ properties }: BrokerMessage): boolean =>
  properties.SOAPJMS_bindingVersion !== undefined || properties.SOAPJMS_contentType !== undefined;

/** A request or a reply that came with the binding, with its status and compression where any message has them. */
export function fromSoapJms(message: Message): Message {
  const { SOAPJMS_isFault: isFault, SOAPJMS_contentEncoding: encoding, SOAPJMS_bindingVersion } = message.headers;
  const isCompressed = encoding !== undefined && String(encoding) !== 'identity';
  const headers = withHeaders(message.headers, {
    SOAPJMS_bindingVersion: SOAPJMS_bindingVersion ?? VERSION,
    SOAPJMS_isFault: undefined,
    SOAPJMS_contentEncoding: undefined,
    ...(isCompressed && { 'Content-Encoding': encoding }),
  });
  return { ...message, headers, status: message.status ?? (/^(true|1)$/.test(String(isFault)) ? 500 : undefined) };
}

/** A request with its action where its SOAP version has it over HTTP. Throws a Fault for one that breaks the binding. */
export function withItsAction(request: Message): Message {
  const refusal = (code: string, why: string) =>
    new Fault('bad-request', 'not-sent', `${why} (${code})`).with({ soapCode: `{${NAMESPACE}}${code}` });
  if (String(request.headers.SOAPJMS_bindingVersion) !== VERSION) {
    throw refusal('unrecognizedBindingVersion', `SOAPJMS_bindingVersion is not ${VERSION}`);
  }
  // CXF writes it with the quotes and backslashes of the header that it took it from.
  const given = request.headers.SOAPJMS_soapAction?.toString().replace(/["\\\p{Cc}]/gu, '');
  const inType = soapActionOf({ contentType: request.contentType, headers: {} });
  if (given && inType && given !== inType) {
    throw refusal('mismatchedSoapAction', 'SOAPJMS_soapAction is not the action in SOAPJMS_contentType');
  }
  const isSoap12 = soapVersionOf(request) === '1.2';
  const action = given ?? soapActionOf(request) ?? '';
  const headers = { SOAPJMS_soapAction: undefined, SOAPAction: isSoap12 ? undefined : `"${action}"` };
  const contentType = isSoap12 && !inType ? withSoapAction(request.contentType ?? '', action) : request.contentType;
  return { ...request, contentType, headers: withHeaders(request.headers, headers) };
}

export const holdsEnvelope = (message: Message): boolean => envelopeVersion(rootOf(message).body) !== undefined;

/** Whether a message came from a queue with the binding, and is still SOAP. */
export function keepsSoapJms(message: Message): boolean {
  const received = message.headers.SOAPJMS_bindingVersion === undefined ? undefined : message.jms?.received;
  return received !== undefined && (received.body === message.body || holdsEnvelope(message));
}

/** The binding's address of a destination, as RFC 6167 writes it. */
export function requestUriOf({ type, name, routingKey }: Destination): string {
  return `jms:${type === 'topic' ? 'topic' : 'queue'}:${encodeURIComponent(routingKey || name)}`;
}

/** Gives a request the binding's properties. Those in `fixed` are the configuration's, and stay. */
export function bindRequest(
  draft: Draft,
  request: Message,
  address: Record<string, string | undefined>,
  fixed: Headers,
): void {
  bind(draft, { ...address, SOAPJMS_soapAction: soapActionOf(request) || undefined }, fixed);
}

/** The same for the reply to `request`. */
export function bindReply(draft: Draft, request: BrokerMessage, fixed: Headers): void {
  const { body, contentType } = draft;
  const own = {
    SOAPJMS_requestURI: request.properties.SOAPJMS_requestURI,
    SOAPJMS_soapAction: soapActionOf({ contentType, headers: {} }) || undefined,
    SOAPJMS_isFault: isSoapFault(body, contentType),
  };
  bind(draft, own, fixed);
}

function bind(draft: Draft, own: Record<string, PropertyValue | undefined>, fixed: Headers): void {
  const { properties, contentType = '' } = draft;
  const action = isRelated(contentType) && soapActionOf({ contentType, headers: {} });
  const all: typeof own = {
    ...own,
    SOAPJMS_bindingVersion: VERSION,
    SOAPJMS_contentType: action ? withSoapAction(contentType, action) : draft.contentType,
    SOAPJMS_contentEncoding: properties[CONTENT_ENCODING],
  };
  for (const name in properties) {
    if (/^(SOAPJMS_|SOAPAction$)/i.test(name) && !Object.hasOwn(fixed, name)) Reflect.deleteProperty(properties, name);
  }
  for (const [name, value] of Object.entries(all)) if (value !== undefined) properties[name] ??= value;
}
