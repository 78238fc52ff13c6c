// Has a worker's young objects collected between its jobs.
import { getHeapStatistics } from 'node:v8';
import { collectYoungObjects } from './collector.js';

/** Half of the young generation of a worker thread. */
const MOST_GROWTH_IN_WORKER = 4 * 2 ** 20;

let bytesAfterCollection = 0;

function bytesInUse(): number {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  return heap + buffers;
}

/** Between two jobs a collection finds next to nothing alive, and during one it would copy the job's trees. */
export function collectBetweenJobs(): void {
  const bytes = bytesInUse();
  bytesAfterCollection = Math.min(bytesAfterCollection, bytes);
  if (bytes - bytesAfterCollection < MOST_GROWTH_IN_WORKER) return;
  collectYoungObjects();
  bytesAfterCollection = bytesInUse();
}
