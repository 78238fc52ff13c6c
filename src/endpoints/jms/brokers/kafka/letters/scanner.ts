// Reads stretches of a topic's partitions, one after another and with no group.
import { deferred } from '../../../../../proxy/deferred.js';
import { Fault } from '../../../../../proxy/fault.js';
import type { Cluster } from '../cluster.js';
import { Feed, type PartitionReader } from '../consuming/feed.js';

/** More than can be sent, so that a letter is read whole even from a topic that compresses it. */
const LARGEST_LETTER = 128 * 2 ** 20;

export class Scanner {
  readonly #feed: Feed;
  /** Rejects when the scanner ends, with the reason. */
  readonly #ending = deferred<never>();

  constructor(cluster: Cluster, topic: string, prefetch: number) {
    this.#feed = new Feed(cluster, topic, { prefetch, maxBody: () => LARGEST_LETTER, onFailed: this.close });
    this.#ending.promise.catch(() => undefined);
  }

  /**
   * Resolves with the offset that it has come to, once that is `end` or later. It is earlier only where a transaction
   * is still open. With an infinite `end`, it reads on until the scanner ends.
   */
  read(partition: number, start: number, end: number, reader: PartitionReader): Promise<number> {
    if (start >= end) return Promise.resolve(start);
    const reached = deferred<number>();
    const onPassed = (offset: number, isAtEnd: boolean) => {
      reader.onPassed?.(offset, isAtEnd);
      if (offset < end && (!isAtEnd || end === Infinity)) return;
      this.#feed.remove(partition);
      reached.resolve(offset);
    };
    this.#feed.add(partition, start, { ...reader, onPassed });
    return Promise.race([reached.promise, this.#ending.promise]);
  }

  readonly close = (reason = new Fault('cancelled', 'not-sent', 'the reading was ended')): void => {
    this.#feed.close();
    this.#ending.reject(reason);
  };
}
