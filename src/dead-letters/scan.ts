// Looks at every letter on a queue without removing any.
import { isInNetwork } from '../endpoints/jms/brokers/advisories.js';
import type { Connection, ReceivedMessage } from '../endpoints/jms/connection.js';
import { isActiveMq, isRabbitMq } from '../endpoints/jms/products.js';
import { Letter } from './letter.js';
import { readQueue, toldLength, WIDEST_WINDOW } from './reading.js';

/** What is learned from one pass over a queue. */
export interface Scan {
  onLetter(letter: Letter): void;
  /** True once the rest of the queue does not matter. */
  isDone?(): boolean;
}

interface Scanned<Result> {
  readonly result: Result;
  /** Why letters may remain that were not seen. */
  readonly gap: string | undefined;
}

/** ActiveMQ ends a browse at `maxBrowsePageSize`, which is 400 under any policy that does not set it, and does not say so. */
const looksCutOff = (seen: number) => seen > 0 && seen % 100 === 0;

/**
 * Shows a scan every letter of a queue, oldest first, and leaves them all there. Where a browse stops short, the
 * letters are taken and given back for a second scan, so `begin` may be called twice.
 */
export async function scanQueue<Result extends Scan>(
  connection: Connection,
  queue: string,
  begin: () => Result,
): Promise<Scanned<Result>> {
  const length = await toldLength(connection, queue);
  if (length === 0) return { result: begin(), gap: await heldByOthers(connection, queue) };
  const pass = async (browse: boolean) => {
    const result = begin();
    let seen = 0;
    const onMessage = (received: ReceivedMessage) => (seen++, void result.onLetter(new Letter(received)));
    const hasEnough = () => seen === length || Boolean(result.isDone?.());
    await readQueue(connection, queue, { prefetch: WIDEST_WINDOW, browse }, { onMessage, hasEnough, length });
    return { result, seen };
  };
  const heldBefore = await heldByOthers(connection, queue);
  const isShort = (seen: number) => (length === undefined ? looksCutOff(seen) : seen < length);
  let { result, seen } = await pass(true);
  if (!result.isDone?.() && isShort(seen) && isActiveMq(connection)) {
    // A consumer would draw the letters of the network's other brokers to this one.
    if (!connection.hasLocalConsumers && (await isInNetwork(connection))) {
      const gap = `only its first ${seen} letters were read; in a network of brokers, reading on needs a tcp:// URL`;
      return { result, gap };
    }
    const taken = await pass(false);
    if (taken.seen > seen) ({ result, seen } = taken);
  }
  if (result.isDone?.()) return { result, gap: undefined };
  if (length !== undefined && seen < length)
    return { result, gap: `only ${seen} of its ${length} letters could be read` };
  return {
    result,
    gap: length === undefined && seen === WIDEST_WINDOW ? `only its first ${seen} letters were read` : heldBefore,
  };
}

/** RabbitMQ neither counts nor shows the messages that a consumer holds. */
async function heldByOthers(connection: Connection, queue: string): Promise<string | undefined> {
  if (!isRabbitMq(connection)) return undefined;
  const consumers = await connection.countConsumers(queue).catch(() => 0);
  return consumers ? 'another reader is on the queue, and the letters that it holds cannot be seen' : undefined;
}
