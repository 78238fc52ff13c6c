// Decides which of the runs that need a worker get one now. Each proxy has a line of its own, and the lines take turns.
import { availableParallelism } from 'node:os';
import type { Budget, Lease } from '../../proxy/memory/budget.js';

/** Two for one proxy, so that one slow call does not hold up its others, and one for the other proxies. */
export const LEAST_WORKERS = 3;
const MOST_WORKERS = 16;
/** The bridge's budget for each worker that it may have. */
const BUDGET_PER_WORKER = 64 * 2 ** 20;
/** A proxy has at most this many workers for each that is still free, so on its own it gets three quarters of them. */
const TAKEN_PER_FREE = 3;
/** Milliseconds for which the branches of one call may hand a turn on to each other while other runs wait. */
const TIME_SLICE = 50;
const CHECK_EVERY = 10;

/** A turn that has taken this many milliseconds no longer keeps others from a core, so a few slow calls hold up nobody. */
const slowAfter = (treeBytes: number) => Math.min(1000, 250 + treeBytes / 16_000);

/** The memory that a run asks for. */
export interface Need {
  readonly memory: Lease | undefined;
  /** For what its work parses. */
  readonly treeBytes: number;
  /** For a new worker of the kind that it needs. */
  readonly workerBytes: number;
}

interface Waiting extends Need {
  start(turn: Turn): void;
}

/** The runs of one proxy that wait for a worker, and the turns that it has. */
class Line {
  readonly waiting = new Set<Waiting>();
  readonly turns = new Set<Turn>();
  lastServedAt = 0;

  constructor(readonly budget: Budget | undefined) {}
}

/** One run's use of a worker. */
export class Turn {
  /** When it stops counting against the cores. A worker that is still starting has no such time yet. */
  countsAsBusyUntil = Infinity;
  /** Its worker, or until it has one, an estimate. */
  worker: { readonly bytes: number };
  readonly treeBytes: number;
  readonly #startedAt = performance.now();

  constructor(
    private readonly line: Line,
    { treeBytes, workerBytes }: Need,
  ) {
    this.treeBytes = treeBytes;
    this.worker = { bytes: workerBytes };
    line.budget?.addTrees(treeBytes);
    line.turns.add(this);
    line.lastServedAt = this.#startedAt;
    turns.add(this);
  }

  /** Whether another branch of the same call may go on with it, and skip the line. */
  get mayBeHandedOn(): boolean {
    return waitingLines.size === 0 || performance.now() - this.#startedAt < TIME_SLICE;
  }

  /** Its worker has begun to work. */
  begin(): void {
    this.countsAsBusyUntil = Math.min(this.countsAsBusyUntil, performance.now() + slowAfter(this.treeBytes));
  }

  /** Its worker waits for something, and leaves the core to another. */
  leaveCore(): void {
    this.countsAsBusyUntil = 0;
    admit();
  }

  end(): void {
    if (!turns.delete(this)) return;
    this.line.turns.delete(this);
    this.line.budget?.addTrees(-this.treeBytes);
    admit();
  }
}

const lines = new WeakMap<Budget, Line>();
const lineWithoutBudget = new Line(undefined);
const waitingLines = new Set<Line>();
const turns = new Set<Turn>();
const cores = availableParallelism();
let nextCheck: NodeJS.Timeout | undefined;

/** Resolves when there is a core, a worker and room for the trees. `cancel` gives up the place or the turn. */
export function awaitTurn(need: Need): { turn: Promise<Turn>; cancel(): void } {
  const line = lineOf(need.memory?.budget);
  let own!: Waiting;
  const turn = new Promise<Turn>((start) => (own = { ...need, start }));
  line.waiting.add(own);
  waitingLines.add(line);
  admit();
  return { turn, cancel: () => void (leave(line, own) || turn.then((late) => late.end())) };
}

function lineOf(budget: Budget | undefined): Line {
  if (!budget) return lineWithoutBudget;
  const line = lines.get(budget) ?? new Line(budget);
  lines.set(budget, line);
  return line;
}

/** Takes a run out of its line. False if it was no longer there. */
function leave(line: Line, run: Waiting): boolean {
  const wasWaiting = line.waiting.delete(run);
  if (line.waiting.size === 0) waitingLines.delete(line);
  return wasWaiting;
}

function admit(): void {
  while (waitingLines.size > 0 && admitOne());
  // Nothing tells the pool when memory is freed or a turn becomes slow.
  if (waitingLines.size > 0) nextCheck ??= setTimeout(checkAgain, CHECK_EVERY);
}

function checkAgain(): void {
  nextCheck = undefined;
  admit();
}

/** The proxy with the fewest workers goes first, and of equals the one that was served longest ago. */
function admitOne(): boolean {
  const inOrder = [...waitingLines].sort((a, b) => a.turns.size - b.turns.size || a.lastServedAt - b.lastServedAt);
  for (const line of inOrder) {
    if (!hasCoreFor(line) || !hasWorkerFor(line)) continue;
    for (const run of line.waiting) {
      if (!hasRoomForTrees(line, run)) continue;
      if (!hasRoomForWorker(line, run)) break;
      leave(line, run);
      run.start(new Turn(line, run));
      return true;
    }
  }
  return false;
}

function affordableWorkers({ budget }: Line): number {
  return Math.min(MOST_WORKERS, Math.floor((budget?.bridge?.limit ?? 0) / BUDGET_PER_WORKER));
}

function hasCoreFor(line: Line): boolean {
  const now = performance.now();
  let busy = 0;
  for (const turn of turns) if (turn.countsAsBusyUntil > now) busy++;
  return busy < Math.min(cores, Math.max(1, affordableWorkers(line) - 1));
}

/** The last free worker is only for a proxy that has none. */
function hasWorkerFor(line: Line): boolean {
  const free = Math.max(LEAST_WORKERS, affordableWorkers(line)) - turns.size;
  const taken = line.turns.size;
  return taken === 0 ? free > 0 : free > 1 && taken < free * TAKEN_PER_FREE;
}

/** While a proxy has no turn, one of its runs may go past the limit, so that the calls which fill a budget can end. */
function hasRoomForTrees(line: Line, { memory, treeBytes }: Need): boolean {
  return !memory || memory.hasRoom(treeBytes) || (line.turns.size === 0 && memory.whole.mayFinish());
}

/** Beyond a proxy's first two, a worker must fit the workers' share of the bridge's budget. */
function hasRoomForWorker(line: Line, need: Need): boolean {
  if (line.turns.size < LEAST_WORKERS - 1) return true;
  let inUse = 0;
  for (const turn of turns) inUse += turn.worker.bytes + turn.treeBytes;
  // The proxy's other workers show how large a new one will grow.
  const expected = Math.max(need.workerBytes, ...Array.from(line.turns, (turn) => turn.worker.bytes));
  return inUse + expected + need.treeBytes <= (line.budget?.bridge?.workersShare ?? 0);
}
