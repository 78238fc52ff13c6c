import { ID_MARK } from '../../../proxy/ids.js';

const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** Selects the messages whose correlation id contains any of `parts`, each taken as plain text. */
export function containing(parts: readonly string[]): string {
  return parts
    .map((part) => `JMSCorrelationID LIKE ${quoted(`%${part.replace(/[!%_]/g, '!$&')}%`)} ESCAPE '!'`)
    .join(' OR ');
}

/** Selects the messages with exactly this correlation id. */
export const carrying = (id: string): string => `JMSCorrelationID = ${quoted(id)}`;

/**
 * ActiveMQ numbers the session of every STOMP sender -1, which no JMS client has. Replyway is the one STOMP sender
 * that knows its own message ids, and so the one that can be waiting for a reply that carries such an id.
 */
const STOMP_SENDER = ':-1:1:';

const REPLYWAY_MARKS = [`${ID_MARK}-`, STOMP_SENDER];

export const isReplywayId = (id: string): boolean => REPLYWAY_MARKS.some((mark) => id.includes(mark));

/** Selects the replies to any Replyway instance that were sent before `cutoff`, and nobody else's. */
export function replywayRepliesBefore(cutoff: number): string {
  return `(${containing(REPLYWAY_MARKS)}) AND JMSTimestamp < ${Math.floor(cutoff)}`;
}

/** Selects the replies to any Replyway instance that ActiveMQ has forwarded from another broker. */
export const forwardedReplywayReplies = `JMSActiveMQBrokerPath LIKE '[_%]' AND (${containing(REPLYWAY_MARKS)})`;
