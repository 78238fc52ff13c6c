import { availableParallelism } from 'node:os';
import type { MessagePort } from 'node:worker_threads';
import { Piscina } from 'piscina';
import type { Lease } from '../../proxy/memory.js';

const MiB = 2 ** 20;
/** The same file from `src/` as from `dist/`, since a worker can run only JavaScript. */
const WORKER = new URL('../../../dist/mediation/workers/worker.js', import.meta.url).href;
const MOST_WORKERS = 16;
/** The bridge's budget for each worker that it may have. An idle one takes about half of this. */
const BUDGET_PER_WORKER = 64 * MiB;
const IDLE_FOR = 30_000;
/** A turn that has taken this long no longer keeps others from a core, so a few slow calls hold up nobody. */
const SLOW_AFTER = 1000;
const CHECK_EVERY = 10;
/** A worker's heap for each byte of `maxBody`. JSON that is all empty objects needs about this much. */
const HEAP_PER_BYTE = 24;

interface Waiting {
  readonly memory: Lease | undefined;
  readonly bytes: number;
  start(turn: Turn): void;
}

/** One run's use of a worker. */
export interface Turn {
  /** When its worker began to work, which a worker that is still starting has not. */
  startedAt: number;
  end(): void;
}

const waiting = new Set<Waiting>();
const turns = new Set<Turn>();
let check: NodeJS.Timeout | undefined;

function admit(): void {
  for (const next of waiting) {
    const { memory, bytes } = next;
    const brisk = [...turns].filter(({ startedAt }) => performance.now() - startedAt < SLOW_AFTER);
    const affordable = Math.floor((memory?.budget.bridge?.limit ?? 0) / BUDGET_PER_WORKER);
    const most = Math.max(2, Math.min(MOST_WORKERS, affordable));
    if (turns.size >= most || brisk.length >= Math.min(most - 1, availableParallelism())) break;
    // With none running, one may go past the limit, so that the calls which fill a budget can end.
    if (memory && !memory.hasRoom(bytes) && !(turns.size === 0 && memory.mayFinish())) continue;
    memory?.budget.addTrees(bytes);
    const end = () => {
      if (!turns.delete(turn)) return;
      memory?.budget.addTrees(-bytes);
      admit();
    };
    const turn: Turn = { startedAt: Infinity, end };
    waiting.delete(next);
    turns.add(turn);
    next.start(turn);
  }
  clearTimeout(check);
  if (waiting.size > 0) check = setTimeout(admit, CHECK_EVERY);
}

/** Resolves when there is a core, and room for `bytes` of parsed trees. `cancel` gives up the place in the line. */
export function awaitTurn(memory: Lease | undefined, bytes: number): { turn: Promise<Turn>; cancel(): void } {
  let own!: Waiting;
  const turn = new Promise<Turn>((start) => waiting.add((own = { memory, bytes, start })));
  admit();
  return { turn, cancel: () => void waiting.delete(own) };
}

/** By the size of their workers' heaps. Proxies with the usual `maxBody` share one. */
const pools = new Map<number, Piscina>();

/** Has a worker serve `port` until that closes. `signal` ends the worker, and so does a heap past its limit. */
export function serveInWorker(port: MessagePort, maxBody: number, signal: AbortSignal): Promise<unknown> {
  const maxOldGenerationSizeMb = Math.max(256, 2 ** Math.ceil(Math.log2((maxBody * HEAP_PER_BYTE) / MiB)));
  let pool = pools.get(maxOldGenerationSizeMb);
  if (!pool) {
    const resourceLimits = { maxOldGenerationSizeMb, maxYoungGenerationSizeMb: 24 };
    pool = new Piscina({
      filename: WORKER,
      minThreads: 0,
      maxThreads: MOST_WORKERS,
      idleTimeout: IDLE_FOR,
      resourceLimits,
      execArgv: [],
      recordTiming: false,
      atomics: 'disabled',
    });
    // A worker that fails while it has a task fails that task, and an idle one is simply replaced.
    pools.set(
      maxOldGenerationSizeMb,
      pool.on('error', () => undefined),
    );
  }
  return pool.run(port, { transferList: [port] as never, signal });
}
