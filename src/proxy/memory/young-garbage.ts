// Asks V8 for a quick collection of its young objects once calls have left many dead buffers.
//
// Buffers lie outside V8's heap, so they do not fill its young generation. Node 24 and later let them pile up until only a
// full collection will do, which takes a third of the CPU of a bridge that carries bodies of 100 KiB.
import { collectYoungObjects } from './garbage.js';

/** Smaller buffers come with enough other garbage that V8 collects in time. */
const LARGE_RELEASE = 16 * 1024;
const COLLECT_AFTER_BYTES = 8 * 2 ** 20;

let garbageBytes = 0;
let isDue = false;

/**
 * Counts bytes that are no longer held. A buffer that lives through two collections counts as old, so the next one waits
 * until as much has died as is still held. It does nothing in a program that has no `gc`.
 */
export function noteYoungGarbage(bytes: number, stillHeld: number): void {
  if (bytes < LARGE_RELEASE) return;
  garbageBytes += bytes;
  if (isDue || garbageBytes < Math.max(COLLECT_AFTER_BYTES, stillHeld)) return;
  isDue = true;
  setImmediate(() => {
    isDue = false;
    garbageBytes = 0;
    collectYoungObjects();
  });
}
