import { ID_MARK } from '../../../proxy/ids.js';

/** Selects the messages whose correlation id contains any of `parts`, each taken as plain text. */
export function containing(parts: readonly string[]): string {
  return parts
    .map((part) => `JMSCorrelationID LIKE '%${part.replace(/[!%_]/g, '!$&').replaceAll("'", "''")}%' ESCAPE '!'`)
    .join(' OR ');
}

/**
 * ActiveMQ numbers the session of every STOMP sender -1, which no JMS client has. Replyway is the one STOMP sender
 * that knows its own message ids, and so the one that can be waiting for a reply that carries such an id.
 */
const STOMP_SENDER = ':-1:1:';

/** Selects the replies to any Replyway instance that were sent before `cutoff`, and nobody else's. */
export function replywayRepliesBefore(cutoff: number): string {
  return `(${containing([`${ID_MARK}-`, STOMP_SENDER])}) AND JMSTimestamp < ${Math.floor(cutoff)}`;
}
