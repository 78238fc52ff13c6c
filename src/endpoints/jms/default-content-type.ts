// Chooses a content type for a broker's message that names none.
import { isUtf8 } from 'node:buffer';
import { getEncoding } from 'encoding-sniffer/sniffer';
import type { JmsSource } from '../../config/schema/jms-endpoints.js';
import type { Message } from '../../proxy/message.js';
import { envelopeVersion, SOAP_CONTENT_TYPES } from '../../formats/soap.js';
import { mediaTypeOf } from '../../formats/text.js';
import type { ReceivedMessage } from './connection.js';

/** The content type of bytes that only look like text. */
export const GUESSED_TEXT = 'text/plain; charset=utf-8';

/** A binary format that happens to be valid UTF-8 shows a control character early on. */
const BINARY_SIGN = /[^\t\n\r\x20-\xff]/;
const BYTES_LOOKED_AT = 256;

const looksLikeText = (body: Buffer): boolean =>
  body.length > 0 && isUtf8(body) && !BINARY_SIGN.test(body.toString('latin1', 0, BYTES_LOOKED_AT));

/** For a request that names no content type, as Java clients seldom do. */
export function requestContentType(request: ReceivedMessage, configured: JmsSource['contentType']): string | undefined {
  const isText = request.kind === 'text' || (request.mayBeText === true && looksLikeText(request.body));
  const given = typeof configured === 'object' ? configured[isText ? 'text' : 'bytes'] : configured;
  return given ?? envelopeType(request) ?? (isText ? (request.kind ? 'text/plain' : GUESSED_TEXT) : undefined);
}

/** A reply that names no content type is taken to have its request's, where that can be true of it. */
export function replyContentType(reply: ReceivedMessage, request: Message): string | undefined {
  const { kind, body, properties } = reply;
  const { essence, isText, isXml, asUtf8 } = mediaTypeOf(request.contentType ?? '');
  // A cache would take the type of a 304 for that of what it holds.
  if (body.length === 0 && /^[23]04$/.test(String(properties.httpStatus))) return undefined;
  const isForm = essence === 'application/x-www-form-urlencoded' || essence.startsWith('multipart/');
  const soapType = isXml && (kind === 'text' || isUtf8(body)) ? undefined : envelopeType(reply);
  if (soapType) return soapType;
  if (kind === 'text') return isText && !isForm ? asUtf8 : 'text/plain';
  if (!isText) return isForm ? undefined : request.contentType;
  if (!isUtf8(body)) return undefined;
  return isForm ? 'text/plain' : asUtf8;
}

/**
 * The type of a SOAP envelope, if the body is one. Bytes get their charset named, since
 * a server may take `text/xml` for Latin-1 whatever the XML declares.
 */
function envelopeType({ kind, body }: ReceivedMessage): string | undefined {
  const version = envelopeVersion(body);
  if (!version || kind === 'text') return version && SOAP_CONTENT_TYPES[version];
  const charset = getEncoding(body, { defaultEncoding: 'utf-8', maxBytes: 128 });
  return `${SOAP_CONTENT_TYPES[version]}; charset=${charset.toLowerCase().replace(/^utf-16.e$/, 'utf-16')}`;
}
