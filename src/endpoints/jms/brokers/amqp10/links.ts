import type { Connection as RheaConnection, Receiver, Sender, Session } from 'rhea';
import { Fault } from '../../../../proxy/fault.js';
import { NO_SUCH_DESTINATION } from '../adapter-parts.js';

interface AmqpError {
  readonly condition?: string;
  readonly description?: string;
}

export function refusalOf(error: unknown, delivery: Fault['delivery']): Fault {
  const { condition = 'amqp:link:detach-forced', description = condition } = (error ?? {}) as AmqpError;
  if (/not-found|resource-deleted/.test(condition) || NO_SUCH_DESTINATION.test(description)) {
    return new Fault('unroutable', delivery, 'the broker says that the destination does not exist', description);
  }
  if (condition === 'amqp:resource-limit-exceeded')
    return new Fault('overloaded', delivery, 'the broker is full', description);
  // A broker that is stopping ends its links before its connections.
  const isStopping = /detach-forced|connection:forced/.test(condition);
  return new Fault(isStopping ? 'broker-down' : 'refused', delivery, `the broker said: ${description.slice(0, 300)}`);
}

/**
 * A session for one link. rhea frees a session's slots in order, so one unsettled delivery would stall every other
 * link that shared it.
 */
export function openSession(connection: RheaConnection, slots: number): Session {
  const session = (connection as unknown as { create_session(slots: number): Session }).create_session(slots);
  session.on('session_error', () => undefined);
  session.begin();
  return session;
}

interface Transfer {
  readonly performative: { message_format: number };
}

/** rhea's decoder drops the types of numbers and ids. It leaves alone a message of a format that it does not know. */
export function deliverUndecoded(session: Session): void {
  const inner = session as unknown as { on_transfer(frame: Transfer): void };
  const onTransfer = inner.on_transfer.bind(inner);
  inner.on_transfer = (frame) => {
    frame.performative.message_format = 1;
    onTransfer(frame);
  };
}

/** Calls `onEnd` when the broker refuses or ends `link` or its session, and frees both. */
export function whenDetached(
  link: Sender | Receiver,
  role: 'sender' | 'receiver',
  onEnd: (error: unknown) => void,
): void {
  link.on(`${role}_error`, () => undefined);
  link.on(`${role}_close`, () => {
    onEnd(link.error);
    link.session.close();
  });
  link.session.on('session_close', () => onEnd(link.session.error));
}
