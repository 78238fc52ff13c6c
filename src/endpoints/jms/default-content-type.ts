import { isUtf8 } from 'node:buffer';
import type { JmsSource } from '../../config/schema/jms-endpoints.js';
import type { Message } from '../../proxy/message.js';
import { envelopeVersion, SOAP_CONTENT_TYPES } from '../../proxy/soap.js';
import { mediaTypeOf } from '../../proxy/text.js';
import type { Delivery } from './connection.js';

/** For a request that names no content type, as Java clients seldom do. */
export function requestContentType({ kind, body }: Delivery, configured: JmsSource['contentType']): string | undefined {
  const given = typeof configured === 'object' ? configured[kind === 'text' ? 'text' : 'bytes'] : configured;
  if (given !== undefined || kind === 'bytes') return given;
  const soapVersion = envelopeVersion(body);
  if (soapVersion) return SOAP_CONTENT_TYPES[soapVersion];
  return kind === 'text' ? 'text/plain' : undefined;
}

/** A reply that names no content type is taken to have its request's, where that can be true of it. */
export function replyContentType({ kind, body }: Delivery, request: Message): string | undefined {
  const { essence, isText, asUtf8 } = mediaTypeOf(request.contentType ?? '');
  const isForm = essence === 'application/x-www-form-urlencoded' || essence.startsWith('multipart/');
  if (kind === 'text') return isText && !isForm ? asUtf8 : 'text/plain';
  if (!isText) return isForm ? undefined : request.contentType;
  if (!isUtf8(body)) return undefined;
  return isForm ? 'text/plain' : asUtf8;
}
