// Stores results for this process alone. They outlast a reload, and not a restart.
import { BusyMap } from '../proxy/busy-map.js';
import { format2Head, fromFormat2 } from './formats.js';
import { packedSize, Packer, type Packed } from './memory-packing.js';
import { MemoryUsage, type Account } from './memory-usage.js';
import type { CallRecord } from './record.js';
import { mostForCaller, shareFor } from './shares.js';
import { proxyOf, type Change, type Found, type Place, type ResultStore, type Written } from './store.js';
import { Watchers } from './watchers.js';

/** The heap that an unfinished record takes, with its strings. */
const UNFINISHED_BYTES = 768;
/** The heap that a finished record takes beside the text of its place: its `Finished`, and its entry in a Map. */
const FINISHED_BYTES = 176;
/** A Map holds 2 ** 24 entries at most, and up to half of those may be deleted ones. */
const MOST_RECORDS = 2 ** 23;
const SWEEP_EVERY = 250;
const NO_BODY = Buffer.alloc(0);

interface Entry {
  readonly account: Account;
  /** The memory that it takes. */
  readonly size: number;
  /** On the monotonic clock. */
  readonly expiresAt: number;
}

interface Unfinished extends Entry {
  readonly record: CallRecord;
}

type Finished = Entry & Packed;

/** The finished records that are kept equally long. They expire in the order in which they were added. */
interface ExpiryQueue {
  readonly entries: Map<Place, Finished>;
  readonly packer: Packer;
}

export class MemoryStore implements ResultStore {
  readonly description = 'memory';
  readonly problem = undefined;
  readonly firstAttempt = Promise.resolve();
  readonly watchers = new Watchers();
  readonly #unfinished = new BusyMap<Place, Unfinished>();
  /** By the time for which they keep a record. */
  readonly #queues = new Map<number, ExpiryQueue>();
  readonly #usage = new MemoryUsage();
  #sweeper: NodeJS.Timeout | undefined;

  /** `allowance` gives the most bytes for the results of all proxies together. */
  constructor(private readonly allowance: () => number) {}

  write(place: Place, change: Change): Promise<Written> {
    const written = change.mode === 'create' ? this.#create(place, change) : this.#replace(place, change);
    return Promise.resolve(written);
  }

  read(place: Place): Promise<Found | undefined> {
    const entry = this.#find(place);
    if (!entry) return Promise.resolve(undefined);
    const record =
      'record' in entry ? entry.record : fromFormat2(entry.slab.subarray(entry.start, entry.end), entry.largeBody);
    return Promise.resolve({ record, timeToLive: entry.expiresAt - performance.now() });
  }

  close(): Promise<void> {
    this.#removeExpired(Infinity);
    return Promise.resolve();
  }

  #create(place: Place, change: Change): Written {
    if (this.#find(place)) return 'refused';
    const { record, timeToLive, caps } = change;
    const account = this.#usage.accountOf(proxyOf(place), record.account ?? '');
    if (account.proxy.count >= Math.min(caps?.maxCount ?? Infinity, MOST_RECORDS)) return 'full';
    if (!this.#hasRoom(account, UNFINISHED_BYTES, change)) return 'full';
    this.#unfinished.set(place, { record, account, size: UNFINISHED_BYTES, expiresAt: expiryIn(timeToLive) });
    this.#usage.addRecord(account, UNFINISHED_BYTES);
    this.#sweeper ??= setInterval(() => this.#removeExpired(performance.now()), SWEEP_EVERY).unref();
    return 'written';
  }

  #replace(place: Place, change: Change): Written {
    const { mode, record, timeToLive } = change;
    const old = this.#unfinished.get(place);
    if (old?.record.secret !== record.secret) return 'refused';
    if (mode === 'update') {
      this.#unfinished.set(place, { record, account: old.account, size: old.size, expiresAt: expiryIn(timeToLive) });
    } else {
      if (mode === 'finish' && !this.#addFinished(place, change, old)) return 'full';
      this.#removeUnfinished(place, old);
    }
    this.watchers.wake(place);
    return 'written';
  }

  /** False if there is no room for it, even in place of `old`. */
  #addFinished(place: Place, change: Change, { account, size: oldSize }: Unfinished): boolean {
    const { record, timeToLive } = change;
    const head = format2Head(record);
    const body = record.response?.body ?? NO_BODY;
    const size = FINISHED_BYTES + place.length + packedSize(head, body);
    if (!this.#hasRoom(account, size - oldSize, change)) return false;
    const { entries, packer } = this.#queueFor(timeToLive);
    const { slab, start, end, largeBody } = packer.pack(head, body);
    entries.set(place, { slab, start, end, largeBody, account, size, expiresAt: expiryIn(timeToLive) });
    this.#usage.addRecord(account, size);
    return true;
  }

  /** The caller must stay within its share of the proxy's limit, and of the limit for all proxies. */
  #hasRoom({ bytes: held, proxy }: Account, moreBytes: number, { mode, caps }: Change): boolean {
    if (!caps || moreBytes <= 0) return true;
    const share = shareFor(mode);
    const inProxy = mostForCaller(share, caps.maxBytes, proxy.bytes - held);
    const inBridge = mostForCaller(share, this.allowance(), this.#usage.bytes - held);
    return held + moreBytes <= Math.min(inProxy, inBridge);
  }

  #queueFor(timeToLive: number): ExpiryQueue {
    let queue = this.#queues.get(timeToLive);
    if (!queue) {
      queue = { entries: new Map(), packer: new Packer() };
      this.#queues.set(timeToLive, queue);
    }
    return queue;
  }

  #find(place: Place): Unfinished | Finished | undefined {
    const unfinished = this.#unfinished.get(place);
    if (unfinished) return unfinished;
    for (const { entries } of this.#queues.values()) {
      const entry = entries.get(place);
      if (!entry) continue;
      if (entry.expiresAt > performance.now()) return entry;
      this.#removeFinished(entries, place, entry);
    }
    return undefined;
  }

  #removeExpired(now: number): void {
    for (const [place, entry] of this.#unfinished.entries()) {
      if (entry.expiresAt <= now) this.#removeUnfinished(place, entry);
    }
    for (const [timeToLive, { entries }] of this.#queues) {
      for (const [place, entry] of entries) {
        if (entry.expiresAt > now) break;
        this.#removeFinished(entries, place, entry);
      }
      if (entries.size === 0) this.#queues.delete(timeToLive);
    }
    if (!this.#usage.isEmpty) return;
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }

  #removeUnfinished(place: Place, { account, size }: Unfinished): void {
    this.#unfinished.take(place);
    this.#usage.removeRecord(account, size);
  }

  #removeFinished(entries: Map<Place, Finished>, place: Place, { account, size }: Finished): void {
    entries.delete(place);
    this.#usage.removeRecord(account, size);
  }
}

/** A whole number, which V8 keeps in less room than a fraction. */
const expiryIn = (timeToLive: number): number => Math.ceil(performance.now() + timeToLive);
