import { constants, PerformanceObserver, type NodeGCPerformanceDetail, type PerformanceEntry } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { collectGarbage } from '../proxy/garbage.js';

const LARGE_HEAP = 64 * 2 ** 20;
/** V8 applies a new growth only at its next full collection. A heap of this size no longer waits for that. */
const OVERDUE_HEAP = 160 * 2 ** 20;
/** Small messages leave up to 32 MiB of dead buffers between two collections, so more than this is large bodies, if the heap is far smaller. */
const MANY_BUFFERS = 44 * 2 ** 20;
const CHECK_EVERY = 250;
/** Small messages cause none for many seconds. Bodies of middling size cause this many before their buffers pile up. */
const MANY_FULL_COLLECTIONS = 2;
const LARGE_BODIES_REMEMBERED_FOR = 3000;

/** Percentages. 0 leaves the choice to V8. */
const GROWTH = { usual: 0, largeHeap: 30, largeBodies: 1000 };

/**
 * Tells V8 how far memory may grow before the next full collection.
 *
 * It usually allows four times what is in use. With thousands of callers waiting that doubles the memory of the
 * process, so a large heap may grow by only a third. With a small heap and large bodies it is too little: buffers count
 * too, and every few requests would cost a full collection.
 */
export function steerHeapGrowth(): void {
  let growth = GROWTH.usual;
  let largeBodiesUntil = 0;
  let fullCollections = 0;
  let isApplied = true;
  new PerformanceObserver((list) => (fullCollections += list.getEntries().filter(isFullCollection).length)).observe({
    type: 'gc',
  });
  const adjust = () => {
    const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
    if ((buffers > MANY_BUFFERS && buffers > heap * 2) || fullCollections >= MANY_FULL_COLLECTIONS)
      largeBodiesUntil = performance.now() + LARGE_BODIES_REMEMBERED_FOR;
    isApplied ||= fullCollections > 0;
    fullCollections = 0;
    const hasLargeBodies = performance.now() < largeBodiesUntil;
    const wanted = heap > LARGE_HEAP ? GROWTH.largeHeap : hasLargeBodies ? GROWTH.largeBodies : GROWTH.usual;
    if (wanted !== growth) {
      setFlagsFromString(`--heap-growing-percent=${(growth = wanted)}`);
      isApplied = false;
    }
    if (!isApplied && heap > OVERDUE_HEAP) collectGarbage();
  };
  setInterval(adjust, CHECK_EVERY).unref();
}

const isFullCollection = (entry: PerformanceEntry): boolean =>
  (entry as PerformanceEntry & { detail: NodeGCPerformanceDetail }).detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR;
