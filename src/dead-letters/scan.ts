// Looks at every letter on a queue without removing any.
import type { Connection, ReceivedMessage } from '../endpoints/jms/connection.js';
import { quoted } from '../endpoints/jms/replies/selectors.js';
import { Letter } from './letter.js';
import { memoryGap, memoryTakenBy, readQueue, toldLength, WIDEST_WINDOW } from './reading.js';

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

/** One reading of a queue. */
interface Pass<Result> {
  readonly result: Result;
  /** The message id of each letter that was shown. */
  readonly ids: readonly (string | undefined)[];
  /** About how much of the broker's memory those letters take. */
  readonly bytes: number;
}

/** Few enough for their ids to fit in a selector over any protocol. */
const MOST_SKIPPED = 50;
const HELD_BY_OTHERS = 'another reader is on the queue, and the letters that it holds cannot be seen';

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
  let isShared = connection.traits?.scanning?.hidesHeldMessages && (await hasConsumers(connection, queue));
  if (length === 0) return { result: begin(), gap: isShared ? HELD_BY_OTHERS : undefined };

  let pass = await readInto(begin(), connection, queue, { browse: true, length });
  if (!pass.result.isDone?.() && (await wasBrowseCut(connection, queue, pass.ids, length))) {
    // A consumer would draw the letters of the network's other brokers to this one.
    if (!connection.hasLocalConsumers && (await connection.isInNetwork?.())) {
      const reason = 'in a network of brokers, reading on needs a tcp:// URL';
      return { result: pass.result, gap: `only its first ${pass.ids.length} letters were read; ${reason}` };
    }
    const taken = await readInto(begin(), connection, queue, { browse: false, length });
    if (taken.ids.length > pass.ids.length || taken.result.isDone?.()) pass = taken;
    // A reader that left meanwhile gave its letters back in time for this one, so only those that remain matter.
    isShared = length === undefined && (await hasConsumers(connection, queue));
  }
  const { result } = pass;
  if (result.isDone?.()) return { result, gap: undefined };
  return { result, gap: limitReachedBy(pass, connection, length) ?? (isShared ? HELD_BY_OTHERS : undefined) };
}

/** `length` is how many messages the broker has said that the queue holds. */
async function readInto<Result extends Scan>(
  result: Result,
  connection: Connection,
  queue: string,
  { browse, length }: { browse: boolean; length: number | undefined },
): Promise<Pass<Result>> {
  const ids: (string | undefined)[] = [];
  let bytes = 0;
  const onMessage = (received: ReceivedMessage): undefined => {
    ids.push(received.messageId);
    bytes += memoryTakenBy(received);
    result.onLetter(new Letter(received));
  };
  const hasEnough = () => ids.length === length || Boolean(result.isDone?.());
  await readQueue(connection, queue, { prefetch: WIDEST_WINDOW, browse }, { onMessage, hasEnough, length });
  return { result, ids, bytes };
}

/**
 * Whether a browse that showed `ids` ended before the queue did. If the broker has told no length, a second browse
 * skips the first few letters, which leaves it room to show any that lie beyond the last.
 */
async function wasBrowseCut(
  connection: Connection,
  queue: string,
  ids: readonly (string | undefined)[],
  length: number | undefined,
): Promise<boolean> {
  if (!connection.traits?.scanning?.cutsBrowse) return false;
  if (length !== undefined) return ids.length < length;
  if (ids.length === 0) return false;
  const skipped = ids.slice(0, MOST_SKIPPED).map((id = '') => quoted(id));
  const selector = `JMSMessageID NOT IN (${skipped.join(', ')})`;
  const expected = new Set(ids.slice(MOST_SKIPPED));
  let hasFoundOther = false;
  const onMessage = ({ messageId }: ReceivedMessage) => void (hasFoundOther ||= !expected.has(messageId));
  const hasEnough = () => hasFoundOther;
  await readQueue(connection, queue, { prefetch: WIDEST_WINDOW, browse: true, selector }, { onMessage, hasEnough });
  return hasFoundOther;
}

/** Says what may have kept a pass from the end of its queue, if anything. */
function limitReachedBy({ ids, bytes }: Pass<Scan>, connection: Connection, length: number | undefined) {
  const seen = ids.length;
  if (length !== undefined) return seen < length ? `only ${seen} of its ${length} letters could be read` : undefined;
  if (seen === WIDEST_WINDOW) return `only its first ${seen} letters were read`;
  return memoryGap(connection, bytes);
}

async function hasConsumers(connection: Connection, queue: string): Promise<boolean> {
  return Boolean(await connection.countConsumers(queue).catch(() => 0));
}
