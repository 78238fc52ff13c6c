// Finds the replies to a dead instance's calls on a reply queue that is a log.
import { canonicalId } from '../../../config/messaging/message-ids.js';
import { deferred } from '../../../proxy/deferred.js';
import { waitAtMost } from '../../../proxy/durations.js';
import { reasonOf } from '../../../proxy/fault.js';
import type { Broker } from '../broker.js';
import type { Destination, ReceivedMessage } from '../connection.js';
import { Adoption, UNCLAIMED_AFTER, type AwaitedReply, type Sweeper } from './adoption.js';

/** A reply bears the time of its sender's clock, which may be this far behind ours. */
const CLOCK_MARGIN = 60_000;
const LONGEST_SEARCH = 20_000;
/** Most calls that are asked about belong to a living instance, so searching for them gets only this share of the time. */
const SHARE_OF_TIME = 0.05;
const MOST_SOUGHT = 10_000;
const PREFETCH = 1000;

/** A log keeps its replies, so none needs sweeping aside. One is looked for only when its result is asked for. */
export class LogSearch implements Sweeper {
  #longestTimeout = 0;
  /** The ids for the next search, each with its call's deadline. */
  #sought = new Map<string, number>();
  /** The next search must not leave a fresh reply to its owner, since a call is about to be given up. */
  #isUrgent = false;
  #next: Promise<void> | undefined;
  #latest: Promise<void> = Promise.resolve();
  #restUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly queue: Destination,
  ) {
    Adoption.on(broker).sweepers.add(this);
  }

  /** Searches as far back as a call with this timeout can have begun. */
  allowFor(timeout: number): void {
    this.#longestTimeout = Math.max(this.#longestTimeout, timeout);
  }

  sweepSoon(awaited: AwaitedReply): void {
    const isOwn = awaited.ids.some((id) => id.includes(this.broker.correlationIds.prefix));
    if (isOwn || this.#sought.size >= MOST_SOUGHT) return;
    this.#seek(awaited);
    this.#timer ??= setTimeout(() => void this.#searchNext(), Math.max(0, this.#restUntil - performance.now()));
  }

  sweepNow(awaited: AwaitedReply): Promise<void> {
    this.#seek(awaited);
    this.#isUrgent = true;
    return this.#searchNext();
  }

  async close(): Promise<void> {
    Adoption.on(this.broker).sweepers.delete(this);
    clearTimeout(this.#timer);
    await this.#latest;
  }

  #seek({ ids, deadline }: AwaitedReply): void {
    for (const id of ids) this.#sought.set(id, deadline);
  }

  /** Searches go one after another, and each looks for all that is sought when it begins. */
  #searchNext(): Promise<void> {
    return (this.#next ??= this.#latest =
      this.#latest.then(async () => {
        const sought = this.#sought;
        const isUrgent = this.#isUrgent;
        const startedAt = performance.now();
        this.#sought = new Map();
        this.#isUrgent = false;
        this.#next = undefined;
        await this.#search(sought, isUrgent).catch((error: unknown) =>
          this.broker.log.debug(`cannot search queue ${this.queue.name}: ${reasonOf(error)}`),
        );
        this.#restUntil = startedAt + Math.max(UNCLAIMED_AFTER, (performance.now() - startedAt) / SHARE_OF_TIME);
        clearTimeout(this.#timer);
        this.#timer = undefined;
      }));
  }

  async #search(sought: Map<string, number>, isUrgent: boolean): Promise<void> {
    if (sought.size === 0) return;
    const connection = this.broker.connected();
    const firstDeadline = [...sought.values()].reduce((one, other) => Math.min(one, other));
    const since = Math.max(0, Math.floor(firstDeadline - this.#longestTimeout - CLOCK_MARGIN));
    const over = deferred<void>();
    const offers: Promise<boolean>[] = [];
    const onMessage = (reply: ReceivedMessage) => {
      const isUnclaimed = isUrgent || (reply.sentAt ?? 0) < Date.now() - UNCLAIMED_AFTER;
      if (sought.delete(canonicalId(reply.correlationId ?? '')) && isUnclaimed) {
        offers.push(Adoption.on(this.broker).offer(reply));
      }
      reply.ack();
      if (sought.size === 0) over.resolve();
    };
    const end = () => over.resolve();
    const options = { source: this.queue, prefetch: PREFETCH, bookmark: new Map(), since };
    const subscription = await connection.consume(options, { onMessage, onEnded: end, onDrained: end });
    await waitAtMost(LONGEST_SEARCH, over.promise);
    await Promise.all([subscription.close(), ...offers]);
  }
}
