// Asks V8 to collect garbage.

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

export function collectEverything(): void {
  if (gc) gc();
  else void collectThroughInspector();
}

/** Does nothing without `gc`, since the inspector has no way to ask for this. */
export function collectYoungObjects(): void {
  gc?.({ type: 'minor' });
}
