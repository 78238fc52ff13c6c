// Counts the requests of a proxy's callers in fixed windows of time.
import type { Eventually } from '../../../proxy/eventually.js';

/** Callers beyond this many in one window count as `EVERYONE`, so that changing address cannot fill the memory. */
export const MOST_CALLERS = 100_000;
export const EVERYONE = '';

export interface Tally {
  /** The caller's requests in this window, the new one included. */
  readonly count: number;
  /** Milliseconds until the window ends. */
  readonly timeLeft: number;
}

export interface RateCounter {
  /** Never rejects. */
  add(caller: string): Eventually<Tally>;
}

/** One window for the whole proxy: all counts are dropped together when it ends, so there is no timer. */
export class MemoryCounter implements RateCounter {
  #counts = new Map<string, number>();
  #windowEndsAt = 0;

  constructor(private readonly per: number) {}

  add(caller: string): Tally {
    const now = performance.now();
    if (now >= this.#windowEndsAt) {
      this.#counts = new Map();
      this.#windowEndsAt = now + this.per;
    }
    const key = this.#counts.has(caller) || this.#counts.size < MOST_CALLERS ? caller : EVERYONE;
    const count = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    return { count, timeLeft: this.#windowEndsAt - now };
  }
}
