// The workers themselves. `pool.ts` says who may have one.
import type { Fault } from '../../proxy/fault.js';
import { startProcess, startThread, workerFailure, type Channel } from './channels.js';
import { asBuffer, bodyIn, fromSent, type Outcome, type Progress, type Request } from './protocol.js';

const MiB = 2 ** 20;
const IDLE_FOR = 30_000;
/** A worker's heap for each byte of `maxBody`. JSON that is all empty objects needs about this much. */
const HEAP_PER_BYTE = 24;
/** Reloads bring new recipes, and a worker forgets none. */
const MOST_RECIPES = 2000;

const idle: WorkerHandle[] = [];

/** A worker, which has one request at a time so that ending it fails no other. */
export class WorkerHandle {
  /** The recipes that it has been sent. */
  readonly recipes = new Set<string>();
  hasEnded = false;
  readonly #channel: Channel;
  readonly #idleTimer = setTimeout(() => idle.includes(this) && this.end(), IDLE_FOR).unref();
  #isSpent = false;
  #pending: { resolve(result: unknown): void; reject(fault: Fault): void; note(news: Progress): void } | undefined;

  /** The one that was used last, so that the others come to their end. */
  static take(maxBody: number, isProcess: boolean): WorkerHandle {
    const heapMiB = Math.max(256, 2 ** Math.ceil(Math.log2((maxBody * HEAP_PER_BYTE) / MiB)));
    const at = idle.findLastIndex((worker) => worker.heapMiB === heapMiB && worker.isProcess === isProcess);
    return at < 0 ? new WorkerHandle(heapMiB, isProcess) : (idle.splice(at, 1)[0] as WorkerHandle);
  }

  static endIdle(): void {
    for (const worker of [...idle]) worker.end();
  }

  private constructor(
    private readonly heapMiB: number,
    readonly isProcess: boolean,
  ) {
    this.#channel = (isProcess ? startProcess : startThread)(heapMiB, {
      onNews: (news) =>
        typeof news === 'object' && 'isSpent' in news ? this.#receive(news) : this.#pending?.note(news),
      onEnd: (fault) => this.end(fault),
    });
  }

  get isBusy(): boolean {
    return this.#pending !== undefined;
  }

  /** Resolves with the result. After `timeout` milliseconds the worker is ended, and this rejects with `overran()`. */
  ask(request: Request, timeout: number, overran: () => Fault, note: (news: Progress) => void = () => {}) {
    this.#channel.send(request);
    const watchdog = setTimeout(() => this.end(overran()), timeout);
    return new Promise((resolve, reject) => (this.#pending = { resolve, reject, note })).finally(() =>
      clearTimeout(watchdog),
    );
  }

  /** Lets another run have it. `holdsMuch` has it free its last payload now, and not at its next job. */
  release(holdsMuch: boolean): void {
    if (this.hasEnded || this.#isSpent || this.isBusy || this.recipes.size > MOST_RECIPES) return this.end();
    if (holdsMuch) this.#channel.send('forget');
    idle.push(this);
    this.#idleTimer.refresh();
  }

  end(fault = workerFailure('its worker was ended')): void {
    this.hasEnded = true;
    if (idle.includes(this)) idle.splice(idle.indexOf(this), 1);
    clearTimeout(this.#idleTimer);
    this.#channel.kill();
    this.#pending?.reject(fault);
    this.#pending = undefined;
  }

  #receive({ result, fault, isSpent }: Outcome): void {
    const [pending, body] = [this.#pending, bodyIn(result)];
    [this.#pending, this.#isSpent] = [undefined, isSpent];
    if (fault) pending?.reject(fromSent(fault));
    else pending?.resolve(body ? { ...(result as object), body: asBuffer(body) } : result);
  }
}
