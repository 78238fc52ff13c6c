// Decides which of the runs that need a worker get one now.
import { availableParallelism } from 'node:os';
import type { Budget, Lease } from '../../proxy/memory.js';

const MOST_WORKERS = 16;
/** The bridge's budget for each worker that it may have. An idle one takes about half of this. */
const BUDGET_PER_WORKER = 64 * 2 ** 20;
const CHECK_EVERY = 10;

/** A turn that has taken this many milliseconds no longer keeps others from a core, so a few slow calls hold up nobody. */
const slowAfter = (treeBytes: number) => Math.min(1000, 250 + treeBytes / 16_000);

interface Waiting {
  readonly memory: Lease | undefined;
  readonly bytes: number;
  start(turn: Turn): void;
}

/** One run's use of a worker. */
export class Turn {
  /** When it stops counting against the cores. A worker that is still starting has no such time yet. */
  briskUntil = Infinity;

  constructor(
    readonly budget: Budget | undefined,
    private readonly bytes: number,
  ) {
    budget?.addTrees(bytes);
    turns.add(this);
  }

  /** Its worker has begun to work. */
  begin(): void {
    this.briskUntil = Math.min(this.briskUntil, performance.now() + slowAfter(this.bytes));
  }

  /** Its worker waits for something, and leaves the core to another. */
  leaveCore(): void {
    this.briskUntil = 0;
    admit();
  }

  end(): void {
    if (!turns.delete(this)) return;
    this.budget?.addTrees(-this.bytes);
    admit();
  }
}

const waiting = new Set<Waiting>();
const turns = new Set<Turn>();
const cores = availableParallelism();
let check: NodeJS.Timeout | undefined;

function admit(): void {
  const now = performance.now();
  const count = (isCounted: (turn: Turn) => boolean) => [...turns].filter(isCounted).length;
  for (const next of waiting) {
    const { memory, bytes } = next;
    const affordable = Math.floor((memory?.budget.bridge?.limit ?? 0) / BUDGET_PER_WORKER);
    const most = Math.max(2, Math.min(MOST_WORKERS, affordable));
    if (turns.size >= most || count(({ briskUntil }) => briskUntil > now) >= Math.min(most - 1, cores)) break;
    // The last worker is left to the other proxies.
    if (count(({ budget }) => budget === memory?.budget) >= Math.max(2, most - 1)) continue;
    // With none running, one may go past the limit, so that the calls which fill a budget can end.
    if (memory && !memory.hasRoom(bytes) && !(turns.size === 0 && memory.whole.mayFinish())) continue;
    waiting.delete(next);
    next.start(new Turn(memory?.budget, bytes));
  }
  if (waiting.size > 0) check ??= setTimeout(checkAgain, CHECK_EVERY);
}

function checkAgain(): void {
  check = undefined;
  admit();
}

/** Resolves when there is a core, and room for `bytes` of parsed trees. `cancel` gives up the place or the turn. */
export function awaitTurn(memory: Lease | undefined, bytes: number): { turn: Promise<Turn>; cancel(): void } {
  let own!: Waiting;
  const turn = new Promise<Turn>((start) => waiting.add((own = { memory, bytes, start })));
  admit();
  return { turn, cancel: () => void (waiting.delete(own) || turn.then((late) => late.end())) };
}
