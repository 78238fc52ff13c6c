// Counts the bytes that calls release, and has them collected sooner than V8 would.
import { collectEverything, collectYoungObjects } from './collector.js';

/** Dead bytes that are waiting for one kind of collection. */
class DeadBytes {
  #bytes = 0;
  #isDue = false;

  constructor(private readonly collect: () => void) {}

  /** Once there are `limit` bytes, they are collected at the end of this turn of the event loop. */
  add(bytes: number, limit: number): void {
    this.#bytes += bytes;
    if (this.#isDue || this.#bytes < limit) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      this.#bytes = 0;
      this.collect();
    });
  }
}

/** A release of fewer bytes than `leastRelease` is left to V8. */
const FULL = { leastRelease: 256 * 1024, collectAfter: 16 * 2 ** 20 };
const YOUNG = { leastRelease: 16 * 1024, collectAfter: 8 * 2 ** 20 };
/** The share of a budget above which its garbage matters. */
const CROWDED = 0.5;

const forFullCollection = new DeadBytes(collectEverything);
const forYoungCollection = new DeadBytes(collectYoungObjects);

/**
 * Counts bytes that are no longer held, given how full their proxy's budget is. V8 frees buffers only when it has
 * other reasons to collect, so near a limit the dead ones would take as much again as the limit allows.
 */
export function noteGarbage(bytes: number, fullness: number): void {
  if (bytes >= FULL.leastRelease && fullness >= CROWDED) forFullCollection.add(bytes, FULL.collectAfter);
}

/**
 * Counts the bytes of buffers that calls no longer hold. They lie outside V8's heap, and Node 24 and later let them pile
 * up until only a full collection will do, which takes a third of the CPU of a bridge that carries bodies of 100 KiB.
 *
 * A buffer that lives through two collections counts as old, so the next one waits until as much has died as is still held.
 */
export function noteDeadBuffers(bytes: number, stillHeld: number): void {
  if (bytes >= YOUNG.leastRelease) forYoungCollection.add(bytes, Math.max(YOUNG.collectAfter, stillHeld));
}

/** Counts a chunk that was copied into its body. Node 24 keeps so many of them that a full budget takes half as much again. */
export function noteCopiedChunk(bytes: number, fullness: number): void {
  if (fullness >= CROWDED) forYoungCollection.add(bytes, YOUNG.collectAfter);
}
