// The payloads that steps make, and the variables that they make of payloads.
import type { Payload } from '../proxy/message.js';
import { SOAP_CONTENT_TYPES, type SoapVersion } from '../proxy/soap.js';
import { asText, mediaTypeOf, textOf } from '../proxy/text.js';
import type { Value } from './expressions/values.js';

/** Text, labelled as UTF-8 wherever a reader could assume otherwise. */
export const textPayload = (text: string | Buffer, contentType: string): Payload =>
  asText({ body: typeof text === 'string' ? Buffer.from(text) : text, kind: 'text', contentType });

export const envelopeType = (version: SoapVersion): string => `${SOAP_CONTENT_TYPES[version]}; charset=utf-8`;

export const envelopePayload = (envelope: string | Buffer, version: SoapVersion): Payload =>
  textPayload(envelope, envelopeType(version));

/** A payload as a variable: the JSON or XML that its content type says it is, or else its text. */
export function valueOfPayload(payload: Payload): Value {
  const [text, { isJson, isXml }] = [textOf(payload), mediaTypeOf(payload.contentType ?? '')];
  return text !== '' && (isJson || isXml) ? { text, isTrue: true, format: isJson ? 'json' : 'xml' } : text;
}
