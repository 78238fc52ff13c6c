import { isUtf8 } from 'node:buffer';
import { openedIfSound, type Connection, type Delivery } from '../endpoints/jms/connection.js';
import type { Parked } from '../endpoints/jms/parking.js';
import { headerNameOf } from '../config/messaging/property-names.js';
import { isCredential } from '../proxy/end-to-end.js';
import { readQueue, tryReadParked } from './reading.js';

/** A parked message as JSON. One that Replyway did not park has no note. */
export type DeadLetter = Partial<Parked['note']> & {
  /** Its message id on the dead-letter queue. */
  readonly id: string | undefined;
  readonly correlationId: string | undefined;
  readonly properties: Record<string, string>;
  /** The size of the whole body, of which `body` may be only the start. */
  readonly bytes: number;
  readonly body: string;
  readonly encoding: 'utf8' | 'base64';
};

export interface Listing {
  readonly queue: string;
  readonly letters: readonly DeadLetter[];
  readonly hasMore: boolean;
}

/** Shows the oldest messages of a queue, and leaves them all there. */
export async function listDeadLetters(
  connection: Connection,
  queue: string,
  { limit, bodyBytes }: { limit: number; bodyBytes: number },
): Promise<Listing> {
  const letters: DeadLetter[] = [];
  const reader = {
    onMessage: (delivery: Delivery) => void letters.push(describe(delivery, bodyBytes)),
    hasEnough: () => letters.length > limit,
  };
  await readQueue(connection, queue, { prefetch: limit + 1, browse: true }, reader);
  return { queue, letters: letters.slice(0, limit), hasMore: letters.length > limit };
}

/** A compressed or encoded body that is damaged, or would grow past this, is shown as it is stored. */
const LARGEST_OPENED = 16 * 2 ** 20;

function describe(stored: Delivery, bodyBytes: number): DeadLetter {
  const delivery = openedIfSound(stored, LARGEST_OPENED);
  const parked = tryReadParked(delivery);
  const { body, properties, correlationId } = parked?.original ?? delivery;
  const encoding = isUtf8(body) ? 'utf8' : 'base64';
  const shown = Object.entries(properties).map(([name, value]): [string, string] => [
    name,
    isCredential(headerNameOf(name).toLowerCase()) ? '(hidden)' : String(value),
  ]);
  return {
    id: delivery.messageId,
    ...parked?.note,
    correlationId,
    properties: Object.fromEntries(shown),
    bytes: body.length,
    body: body.subarray(0, bodyBytes).toString(encoding),
    encoding,
  };
}
