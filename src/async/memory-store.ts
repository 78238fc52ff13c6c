import { LONGEST_DURATION } from '../proxy/durations.js';
import {
  ADMITTED_SHARE,
  proxyOf,
  Watchers,
  type Change,
  type Kept,
  type Place,
  type ResultStore,
  type Written,
} from './store.js';

interface Entry {
  /** Undefined once the call is finished. */
  readonly writer: string | undefined;
  /** Outside the heap, whose limit may be far below the configured cap. */
  readonly bytes: Buffer;
  readonly expiresAt: number;
  readonly timer: NodeJS.Timeout;
}

/** Results for this process alone. They outlast a reload, and not a restart. */
export class MemoryStore implements ResultStore {
  readonly description = 'memory';
  readonly problem = undefined;
  readonly firstAttempt = Promise.resolve();
  readonly watchers = new Watchers();
  readonly #entries = new Map<Place, Entry>();
  readonly #usage = new Map<string, { count: number; bytes: number }>();
  #bytes = 0;

  /** `allowance` gives the most bytes for the results of all proxies together. */
  constructor(private readonly allowance: () => number) {}

  write(place: Place, change: Change): Promise<Written> {
    return Promise.resolve(this.#write(place, change));
  }

  read(place: Place): Promise<Kept | undefined> {
    const entry = this.#entries.get(place);
    return Promise.resolve(entry && { text: entry.bytes.toString(), timeToLive: entry.expiresAt - performance.now() });
  }

  close(): Promise<void> {
    for (const place of this.#entries.keys()) this.#remove(place);
    return Promise.resolve();
  }

  #write(place: Place, { mode, writer, text, timeToLive, maxCount = Infinity, maxBytes = Infinity }: Change): Written {
    const old = this.#entries.get(place);
    if (mode === 'create' ? old : old?.writer !== writer) return 'refused';
    const size = Buffer.byteLength(text);
    const used = this.#usage.get(proxyOf(place)) ?? { count: 0, bytes: 0 };
    if (used.count + (old ? 0 : 1) > maxCount || used.bytes - (old?.bytes.length ?? 0) + size > maxBytes) return 'full';
    const share = this.allowance() * (mode === 'create' ? ADMITTED_SHARE : 1);
    if (maxBytes !== Infinity && this.#bytes - (old?.bytes.length ?? 0) + size > share) return 'full';
    this.#remove(place);
    if (mode !== 'remove') {
      // A slice of Node's shared pool would keep the whole pool alive.
      const bytes = Buffer.alloc(size, text);
      const timer = setTimeout(() => this.#remove(place), Math.min(timeToLive, LONGEST_DURATION)).unref();
      const expiresAt = performance.now() + timeToLive;
      this.#entries.set(place, { writer: mode === 'finish' ? undefined : writer, bytes, expiresAt, timer });
      this.#account(place, 1, size);
    }
    this.watchers.wake(place);
    return 'written';
  }

  #remove(place: Place): void {
    const entry = this.#entries.get(place);
    if (!entry) return;
    clearTimeout(entry.timer);
    this.#entries.delete(place);
    this.#account(place, -1, -entry.bytes.length);
  }

  #account(place: Place, count: number, bytes: number): void {
    this.#bytes += bytes;
    const proxy = proxyOf(place);
    const used = this.#usage.get(proxy) ?? { count: 0, bytes: 0 };
    if (used.count + count === 0) this.#usage.delete(proxy);
    else this.#usage.set(proxy, { count: used.count + count, bytes: used.bytes + bytes });
  }
}
