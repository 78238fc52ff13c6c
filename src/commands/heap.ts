import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const LARGE_HEAP = 64 * 2 ** 20;

/**
 * V8 lets a heap grow to four times what is in use before it collects. That is cheap while the heap is small, but
 * with thousands of callers waiting it doubles the memory of the process, so a large heap may grow by only a third.
 */
export function restrainHeapGrowth(): void {
  let isRestrained = false;
  const adjust = () => {
    const isLarge = getHeapStatistics().used_heap_size > LARGE_HEAP;
    // 0 gives the choice back to V8.
    if (isLarge !== isRestrained) setFlagsFromString(`--heap-growing-percent=${isLarge ? 30 : 0}`);
    isRestrained = isLarge;
  };
  setInterval(adjust, 250).unref();
}
