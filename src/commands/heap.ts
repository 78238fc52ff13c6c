// Tunes V8's heap for `replyway run`. Only the command sets V8's flags, so an application that embeds the bridge keeps
// its own.
import { constants, PerformanceObserver, type NodeGCPerformanceDetail, type PerformanceEntry } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { collectEverything, useCollector } from '../proxy/memory/collector.js';

const LARGE_HEAP = 64 * 2 ** 20;
/** V8 applies a new growth only at its next full collection. Above this size, that collection is forced. */
const OVERDUE_HEAP = 160 * 2 ** 20;
/** More bytes of buffers than this, beside a small heap, mean large bodies. Small messages leave up to 32 MiB. */
const MANY_BUFFERS = 44 * 2 ** 20;
const CHECK_EVERY = 250;
/** So many full collections between two checks also mean large bodies. Small messages cause none for many seconds. */
const MANY_FULL_COLLECTIONS = 2;
const LARGE_BODIES_REMEMBERED_FOR = 3000;

/** How far the heap may grow before the next full collection, in percent. */
const GROWTH = { usual: 100, largeHeap: 30, largeBodies: 1000 };

/** Call it once the bridge has started. After any flag has changed, Node compiles its own modules without their cache. */
export function tuneHeap(): void {
  setFlagsFromString('--expose-gc');
  // The flag gives `gc` only to contexts that are made later, which include those of worker threads.
  useCollector(runInNewContext('gc') as NodeJS.GCFunction);
  steerHeapGrowth();
}

/**
 * Tells V8 how far memory may grow before the next full collection.
 *
 * By itself it allows four times what is in use, which can double the memory of the process. So a small heap may grow
 * to twice its size, and a large one, as with thousands of callers waiting, by only a third. With a small heap and large
 * bodies that is too little: buffers count too, and every few requests would cost a full collection. So no one setting
 * at start can replace this.
 */
function steerHeapGrowth(): void {
  let growth: number | undefined;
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
      growth = wanted;
      setFlagsFromString(`--heap-growing-percent=${growth}`);
      isApplied = false;
    }
    if (!isApplied && heap > OVERDUE_HEAP) collectEverything();
  };
  setInterval(adjust, CHECK_EVERY).unref();
}

const isFullCollection = (entry: PerformanceEntry): boolean =>
  (entry as PerformanceEntry & { detail: NodeGCPerformanceDetail }).detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR;
