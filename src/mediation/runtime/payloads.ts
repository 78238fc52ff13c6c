// The payloads that steps make, and the variables that they make of payloads.
import { SCANNED_BYTES } from '../../formats/start-tags.js';
import type { Payload } from '../../proxy/message.js';
import { envelopeType, envelopeVersion, type SoapVersion } from '../../formats/soap.js';
import { asText, encodeText, mediaTypeOf, textOf } from '../../formats/text.js';
import { payloadValue, type PayloadValue } from '../../expressions/values.js';

/** Text, labelled as UTF-8 wherever a reader could assume otherwise. */
export const textPayload = (text: string | Buffer, contentType: string): Payload =>
  asText({ body: typeof text === 'string' ? Buffer.from(text) : text, kind: 'text', contentType });

/** Text in the charset that its content type names. */
export function payloadInCharset(text: string, contentType: string): Payload {
  const { charset = 'utf-8', isForm } = mediaTypeOf(contentType);
  // A form's charset is that of its escapes.
  if (charset === 'utf-8' || isForm) return textPayload(text, contentType);
  return { body: encodeText(text, charset), kind: 'bytes', contentType };
}

/** The SOAP version of text whose root element is an envelope. */
export const envelopeVersionIn = (text: string): SoapVersion | undefined =>
  envelopeVersion(Buffer.from(text.slice(0, SCANNED_BYTES)));

/** XML that can stand inside an element. */
export const withoutDeclaration = (xml: string): string => xml.replace(/^<\?xml\s.*?\?>/s, '');

/** SOAP, XML, JSON or plain text, by how the text starts. */
export function contentTypeByLook(text: string): string {
  const version = envelopeVersionIn(text);
  if (version) return envelopeType(version);
  return text.startsWith('<') ? 'application/xml' : /^[[{]/.test(text) ? 'application/json' : 'text/plain';
}

export const envelopePayload = (envelope: string | Buffer, version: SoapVersion): Payload =>
  textPayload(envelope, envelopeType(version));

/** A payload as a variable: the JSON or XML that its content type says it is, or else its text. */
export const valueOfPayload = (payload: Payload): PayloadValue | string =>
  valueOfText(textOf(payload), payload.contentType);

export function valueOfText(text: string, contentType = ''): PayloadValue | string {
  const { isJson, isXml } = mediaTypeOf(contentType);
  return text !== '' && (isJson || isXml) ? payloadValue(text, isJson ? 'json' : 'xml') : text;
}
