// The JMS selectors by which an instance takes only some replies from a shared queue.
import { PREDICTED_ID_MARK } from '../../../config/messaging/message-ids.js';
import { ID_MARK } from '../../../proxy/ids.js';

/** Text as a selector writes it. */
export const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** Selects the messages whose correlation id contains any of `parts`, each taken as plain text. */
export function correlationIdContains(parts: readonly string[]): string {
  return parts
    .map((part) => `JMSCorrelationID LIKE ${quoted(`%${part.replace(/[!%_]/g, '!$&')}%`)} ESCAPE '!'`)
    .join(' OR ');
}

/** Selects the messages with exactly this correlation id. */
export const correlationIdIs = (id: string): string => `JMSCorrelationID = ${quoted(id)}`;

const REPLYWAY_MARKS = [`${ID_MARK}-`, PREDICTED_ID_MARK];

export const isReplywayId = (id: string): boolean => REPLYWAY_MARKS.some((mark) => id.includes(mark));

/** Selects the replies to any Replyway instance that were sent before `cutoff`, and nobody else's. */
export function replywayRepliesBefore(cutoff: number): string {
  return `(${correlationIdContains(REPLYWAY_MARKS)}) AND JMSTimestamp < ${Math.floor(cutoff)}`;
}

/** Selects the replies to any Replyway instance among the messages that `selector` selects. */
export function replywayRepliesAmong(selector: string): string {
  return `${selector} AND (${correlationIdContains(REPLYWAY_MARKS)})`;
}
