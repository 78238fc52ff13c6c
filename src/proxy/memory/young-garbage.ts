// Asks V8 for a quick collection of its young objects, at the moments when that saves it a slower one. In a program
// that has no `gc`, nothing here has any effect.
import { getHeapStatistics } from 'node:v8';
import { collectYoungObjects } from './garbage.js';

/** Smaller buffers come with enough other garbage that V8 collects in time. */
const LARGE_RELEASE = 16 * 1024;
const MOST_DEAD_BUFFERS = 8 * 2 ** 20;
/** Half of the young generation of a worker thread. */
const MOST_GROWTH_IN_WORKER = 4 * 2 ** 20;

let deadBytes = 0;
let isDue = false;

/**
 * Counts the bytes of buffers that calls no longer hold. They lie outside V8's heap, and Node 24 and later let them pile
 * up until only a full collection will do, which takes a third of the CPU of a bridge that carries bodies of 100 KiB.
 *
 * A buffer that lives through two collections counts as old, so the next one waits until as much has died as is still held.
 */
export function noteDeadBuffers(bytes: number, stillHeld: number): void {
  if (bytes < LARGE_RELEASE) return;
  deadBytes += bytes;
  if (isDue || deadBytes < Math.max(MOST_DEAD_BUFFERS, stillHeld)) return;
  isDue = true;
  setImmediate(() => {
    isDue = false;
    deadBytes = 0;
    collectYoungObjects();
  });
}

let bytesAfterCollection = 0;

function bytesInUse(): number {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  return heap + buffers;
}

/** For a worker. Between two jobs a collection finds next to nothing alive, and during one it would copy the job's trees. */
export function collectBetweenJobs(): void {
  const bytes = bytesInUse();
  bytesAfterCollection = Math.min(bytesAfterCollection, bytes);
  if (bytes - bytesAfterCollection < MOST_GROWTH_IN_WORKER) return;
  collectYoungObjects();
  bytesAfterCollection = bytesInUse();
}
