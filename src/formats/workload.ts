// What decides where a step's work runs. Work starts on the main thread, and throws NEEDS_WORKER on meeting something large.

/** The most that the main thread reads or parses. At these sizes no ordinary expression takes it a millisecond. */
export const LIGHT = { bytes: 16_384, nodes: 2000, depth: 16, xpathOperations: 200_000, patternSteps: 2_000_000 };

export const NEEDS_WORKER = new Error('the work is too large for the main thread');

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

export const workload = {
  isInWorker: false,
  /** In a worker, writes a line to the log of the job's proxy. */
  log: (() => {}) as (level: LogLevel, line: string) => void,
  /** In a worker, says that the job waits for something, so that another may have the core. */
  leaveCore: (): void => {},
};

export function needWorkerIf(isHeavy: boolean): void {
  if (isHeavy && !workload.isInWorker) throw NEEDS_WORKER;
}

/** Thrown by work that finds it needs a library. The work starts again once `loading` resolves. */
export class NeedsLibrary extends Error {
  constructor(readonly loading: Promise<unknown>) {
    super('a library is not loaded yet');
  }
}

/** A library that is loaded when work first meets a payload that needs it. */
export function onDemand<Library>(load: () => Promise<Library>): () => Library {
  let library: Library | undefined;
  return () => {
    if (!library) throw new NeedsLibrary(load().then((loaded) => (library = loaded)));
    return library;
  };
}

/** Work that always needs a worker, so that only workers load its engine. */
export async function onlyInWorker<Work>(load: () => Promise<Work>): Promise<Work | (() => never)> {
  if (workload.isInWorker) return load();
  return () => {
    throw NEEDS_WORKER;
  };
}
