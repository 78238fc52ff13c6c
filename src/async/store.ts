/** Where one call's record is kept: `<proxy>/<slot>`. A proxy's name holds no slash. */
export type Place = `${string}/${string}`;

export const proxyOf = (place: Place): string => place.slice(0, place.indexOf('/'));

/**
 * One write. `create` needs an empty place. The others need the place to hold a record that the same `writer`
 * created and that nobody has finished, so that a call has one outcome whoever writes first.
 */
export interface Change {
  readonly mode: 'create' | 'update' | 'finish' | 'remove';
  readonly writer: string;
  readonly text: string;
  readonly timeToLive: number;
  /** Caps on all the records of the proxy, this one included. */
  readonly maxCount?: number;
  readonly maxBytes?: number;
}

/** New calls leave the rest of `maxBytes` to the replies of those that were let in. */
export const ADMITTED_SHARE = 0.8;

export type Written = 'written' | 'refused' | 'full';

export interface Kept {
  readonly text: string;
  /** Until it expires, by the store's own clock. */
  readonly timeToLive: number;
}

/** Keeps texts until they expire, and never drops one to make room. Methods reject with a Fault while it is down. */
export interface ResultStore {
  /** Fit for a log. */
  readonly description: string;
  readonly problem: string | undefined;
  /** Settles after its first try to connect. */
  readonly firstAttempt: Promise<void>;
  readonly watchers: Watchers;
  /** Present where other instances see the same records, and so can finish a call by the id of its reply. */
  readonly replyIndex?: {
    add(replyIds: readonly string[], place: Place, timeToLive: number): Promise<void>;
    find(replyId: string): Promise<Place | undefined>;
  };
  write(place: Place, change: Change): Promise<Written>;
  read(place: Place): Promise<Kept | undefined>;
  close(): Promise<void>;
}

/** Those who wait for a record to change. They may be woken when it has not. */
export class Watchers {
  readonly #byPlace = new Map<string, Set<() => void>>();

  /** Returns the function that stops watching. */
  add(place: Place, listener: () => void): () => void {
    const listeners = this.#byPlace.get(place) ?? new Set();
    this.#byPlace.set(place, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#byPlace.delete(place);
    };
  }

  wake(place: string): void {
    for (const listener of this.#byPlace.get(place) ?? []) listener();
  }

  wakeAll(): void {
    for (const place of this.#byPlace.keys()) this.wake(place);
  }
}
