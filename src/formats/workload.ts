// What work may know of the thread that it runs on.

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

export const workload = {
  isInWorker: false,
  /** In a worker, writes a line to the log of the job's proxy. */
  log: (() => {}) as (level: LogLevel, line: string) => void,
  /** In a worker, says that the job waits for something, so that another may have the core. */
  leaveCore: (): void => {},
  /** In a worker, raises the bound on the XML libraries' memory for a job that runs a stylesheet on so many bytes. */
  allowStylesheetFor: (() => {}) as (inputBytes: number) => void,
  /** In a worker, the memory that engines other than libxml2 hold outside the heap. It never shrinks. */
  engineBytes: (): number => 0,
};
