// What ActiveMQ Classic does alike over each of its protocols.
import { Fault } from '../../../proxy/fault.js';
import type { BrokerMessage, Destination } from '../connection.js';
import { NO_SUCH_DESTINATION } from './adapter-parts.js';

/** Throws for a name that ActiveMQ would read as options or, unless that is allowed, as a list or a wildcard. */
export function assertOneDestination({ type, name }: Destination, allowsWildcards = false): void {
  if (type === 'exchange' || !(allowsWildcards ? /^[^?\0]+$/ : /^[^,*>?\0]+$/).test(name.trim())) {
    throw new Fault('bad-request', 'not-sent', `${JSON.stringify(name)} does not name one destination`);
  }
}

/** The time to live to give ActiveMQ, whose scheduler starts it anew once the delay is over. */
export function timeToLiveOf({ timeToLive, delay }: BrokerMessage): number | undefined {
  return timeToLive === undefined || !delay ? timeToLive : Math.max(1, timeToLive - delay);
}

/** The properties by which a message instructs the scheduler. */
export function scheduleOf({ delay, instructions }: BrokerMessage): BrokerMessage['instructions'] {
  return delay ? { ...instructions, AMQ_SCHEDULED_DELAY: delay } : instructions;
}

/**
 * Whether the broker may stop reading the socket that this message comes on, for a cause that is its destination's own: a
 * full store, a full scheduler, or a topic's slow subscriber.
 */
export function canBlockItsSocket({ type }: Destination, message: BrokerMessage): boolean {
  if (message.delay || message.instructions) return true;
  return type === 'queue' ? message.persistent : type !== 'temporary-queue';
}

/** A Java exception, as the broker reports it. */
export interface Thrown {
  /** Empty where the broker does not say. */
  readonly className: string;
  readonly message: string;
}

/** The fault for a command that the broker refused. */
export function refusalOf({ className, message }: Thrown): Fault {
  // The broker has many wordings for a full queue or store, and this one class.
  if (className.endsWith('.ResourceAllocationException')) {
    return new Fault('overloaded', 'not-sent', 'the broker is full', message);
  }
  if (NO_SUCH_DESTINATION.test(message)) {
    return new Fault('unroutable', 'not-sent', 'the broker says that the destination does not exist', message);
  }
  // A failure of the store or of a plugin may come after the message was queued.
  const isBeforeQueueing = /not authorized|invalid|selector|too large|maximum .*exceeded|already/i.test(message);
  return new Fault('refused', isBeforeQueueing ? 'not-sent' : 'unknown', `the broker said: ${message.slice(0, 300)}`);
}

/** The refusal of a message to `destination`. If another is full, such as a virtual topic's queue, some have a copy. */
export function refusalAt({ name }: Destination, fault: Fault): Fault {
  const { kind, cause: brokersWords } = fault;
  const isFullElsewhere =
    kind === 'overloaded' && typeof brokersWords === 'string' && !brokersWords.includes(`://${name}. `);
  return isFullElsewhere ? fault.after('unknown') : fault;
}
