// The payloads that steps make.
import type { Payload } from '../proxy/message.js';
import { SOAP_CONTENT_TYPES, type SoapVersion } from '../proxy/soap.js';
import { asText } from '../proxy/text.js';

/** Text, labelled as UTF-8 wherever a reader could assume otherwise. */
export const textPayload = (text: string | Buffer, contentType: string): Payload =>
  asText({ body: typeof text === 'string' ? Buffer.from(text) : text, kind: 'text', contentType });

export const envelopeType = (version: SoapVersion): string => `${SOAP_CONTENT_TYPES[version]}; charset=utf-8`;

export const envelopePayload = (envelope: string | Buffer, version: SoapVersion): Payload =>
  textPayload(envelope, envelopeType(version));
