import { randomUUID } from 'node:crypto';
import { destinationName } from '../config/schema/jms-endpoints.js';
import type { Connection, Delivery } from '../endpoints/jms/connection.js';
import { PARKED_FORMAT, type Parked } from '../endpoints/jms/parking.js';
import { waitAtMost } from '../proxy/durations.js';
import { faultKinds, reasonOf } from '../proxy/fault.js';
import { readQueue, tryReadParked } from './reading.js';

export interface ReplayOptions {
  /** Message ids or request ids. None means every letter. */
  readonly ids: readonly string[];
  /** Only letters from here, such as `queue:Orders`: proxies may share a dead-letter queue. */
  readonly source?: string;
  /** A queue that takes the place of each letter's own source. */
  readonly to?: string;
  readonly limit?: number;
  /** Stops the replay once the letters on their way are confirmed. */
  readonly signal: AbortSignal;
  onProgress?(replayed: number): void;
}

export interface ReplayReport {
  readonly replayed: number;
  /** How many letters were chosen and not sent, for each reason. They are still on the queue. */
  readonly left: Record<string, number>;
  /** False if letters may remain that were never looked at. */
  readonly isComplete: boolean;
}

/** Letters that are passed over stay unacknowledged until the end, so these also bound how many can be. */
const WINDOW = 200;
const SEARCH_WINDOW = 5000;
const CONFIRMATION_TIMEOUT = 30_000;
const MOST_REASONS = 20;

/**
 * Sends parked messages back. Each leaves the queue only once the broker has confirmed its persistent copy, so an
 * interruption may repeat a letter and never loses one.
 */
export async function replayDeadLetters(
  connection: Connection,
  queue: string,
  options: ReplayOptions,
): Promise<ReplayReport> {
  const { source, to, limit = Infinity, signal } = options;
  const ids = new Set<string | undefined>(options.ids);
  const prefetch = ids.size > 0 ? SEARCH_WINDOW : WINDOW;
  // A letter that fails again comes back with this mark, and is not sent round a second time.
  const run = randomUUID();
  const left = new Map<string, number>();
  let [seen, cameBack, started, replayed] = [0, 0, 0, 0];
  const leave = (reason: string) => {
    const key = left.has(reason) || left.size < MOST_REASONS ? reason : 'other reasons';
    left.set(key, (left.get(key) ?? 0) + 1);
  };

  async function resend(delivery: Delivery, { original }: Parked, name: string): Promise<void> {
    // Its requester has had an error or has gone, and a reply that cannot be delivered would park it again.
    const replyTo = original.replyTo?.type.startsWith('temporary') ? undefined : original.replyTo;
    const properties = { ...original.properties, replywayReplay: run };
    const { confirmed } = connection.send(
      { type: 'queue', name },
      { ...original, replyTo, properties, persistent: true },
    );
    try {
      if ((await waitAtMost(CONFIRMATION_TIMEOUT, confirmed)) === 'late') return leave('the broker did not confirm it');
      delivery.ack();
      options.onProgress?.(replayed + 1);
      replayed++;
    } catch (error) {
      leave(`it could not be sent to ${name}: ${reasonOf(error)}`);
    }
  }

  function onMessage(delivery: Delivery): Promise<void> | undefined {
    seen++;
    const parked = tryReadParked(delivery);
    if (parked?.original.properties.replywayReplay === run) return void cameBack++;
    if (ids.size > 0 && !ids.has(delivery.messageId) && !ids.has(parked?.note.requestId)) return undefined;
    if (!parked) return void leave('Replyway did not park it');
    if (source !== undefined && parked.note.source !== source) return void leave('it belongs to another proxy');
    const obstacle = obstacleTo(parked, delivery) ?? (to === undefined ? obstacleToReturn(parked) : undefined);
    if (obstacle) return void leave(obstacle);
    started++;
    return resend(delivery, parked, to ?? originOf(parked).slice('queue:'.length));
  }

  await readQueue(connection, queue, { prefetch }, { onMessage, hasEnough: () => signal.aborted || started >= limit });
  // Letters come back behind all that were there at the start.
  const wasBlocked = seen - replayed >= prefetch && cameBack === 0;
  return { replayed, left: Object.fromEntries(left), isComplete: !signal.aborted && !wasBlocked };
}

function obstacleTo({ format, note, original }: Parked, { unreadable }: Delivery): string | undefined {
  if (format !== PARKED_FORMAT) return 'a later release of Replyway parked it';
  if (note.kind === 'unreadable' && original.body.length === 0) return 'its body could not be read when it was parked';
  return original.body.length > 0 ? unreadable : undefined;
}

const originOf = ({ note }: Parked) => note.origin ?? note.source;

function obstacleToReturn(parked: Parked): string | undefined {
  const [{ kind }, source] = [parked.note, originOf(parked)];
  if (!(faultKinds as string[]).includes(kind)) return 'it is a reply that no call waits for; name a queue with --to';
  if (source.startsWith('topic:')) return 'every subscriber of its topic would get it again; name a queue with --to';
  const isQueue = source.startsWith('queue:') && destinationName.safeParse(source.slice('queue:'.length)).success;
  return isQueue ? undefined : 'its source is not a queue; name one with --to';
}
