// Keeps something that is fetched from a server and goes out of date, such as a token or a key set.
import { waitAtMost } from '../../proxy/durations.js';
import type { Eventually } from '../../proxy/eventually.js';
import type { Exchange } from '../../proxy/exchange.js';

/** A renewal that takes longer than this goes on in the background, while calls use the old value. */
const LONGEST_WAIT = 1000;
/** While the old value is still valid, a renewal that has failed is not tried again for this long. */
const PAUSE_AFTER_FAILURE = 2000;

/** The times are on the monotonic clock. */
export interface Fetched<Value> {
  readonly value: Value;
  readonly renewAt: number;
  /** Until then the value is still used if it cannot be renewed. */
  readonly expiresAt: number;
}

/** All calls share the value, and the one request that renews it. It has no timer: a call starts each renewal. */
export class Renewable<Value> {
  #fetched: Fetched<Value> | undefined;
  #renewal: { readonly result: Promise<Value>; readonly startedAt: number } | undefined;
  /** Set while the last renewal has failed. */
  #failure: { readonly error: unknown; readonly at: number } | undefined;

  constructor(
    private readonly fetch: () => Promise<Fetched<Value>>,
    /** Is told when renewals begin to fail while the old value is valid, since no call then shows it. */
    private readonly onKeepingOld: (error: unknown) => void,
  ) {}

  /** Rejects only if there is no valid value and none can be fetched. */
  current(exchange: Exchange): Eventually<Value> {
    const old = this.#valid();
    if (!old) return this.renew();
    if (performance.now() < old.renewAt) return old.value;
    const settled = this.renew().catch(() => undefined);
    const waited = performance.now() - (this.#renewal?.startedAt ?? 0);
    if (this.#failure || waited >= LONGEST_WAIT) return old.value;
    const wait = Math.min(LONGEST_WAIT - waited, exchange.remaining() / 2, (old.expiresAt - performance.now()) / 2);
    return waitAtMost(wait, settled).then(() => this.#valid()?.value ?? this.renew());
  }

  /** Fetches a new value now, or joins the fetch that has begun. In the pause after a failure, it repeats that. */
  async renew(): Promise<Value> {
    const now = performance.now();
    if (this.#failure && now < this.#failure.at + PAUSE_AFTER_FAILURE && this.#valid()) throw this.#failure.error;
    this.#renewal ??= { result: this.#fetchAndKeep().finally(() => (this.#renewal = undefined)), startedAt: now };
    return this.#renewal.result;
  }

  /** Forgets a value that has turned out to be invalid, unless it has been replaced already. */
  discard(value: Value): void {
    if (this.#fetched?.value === value) this.#fetched = undefined;
  }

  #valid(): Fetched<Value> | undefined {
    return this.#fetched && performance.now() < this.#fetched.expiresAt ? this.#fetched : undefined;
  }

  async #fetchAndKeep(): Promise<Value> {
    try {
      this.#fetched = await this.fetch();
      this.#failure = undefined;
      return this.#fetched.value;
    } catch (error) {
      if (!this.#failure && this.#valid()) this.onKeepingOld(error);
      this.#failure = { error, at: performance.now() };
      throw error;
    }
  }
}
