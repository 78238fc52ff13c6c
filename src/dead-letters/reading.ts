import { setTimeout as pause } from 'node:timers/promises';
import type { Connection, ConsumeOptions, Delivery } from '../endpoints/jms/connection.js';
import { readParked, type Parked } from '../endpoints/jms/parking.js';
import { Fault } from '../proxy/fault.js';

/** Only ActiveMQ marks the end of a queue, and only for a browse. Elsewhere silence does. */
const QUIET_FOR = 750;
const CHECK_EVERY = 25;

export interface Reader {
  /** The queue is not taken to be quiet while a promise that this returned is pending. It never rejects. */
  onMessage(delivery: Delivery): Promise<void> | undefined;
  hasEnough(): boolean;
}

/** Reads a queue until it falls silent or the reader has enough. What is not acknowledged then goes back. */
export async function readQueue(
  connection: Connection,
  queue: string,
  options: Omit<ConsumeOptions, 'source'>,
  reader: Reader,
): Promise<void> {
  let busy = 0;
  let quietChecks = 0;
  let ending: Fault | undefined;
  let isDrained = false;
  const onMessage = (delivery: Delivery) => {
    quietChecks = 0;
    const work = reader.hasEnough() ? undefined : reader.onMessage(delivery);
    if (!work) return;
    busy++;
    void work.then(() => busy--);
  };
  const source = { type: 'queue', name: queue } as const;
  const subscription = await connection.consume(
    { source, ...options, leavesMessages: true },
    { onMessage, onEnded: (why) => (ending = why), onDrained: () => (isDrained = true) },
  );
  // Checks are counted, not time, so that a stall of this process is not taken for silence.
  const mayGetMore = () => !ending && !isDrained && !reader.hasEnough() && quietChecks * CHECK_EVERY < QUIET_FOR;
  while (connection.isOpen && (busy > 0 || mayGetMore())) {
    quietChecks = busy > 0 ? 0 : quietChecks + 1;
    await pause(CHECK_EVERY);
  }
  if (!connection.isOpen) throw new Fault('broker-down', 'unknown', 'the connection to the broker was lost');
  await subscription.close();
  if (ending) throw ending;
}

/** Undefined for a message that Replyway did not park, or whose envelope is damaged. */
export function tryReadParked(delivery: Delivery): Parked | undefined {
  try {
    return readParked(delivery);
  } catch {
    return undefined;
  }
}
