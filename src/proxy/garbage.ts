import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const LARGE = 256 * 1024;
const COLLECT_AFTER = 16 * 2 ** 20;
/** The share of a budget above which its garbage matters. */
const CROWDED = 0.5;

let garbage = 0;
let collect: (() => void) | undefined;

/**
 * Is told of bytes that are no longer held, and how full their proxy's budget is. V8 frees buffers only when it has
 * other reasons to collect, so near a limit the dead ones would take as much again as the limit allows.
 */
export function noteGarbage(bytes: number, fullness: number, bridge?: { held: number; limit: number }): void {
  if (bytes < LARGE || (fullness < CROWDED && (!bridge || bridge.held / bridge.limit < CROWDED))) return;
  const wasDue = garbage >= COLLECT_AFTER;
  if ((garbage += bytes) < COLLECT_AFTER || wasDue) return;
  setImmediate(() => {
    garbage = 0;
    collectGarbage();
  });
}

/** A full collection, now. */
export function collectGarbage(): void {
  if (!collect) setFlagsFromString('--expose-gc');
  (collect ??= runInNewContext('gc') as () => void)();
}
