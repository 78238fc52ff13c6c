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

/** The fault for a command that the broker refused in these words. */
export function refusalOf(message: string): Fault {
  if (NO_SUCH_DESTINATION.test(message)) {
    return new Fault('unroutable', 'not-sent', 'the broker says that the destination does not exist', message);
  }
  if (/limit (\S+ )?reached|is full/i.test(message))
    return new Fault('overloaded', 'not-sent', 'the broker is full', message);
  // A failure of the store or of a plugin may come after the message was queued.
  const isBeforeQueueing = /not authorized|invalid|selector|too large|maximum .*exceeded|already/i.test(message);
  return new Fault('refused', isBeforeQueueing ? 'not-sent' : 'unknown', `the broker said: ${message.slice(0, 300)}`);
}

/** The refusal of a message to `destination`. If another is full, such as a virtual topic's queue, some have a copy. */
export function refusalAt({ name }: Destination, fault: Fault): Fault {
  const isFullElsewhere = fault.kind === 'overloaded' && !String(fault.cause).includes(`://${name}. `);
  return isFullElsewhere ? fault.after('unknown') : fault;
}
