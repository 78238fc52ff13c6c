import type { ResultSettings } from '../config/schema/operations.js';
import { waitAtMost } from '../proxy/durations.js';
import type { Exchange } from '../proxy/exchange.js';
import { Fault } from '../proxy/fault.js';
import { finished, openRecord, type CallRecord } from './record.js';
import { ADMITTED_SHARE, type Change, type Place, type ResultStore, type Written } from './store.js';

/** After a call's deadline, the time that its instance has to store the outcome before it is taken for dead. */
const GRACE = 2000;
const SEARCH_EVERY = 1000;

/** Looks on the reply queues for what dead instances left there. */
export interface OrphanSearch {
  soon(): void;
  now(): Promise<void>;
}

interface Wait {
  /** A record that is done always ends the wait. */
  readonly until: (record: CallRecord) => boolean;
  /** Ends the wait when it is aborted. */
  readonly exchange: Exchange;
  readonly patience?: number;
  readonly orphans: OrphanSearch;
}

/** The life of a call's record in a store, whichever instance moves it on. */
export class Results {
  constructor(readonly store: ResultStore) {}

  /** False if the place is taken. */
  async claim(place: Place, record: CallRecord, timeLeft: number, caps: ResultSettings): Promise<boolean> {
    const limits = { maxCount: caps.maxCount, maxBytes: Math.floor(caps.maxBytes * ADMITTED_SHARE) };
    const written = await this.#write(place, 'create', record, timeLeft + GRACE, limits);
    if (written !== 'full') return written === 'written';
    const cause =
      'raise results.maxCount, results.maxBytes or the top-level limits.maxBuffered, or lower results.keepFor';
    throw new Fault('overloaded', 'not-sent', 'no more results can be kept until some expire', cause);
  }

  /** Records that the broker has the request, and by which ids its reply can be found. */
  async confirm(place: Place, record: CallRecord, timeLeft: number): Promise<void> {
    const { awaiting, keepFor } = record;
    await Promise.all([
      awaiting && this.store.replyIndex?.add(awaiting.replyIds, place, timeLeft + GRACE + keepFor),
      this.#write(place, 'update', record, timeLeft + GRACE),
    ]);
  }

  /**
   * `refused` if the call has an outcome already. Where the reply does not fit, an error is kept in its place, once
   * `parkReply` has put the reply on a queue and resolved with its name.
   */
  async finish(
    place: Place,
    done: CallRecord,
    maxBytes?: number,
    parkReply?: () => Promise<string | undefined>,
  ): Promise<Written> {
    const written = await this.#write(place, 'finish', done, 0, { maxBytes });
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
    const kept = await this.store.read(place);
    return kept && openRecord(kept.text);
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
        const kept = await this.store.read(place);
        if (!kept) return undefined;
        const record = openRecord(kept.text);
        if (record.state === 'done') return record;
        const overdueIn = kept.timeToLive - record.keepFor;
        if (overdueIn <= 0) {
          await this.#finishAbandoned(place, record, orphans);
          continue;
        }
        if (until(record)) return record;
        if (record.awaiting) orphans.soon();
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

  async #finishAbandoned(place: Place, record: CallRecord, orphans: OrphanSearch): Promise<void> {
    if (record.awaiting) await orphans.now();
    const detail = 'the instance that took the request stored no outcome by its deadline';
    const fault = new Fault('timeout', record.state === 'pending' ? 'sent' : 'unknown', detail);
    await this.finish(place, finished(record, fault));
  }

  #write(place: Place, mode: Change['mode'], record: CallRecord, timeLeft: number, caps?: Partial<Change>) {
    const timeToLive = timeLeft + record.keepFor;
    return this.store.write(place, { mode, writer: record.secret, text: JSON.stringify(record), timeToLive, ...caps });
  }
}
