// Reads a queue to its end, which most brokers do not mark.
import {
  IGNORING,
  type Connection,
  type ConsumeOptions,
  type ReceivedMessage,
  type Destination,
} from '../endpoints/jms/connection.js';
import { Fault } from '../proxy/fault.js';
import { Quiet } from '../proxy/quiet.js';

/** Some brokers mark the end of a browse. Otherwise a count shows the end of a queue, or 750 ms of silence. */
const CHECK_EVERY = 25;
const QUIET_CHECKS = 30;
/** A broker that has counted more messages than it has delivered is given longer. */
const USUAL_PAUSE = 2250;
const TURN_PAGE_EVERY = 50;

/** The most letters that a reader holds unacknowledged, and so the most that it can pass over. */
export const WIDEST_WINDOW = 60_000;

interface Reader {
  /** The queue is not taken to be quiet while a promise that this returned is pending. It never rejects. */
  onMessage(received: ReceivedMessage): Promise<void> | undefined;
  hasEnough(): boolean;
  /** How many messages the broker has said that the queue holds. */
  readonly length?: number;
}

/** Reads a queue until it falls silent or the reader has enough. What is not acknowledged then goes back. */
export async function readQueue(
  connection: Connection,
  queue: string,
  options: Omit<ConsumeOptions, 'source'>,
  reader: Reader,
): Promise<void> {
  const quiet = new Quiet(CHECK_EVERY, QUIET_CHECKS);
  let ending: Fault | undefined;
  let isDrained = false;
  let delivered = 0;
  const source = { type: 'queue', name: queue, holdsLetters: true } as const;
  const { loadsOnActivity, returnsSlowly, longestPause = USUAL_PAUSE } = connection.traits?.scanning ?? {};
  const furtherChecks = longestPause / CHECK_EVERY;
  let patience = furtherChecks;
  const turnPage = loadsOnActivity && !options.browse ? pageTurner(connection, source, quiet) : undefined;
  const onMessage = (received: ReceivedMessage) => {
    delivered = delivered + 1;
    patience = furtherChecks;
    if (reader.hasEnough()) return quiet.stir();
    quiet.stir(reader.onMessage(received));
    turnPage?.();
  };
  const subscription = await connection.consume(
    { source, ...options, leavesMessages: true, isLocal: true },
    { onMessage, onEnded: (why) => (ending = why), onDrained: () => (isDrained = true) },
  );
  const isMoreDue = () => !isDrained && delivered < Math.min(reader.length ?? 0, options.prefetch);
  const hasEnough = () => reader.hasEnough() && !(returnsSlowly && isMoreDue());
  const isOver = () => ending !== undefined || (isDrained && options.browse) || hasEnough();
  await quiet.wait(
    () => !connection.isOpen || (isOver() && !quiet.isWorking),
    () => isMoreDue() && patience-- > 0,
  );
  // What is acknowledged or put back is certain only once the broker has answered the close.
  await subscription.close();
  if (!connection.isOpen) throw new Fault('broker-down', 'unknown', 'the connection to the broker was lost');
  if (ending) throw ending;
}

/**
 * Keeps a broker that `loadsOnActivity` delivering, where a reader that acknowledges nothing would wait for ever.
 * As messages come, a consumer that selects none is added and removed.
 */
function pageTurner(connection: Connection, source: Destination, quiet: Quiet): () => void {
  let seen = 0;
  let isDue = false;
  let isTurning = false;
  const turn = async () => {
    for (isTurning = true; isDue;) {
      isDue = false;
      const options = { source, prefetch: 1, selector: '1 = 0', isLocal: true };
      await (await connection.consume(options, IGNORING).catch(() => undefined))?.close();
    }
    isTurning = false;
  };
  return () => {
    if (++seen % TURN_PAGE_EVERY === 0) isDue = true;
    if (isDue && !isTurning) quiet.stir(turn());
  };
}

/** How many letters the broker says that a queue holds, if it says. */
export async function toldLength(connection: Connection, queue: string): Promise<number | undefined> {
  return connection.countMessages?.(queue, { holdsLetters: true }).catch(() => undefined);
}

const BYTES_BESIDE_BODY = 2048;

/** About how much of its broker's memory a letter takes. */
export const memoryTakenBy = ({ body }: ReceivedMessage): number => body.length + BYTES_BESIDE_BODY;

/** Why letters may lie unseen behind so many `bytes` of them that stay on a queue of unknown length. */
export function memoryGap({ traits }: Connection, bytes: number): string | undefined {
  if (bytes <= (traits?.scanning?.bytesSureToFit ?? Infinity)) return undefined;
  return 'the broker shows only the letters that fit in its memory, and does not say how many it holds';
}
