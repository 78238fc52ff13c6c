// A Map that stays cheap for the garbage collector while its entries change quickly.

const RENEW_AFTER = 1000;

/**
 * A Map for entries that come and go with every call. V8 links each of a Map's discarded tables to the next, so once
 * one has reached the old generation, every later one follows it there with the calls that it held. That doubles the
 * time spent collecting garbage. Moving to a new Map now and then ends the chain.
 */
export class BusyMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deletions = 0;

  get size(): number {
    return this.#map.size;
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  /** Removes an entry, and returns its value. */
  take(key: Key): Value | undefined {
    const value = this.#map.get(key);
    if (value === undefined) return undefined;
    this.#map.delete(key);
    if (++this.#deletions > RENEW_AFTER + this.#map.size * 4) {
      this.#map = new Map(this.#map);
      this.#deletions = 0;
    }
    return value;
  }

  oldest(): Value | undefined {
    return this.#map.values().next().value;
  }

  /** A copy, oldest first. */
  entries(): [Key, Value][] {
    return [...this.#map];
  }

  takeAll(): Value[] {
    const values = [...this.#map.values()];
    this.#map = new Map();
    return values;
  }
}
