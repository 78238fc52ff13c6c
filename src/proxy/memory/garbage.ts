// Asks V8 to collect garbage when dead buffers would otherwise take the process past its memory budget.

/** Fewer bytes than this are left to V8. */
const LARGE_RELEASE = 256 * 1024;
const COLLECT_AFTER_BYTES = 16 * 2 ** 20;
/** The share of a budget above which its garbage matters. */
const CROWDED = 0.5;

let garbageBytes = 0;
/** Node has `gc` only with `--expose-gc`. Flags are the application's to set, so this file sets none. */
let gc = globalThis.gc;

/** Needs no flag and opens no port, but takes about twice as long as `gc`. */
async function collectThroughInspector(): Promise<void> {
  try {
    const { Session } = await import('node:inspector');
    const session = new Session();
    session.connect();
    // A session must not be closed from within its own callback.
    session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
  } catch {
    // Node was built without an inspector, or forbids it. V8 then collects in its own time.
  }
}

/** For a program that has got V8's `gc` since Node started. */
export function useCollector(exposed: NodeJS.GCFunction): void {
  gc = exposed;
}

/** The inspector has no way to ask for this. */
export function collectYoungObjects(): void {
  gc?.({ type: 'minor' });
}

/**
 * Counts bytes that are no longer held, given how full their proxy's budget is. V8 frees buffers only when it has
 * other reasons to collect, so near a limit the dead ones would take as much again as the limit allows.
 */
export function noteGarbage(bytes: number, fullness: number): void {
  if (bytes < LARGE_RELEASE || fullness < CROWDED) return;
  const wasDue = garbageBytes >= COLLECT_AFTER_BYTES;
  garbageBytes += bytes;
  if (garbageBytes < COLLECT_AFTER_BYTES || wasDue) return;
  setImmediate(() => {
    garbageBytes = 0;
    void (gc ?? collectThroughInspector)();
  });
}
