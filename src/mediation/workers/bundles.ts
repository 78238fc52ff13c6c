// Sends small jobs of one task to a worker together. Waking a worker costs more than such a job does, and answers that
// come together let the bridge write to its sockets less often.
import { deferred, type Deferred } from '../../proxy/deferred.js';
import { expectationOf, jobFor, type Order, type Task } from './jobs.js';
import { awaitTurn, type Turn } from './pool.js';
import { sharedTime } from './protocol.js';
import { afterNewsUntil, bytesOfNewWorker, NOT_STARTED, WorkerHandle } from './worker-handle.js';

const MOST_JOBS = 16;
/** After this many milliseconds the jobs that have not started are taken back, so that a slow one holds up no other. */
const PATIENCE = 20;
/** A timer may be a millisecond early. */
const TIMER_MARGIN = 3;
/** Some scripts wait only in their first call, to load something. */
const WAITING_REMEMBERED_FOR = 10_000;

interface Waiting {
  readonly order: Order;
  readonly result: Deferred<unknown>;
  /** Gives up its own place in the line for a worker. */
  leaveLine(): void;
  /** It has been taken back once, and now waits for a turn of its own. */
  wasTakenBack: boolean;
}

const waitingByTask = new WeakMap<Task<unknown>, Set<Waiting>>();

function waitingFor(task: Task<unknown>): Set<Waiting> {
  const waiting = waitingByTask.get(task) ?? new Set();
  waitingByTask.set(task, waiting);
  return waiting;
}

/** False while the task's jobs are known to wait. Those should run side by side, and not one after another. */
export function mayBeBundled({ lastWaitedAt }: Task<unknown>): boolean {
  return lastWaitedAt === undefined || performance.now() - lastWaitedAt > WAITING_REMEMBERED_FOR;
}

export async function performInBundle(order: Order): Promise<unknown> {
  const own: Waiting = { order, result: deferred(), leaveLine: () => {}, wasTakenBack: false };
  joinLine(own);
  try {
    return await order.exchange.race(own.result.promise, 'not-sent', 'result of a step');
  } finally {
    if (waitingFor(order.task).delete(own)) own.leaveLine();
  }
}

function joinLine(own: Waiting): void {
  const { task, exchange, treeBytes } = own.order;
  const waiting = waitingFor(task).add(own);
  const place = awaitTurn({
    memory: exchange.memory,
    treeBytes,
    workerBytes: bytesOfNewWorker(task.needsProcess ?? false),
  });
  let hasLeft = false;
  own.leaveLine = () => {
    hasLeft = true;
    place.cancel();
  };
  void place.turn.then((turn) => {
    if (hasLeft) return;
    waiting.delete(own);
    return takeTurn(own, turn).catch(own.result.reject);
  });
}

async function takeTurn(first: Waiting, turn: Turn): Promise<void> {
  const { task, snapshot, exchange } = first.order;
  const worker = WorkerHandle.take(snapshot.maxBody, task.needsProcess ?? false, {
    call: undefined,
    budget: exchange.memory?.budget.bridge,
  });
  turn.worker = worker;
  try {
    // A worker that has yet to compile the task would keep the others waiting.
    const isReady = worker.recipes.has(task.id);
    if (isReady) turn.begin();
    await perform(isReady && mayBeBundled(task) ? [first, ...takeOthers(task)] : [first], worker, turn);
  } finally {
    worker.release();
    turn.end();
  }
}

function takeOthers(task: Task<unknown>): Waiting[] {
  const waiting = waitingFor(task);
  const others: Waiting[] = [];
  for (const other of waiting) {
    if (others.length === MOST_JOBS - 1) break;
    if (other.wasTakenBack) continue;
    waiting.delete(other);
    other.leaveLine();
    others.push(other);
  }
  return others;
}

/**
 * No job may run twice, since a script can do anything. A worker starts a job only if it has sent the answer before it
 * by `startBy`. So once all that it sent by then has been read, only the first job without an answer can have started.
 */
async function perform(members: readonly Waiting[], worker: WorkerHandle, turn: Turn): Promise<void> {
  const bundle = { jobs: members.map(({ order }) => jobFor(order, worker)), startBy: sharedTime() + PATIENCE };
  const takeBackAt = performance.now() + PATIENCE + TIMER_MARGIN;
  const expectations = members.map(({ order }) => {
    const { deadline, overran, note } = expectationOf(order, turn);
    // To end the worker sooner could end another job, which has started unseen.
    return { deadline: Math.max(deadline, takeBackAt), overran, note };
  });

  const unanswered = new Set(members);
  const takeBack = (member: Waiting) => {
    if (!unanswered.delete(member)) return;
    member.wasTakenBack = true;
    if (!member.order.exchange.aborted) joinLine(member);
  };
  const answers = worker.askForEach(bundle, expectations).map(async (answer, at) => {
    const member = members[at] as Waiting;
    try {
      const result = await answer;
      if (result === NOT_STARTED) takeBack(member);
      else member.result.resolve(result);
    } catch (error) {
      if (unanswered.has(member)) member.result.reject(error);
    }
    unanswered.delete(member);
  });

  const timer = afterNewsUntil(takeBackAt, () => [...unanswered].slice(1).forEach(takeBack));
  await Promise.all(answers);
  clearTimeout(timer);
}
