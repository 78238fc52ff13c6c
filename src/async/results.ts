// Moves a call's record through its states in a store, whichever instance began the call.
import type { AwaitedReply } from '../endpoints/jms/replies/adoption.js';
import { waitAtMost } from '../proxy/durations.js';
import type { Exchange } from '../proxy/exchange.js';
import { Fault } from '../proxy/fault.js';
import { finished, type CallRecord } from './record.js';
import type { Caps, Change, Place, ResultStore, Written } from './store.js';

/** After a call's deadline, the time that its instance has to store the outcome before it is taken for dead. */
const GRACE = 2000;
const SEARCH_EVERY = 1000;

/** Looks on the reply queues for orphans: replies to the calls of instances that have died. */
export interface OrphanSearch {
  soon(awaited: AwaitedReply): void;
  now(awaited: AwaitedReply): Promise<void>;
}

interface Wait {
  /** Whether to stop waiting at this record. One that is done always ends the wait. */
  readonly until: (record: CallRecord) => boolean;
  /** Ends the wait when it is aborted. */
  readonly exchange: Exchange;
  /** The most milliseconds to wait. */
  readonly patience?: number;
  readonly orphans: OrphanSearch;
}

export class Results {
  constructor(readonly store: ResultStore) {}

  /** Stores the record of a new call. False if the place is taken. */
  async claim(place: Place, record: CallRecord, timeLeft: number, caps: Caps): Promise<boolean> {
    const written = await this.#write(place, 'create', record, timeLeft + GRACE, caps);
    if (written !== 'full') return written === 'written';
    const count = caps.maxCount === undefined ? '' : 'results.maxCount, ';
    const cause = `raise ${count}results.maxBytes or the top-level limits.maxBuffered, or lower results.keepFor`;
    throw new Fault('overloaded', 'not-sent', 'no more results can be kept for this caller until some expire', cause);
  }

  /** Records that the broker has the request, and by which ids its reply can be found. */
  confirm(place: Place, record: CallRecord, timeLeft: number): Promise<Written> {
    return this.#write(place, 'update', record, timeLeft + GRACE);
  }

  /**
   * Stores an outcome. Gives `refused` if the call has an outcome already. Where the reply does not fit, an error is kept in its place, once
   * `parkReply` has put the reply on a queue and resolved with its name.
   */
  async finish(
    place: Place,
    done: CallRecord,
    caps?: Pick<Caps, 'maxBytes'>,
    parkReply?: () => Promise<string | undefined>,
  ): Promise<Written> {
    const written = await this.#write(place, 'finish', done, 0, caps);
    if (written !== 'full') return written;
    const queue = await parkReply?.();
    const fate = queue === undefined ? '' : `, so it is parked on ${queue}`;
    const fault = new Fault('bad-reply', 'sent', `the answer came, but there was no room to keep it${fate}`);
    return (await this.#write(place, 'finish', finished(done, fault), 0)) === 'refused' ? 'refused' : 'full';
  }

  /** Frees the key of a request that was never sent. */
  async release(place: Place, record: CallRecord): Promise<void> {
    await this.#write(place, 'remove', record, 0);
  }

  async read(place: Place): Promise<CallRecord | undefined> {
    return (await this.store.read(place))?.record;
  }

  /** The record as it stands when the wait ends, or undefined if there is none. */
  async waitFor(
    place: Place,
    { until, exchange, patience = Infinity, orphans }: Wait,
  ): Promise<CallRecord | undefined> {
    const giveUpAt = performance.now() + patience;
    let wake: () => void;
    const stopWatching = this.store.watchers.add(place, () => wake());
    exchange.onAbort(() => wake());
    try {
      for (;;) {
        const woken = new Promise<void>((resolve) => (wake = resolve));
        const found = await this.store.read(place);
        if (!found) return undefined;
        const { record } = found;
        if (record.state === 'done') return record;
        const overdueIn = found.timeToLive - record.keepFor;
        const awaited = record.awaiting && { ids: record.awaiting.replyIds, deadline: Date.now() + overdueIn - GRACE };
        if (overdueIn <= 0) {
          if (awaited) await orphans.now(awaited);
          await this.#finishAbandoned(place, record);
          continue;
        }
        if (until(record)) return record;
        if (awaited) orphans.soon(awaited);
        const timeLeft = giveUpAt - performance.now();
        if (exchange.aborted || timeLeft <= 0) return record;
        await waitAtMost(Math.min(timeLeft, overdueIn, record.awaiting ? SEARCH_EVERY : exchange.remaining()), woken);
      }
    } finally {
      stopWatching();
    }
  }

  close(): Promise<void> {
    return this.store.close();
  }

  async #finishAbandoned(place: Place, record: CallRecord): Promise<void> {
    const detail = 'the instance that took the request stored no outcome by its deadline';
    const fault = new Fault('timeout', record.state === 'pending' ? 'sent' : 'unknown', detail);
    await this.finish(place, finished(record, fault));
  }

  #write(place: Place, mode: Change['mode'], record: CallRecord, timeLeft: number, caps?: Caps) {
    const timeToLive = timeLeft + record.keepFor;
    return this.store.write(place, { mode, record, timeToLive, caps });
  }
}
