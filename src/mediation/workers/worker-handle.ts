// The workers themselves, and the memory that they take. `pool.ts` says who may have one.
import type { Fault } from '../../proxy/fault.js';
import type { Budget } from '../../proxy/memory/budget.js';
import type { Value } from '../../expressions/values.js';
import { startProcess, startThread, workerFailure, type Channel } from './channels.js';
import { LEAST_WORKERS } from './pool.js';
import { asBuffer, bodyIn, fromSent, type News, type Outcome, type Progress, type Request } from './protocol.js';
import type { VariableChanges } from './protocol.js';

const MiB = 2 ** 20;
const IDLE_FOR = 30_000;
/** How long an idle worker keeps a call's variables, and how long one lasts that the budget has no room for. */
const BRIEFLY_IDLE = 1000;
/** A worker's heap for each byte of `maxBody`. JSON that is all empty objects needs about this much. */
const HEAP_PER_BYTE = 24;
/** Reloads bring new recipes, and a worker forgets none. */
const MOST_RECIPES = 2000;

/** About what a worker takes once it has started. It reports the real figure with each result. */
export const bytesOfNewWorker = (isProcess: boolean): number => (isProcess ? 72 : 24) * MiB;

/** Who asks for a worker. */
export interface User {
  /** The same for all branches of one call. Undefined where the worker need keep nothing for it. */
  readonly call: object | undefined;
  /** The bridge's budget, in which the worker counts until another bridge uses it or it ends. */
  readonly budget: Budget | undefined;
}

/** What the asker expects of one answer. */
export interface Expectation {
  /** On the monotonic clock. If the job is still running then, the worker is ended, and it fails with `overran()`. */
  readonly deadline: number;
  overran(this: void): Fault;
  note?(this: void, news: Progress): void;
}

interface Pending extends Expectation {
  resolve(result: unknown): void;
  reject(fault: Fault): void;
}

/** The result of a job of a bundle that the worker will not run. */
export const NOT_STARTED = Symbol('not started');

/** Acts once all has been read that workers sent before a time. Timers run before Node reads, and immediates after it. */
export function afterNewsUntil(time: number, act: () => void): NodeJS.Timeout {
  return setTimeout(() => setImmediate(act), Math.max(1, Math.ceil(time - performance.now())));
}

const idle: WorkerHandle[] = [];
let living = 0;

/** A worker, which runs one job at a time so that ending it fails no other. */
export class WorkerHandle {
  /** The recipes that it has been sent. */
  readonly recipes = new Set<string>();
  hasEnded = false;
  /** The memory that it takes. */
  bytes: number;
  readonly #channel: Channel;
  readonly #idleTimer = setTimeout(() => this.#whileIdle(), BRIEFLY_IDLE).unref();
  #idleSince = 0;
  #isSpent = false;
  /** The answers that are due, in order. The first is that of the job that is running. */
  readonly #pending: Pending[] = [];
  #watchdog: NodeJS.Timeout | undefined;
  #budget: Budget | undefined;
  /** The variables that the worker has, and the call that they are from. */
  #variables: ReadonlyMap<string, Value> = new Map();
  #call: object | undefined;

  /** The one that has the call's variables, or else the one that was used last, so that the others come to their end. */
  static take(maxBody: number, isProcess: boolean, user?: User): WorkerHandle {
    const heapMiB = Math.max(256, 2 ** Math.ceil(Math.log2((maxBody * HEAP_PER_BYTE) / MiB)));
    const fitting = idle.filter((worker) => worker.heapMiB === heapMiB && worker.isProcess === isProcess);
    const worker =
      fitting.findLast((one) => one.#call === user?.call) ?? fitting.at(-1) ?? new WorkerHandle(heapMiB, isProcess);
    worker.#leaveIdle();
    if (user?.call) worker.#call = user.call;
    if (user) worker.#countIn(user.budget, worker.bytes);
    return worker;
  }

  static endIdle(): void {
    for (const worker of [...idle]) worker.end();
  }

  private constructor(
    private readonly heapMiB: number,
    readonly isProcess: boolean,
  ) {
    this.bytes = bytesOfNewWorker(isProcess);
    this.#channel = (isProcess ? startProcess : startThread)(heapMiB, {
      onNews: (news) => this.#hear(news),
      onEnd: (fault) => this.end(fault),
    });
    living++;
  }

  get isBusy(): boolean {
    return this.#pending.length > 0;
  }

  /** What the next job must carry for the worker to have these variables. Undefined if it has just these. */
  changesFor(variables: ReadonlyMap<string, Value>): VariableChanges | undefined {
    const known = this.#variables;
    const changed = [...variables].filter(([name, value]) => !known.has(name) || known.get(name) !== value);
    if (changed.length === 0 && variables.size === known.size) return undefined;
    this.#variables = new Map(variables);
    return { names: [...variables.keys()], changed: new Map(changed) };
  }

  ask(request: Request, expectation: Expectation): Promise<unknown> {
    return this.askForEach(request, [expectation])[0] as Promise<unknown>;
  }

  /** For a bundle, which has an answer for each job. */
  askForEach(request: Request, expectations: readonly Expectation[]): Promise<unknown>[] {
    const answers = expectations.map(
      (expectation) => new Promise((resolve, reject) => this.#pending.push({ ...expectation, resolve, reject })),
    );
    this.#watchRunningJob();
    try {
      this.#channel.send(request);
    } catch (error) {
      // The worker now lacks what it is thought to have, so no other job may use it.
      this.end(workerFailure(error));
    }
    return answers;
  }

  /** Has the worker free what it holds. If a waiting run takes it at once, that job does so, and no message is needed. */
  forgetIfIdle(what: 'payload' | 'all'): void {
    setImmediate(() => idle.includes(this) && this.#forget(what));
  }

  /** It is only the payload while another branch may still need the variables. */
  #forget(what: 'payload' | 'all'): void {
    this.#channel.send(`forget ${what}`);
    if (what === 'payload') return;
    this.#variables = new Map();
    this.#call = undefined;
  }

  /** Lets another run have it. */
  release(): void {
    if (this.hasEnded || this.#isSpent || this.isBusy || this.recipes.size > MOST_RECIPES) return this.end();
    idle.push(this);
    this.#idleSince = performance.now();
    this.#idleTimer.refresh();
  }

  end(fault = workerFailure('its worker was ended')): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    living--;
    this.#leaveIdle();
    this.#countIn(undefined, 0);
    clearTimeout(this.#idleTimer);
    this.#channel.kill();
    this.#pending.shift()?.reject(fault);
    this.#giveUpRest();
  }

  #giveUpRest(): void {
    clearTimeout(this.#watchdog);
    for (const pending of this.#pending.splice(0)) pending.resolve(NOT_STARTED);
  }

  #watchRunningJob(): void {
    clearTimeout(this.#watchdog);
    const [running] = this.#pending;
    if (!running) return;
    this.#watchdog = afterNewsUntil(running.deadline, () => {
      if (this.#pending[0] === running) this.end(running.overran());
    });
  }

  #whileIdle(): void {
    if (!idle.includes(this)) return;
    const budget = this.#budget;
    const isSurplus = living > LEAST_WORKERS && budget !== undefined && budget.inWorkers > budget.workersShare;
    // One that has only read documents at load would take 100 MB of a bridge that may never need it.
    const hasRunNoStep = this.recipes.size === 0;
    if (isSurplus || hasRunNoStep || performance.now() - this.#idleSince >= IDLE_FOR) return this.end();
    if (this.#call) this.#forget('all');
    this.#idleTimer.refresh();
  }

  #leaveIdle(): void {
    if (idle.includes(this)) idle.splice(idle.indexOf(this), 1);
  }

  #countIn(budget: Budget | undefined, bytes: number): void {
    if (this.#budget) this.#budget.inWorkers -= this.bytes;
    if (budget) budget.inWorkers += bytes;
    this.#budget = budget;
    this.bytes = bytes;
  }

  #hear(news: News): void {
    if (news === 'skipping') this.#giveUpRest();
    else if (typeof news === 'object' && 'isSpent' in news) this.#receive(news);
    else this.#pending[0]?.note?.(news);
  }

  #receive({ result, fault, isSpent, bytes }: Outcome): void {
    const pending = this.#pending.shift();
    const body = bodyIn(result);
    this.#watchRunningJob();
    this.#isSpent = isSpent;
    this.#countIn(this.#budget, bytes);
    if (fault) pending?.reject(fromSent(fault));
    else pending?.resolve(body ? { ...(result as object), body: asBuffer(body) } : result);
  }
}
