// Between a test's messages and a broker's.
import { isUtf8 } from 'node:buffer';
import { headerNameOf } from '../../config/messaging/property-names.js';
import type { BrokerMessage } from '../../endpoints/jms/connection.js';
import { contentTypePropertyOf } from '../../endpoints/jms/message-mapping.js';
import type { Observed, Written } from '../suite.js';

/** The headers become properties under the names that are written, as a JMS client would set them. */
export function brokerMessageOf({ body, contentType, headers, status }: Written): BrokerMessage {
  const properties = { ...(contentType && { contentType }), ...(status && { httpStatus: status }), ...headers };
  return { body, kind: isUtf8(body) ? 'text' : 'bytes', properties, persistent: false };
}

/** A property is found under its own name, and under that of the header which it stands for. */
export function observedOf(message: BrokerMessage, contentTypeProperty?: string): Observed {
  const { body, properties, instructions, correlationId, priority, persistent, type, group, delay, kind } = message;
  const headers = new Map<string, string>();
  for (const [name, value] of Object.entries({ ...properties, ...instructions }))
    for (const spelling of [name, headerNameOf(name)]) headers.set(spelling.toLowerCase(), String(value));
  const contentType = message.contentType ?? properties[contentTypePropertyOf(message, contentTypeProperty) ?? ''];
  if (contentType !== undefined) headers.set('content-type', String(contentType));
  const status = Number(String(properties.httpStatus ?? 200));
  return { body, headers, facts: { status, correlationId, priority, persistent, type, group, delay, kind } };
}
