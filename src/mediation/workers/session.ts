// Runs a step's work in a worker: waits for a turn, and sends only what the worker lacks.
import type { Fault } from '../../proxy/fault.js';
import { sizeOfPlainBody } from '../../expressions/readings.js';
import type { Snapshot } from '../../expressions/scene.js';
import type { Value } from '../../expressions/values.js';
import { MOST_ON_MAIN_THREAD } from '../../formats/cost.js';
import type { Documents } from '../documents.js';
import type { Run } from '../runtime/run.js';
import { mayBeBundled, performInBundle } from './bundles.js';
import { expectationOf, jobFor, overran, type Order, type Task } from './jobs.js';
import { awaitTurn, type Turn } from './pool.js';
import type { Gathering } from './protocol.js';
import { bytesOfNewWorker, WorkerHandle } from './worker-handle.js';

/** The memory that an ordinary document's tree takes for each byte of input. */
const TREE_PER_BYTE = 12;
const LONGEST_GATHERING = 120_000;
const NO_VARIABLES = new Map<string, Value>();

/** The open sessions of each call. It has several while its branches work side by side. */
const sessions = new WeakMap<object, Set<Session>>();

/** Runs work in a worker. The steps in a row share the worker and its trees, which go when the run waits for anything else. */
export async function performInWorker(run: Run, task: Task<unknown>, snapshot: Snapshot, argument: unknown) {
  const heldBytes = sizeOfPlainBody(snapshot) + run.variables.bytes;
  const inputBytes = heldBytes + (task.sizeOfArgument?.(argument) ?? 0);
  const treeBytes = inputBytes * (task.treePerByte ?? TREE_PER_BYTE);
  const needsProcess = task.needsProcess ?? false;
  const exchange = run.isInOvertime ? run.exchange.child(run.timeLeft(), {}, true) : run.exchange;
  const order = { task, snapshot, argument, exchange, inputBytes, treeBytes };
  const inTime = <Result>(pending: Promise<Result>) => exchange.race(pending, 'not-sent', 'result of a step');
  try {
    // A branch that is handed a worker waits for no turn, and so would not otherwise notice that it has been cancelled.
    if (exchange.aborted) throw exchange.abortFault('not-sent', 'result of a step');
    if (inputBytes <= MOST_ON_MAIN_THREAD.linear && mayBeBundled(task)) return await performInBundle(order);
    let session = openSessionFor(run, needsProcess, treeBytes);
    if (!session) {
      const { memory } = exchange;
      const place = awaitTurn({ memory, treeBytes, workerBytes: bytesOfNewWorker(needsProcess) });
      const turn = await inTime(place.turn).catch((error: unknown) => {
        place.cancel();
        throw error;
      });
      const user = { call: run.call, budget: memory?.budget.bridge };
      session = new Session(run, turn, WorkerHandle.take(snapshot.maxBody, needsProcess, user));
    }
    session.run = run;
    session.holdsMuch ||= heldBytes > MOST_ON_MAIN_THREAD.linear;
    // A caller that leaves does not end the worker, which would cost the next call its start.
    return await inTime(session.perform(order));
  } finally {
    if (exchange !== run.exchange) exchange.finish();
  }
}

/** The run's own session, or else one that another branch of its call has just finished with. */
function openSessionFor(run: Run, needsProcess: boolean, treeBytes: number): Session | undefined {
  const open = [...(sessions.get(run.call) ?? [])];
  const isUsable = ({ worker }: Session) => !worker.isBusy && !worker.hasEnded && (worker.isProcess || !needsProcess);
  const own = open.find((session) => session.run === run);
  if (own && isUsable(own)) return own;
  // Its worker may be busy, since fault steps can start while the work that overran is still running.
  own?.close();
  return open.find((session) => session !== own && isUsable(session) && session.mayBeHandedOnFor(treeBytes));
}

/** Rejects with the reason if the documents are unsound. */
export async function gatherInWorker(gathering: Gathering): Promise<Documents> {
  const worker = WorkerHandle.take(0, true);
  const deadline = performance.now() + LONGEST_GATHERING;
  try {
    return (await worker.ask(gathering, { deadline, overran: () => overran(LONGEST_GATHERING) })) as Documents;
  } catch (error) {
    throw (error as Fault).cause ?? error;
  } finally {
    worker.release();
  }
}

/** One call's hold on a worker, for one turn. */
class Session {
  /** The worker has been sent enough that it should free it at the end of the turn. */
  holdsMuch = false;
  /** The open sessions of the same call, with this one until it closes. */
  readonly #siblings: Set<Session>;
  #sentBody: Buffer | undefined;

  constructor(
    /** The run or the branch that used it last. */
    public run: Run,
    private readonly turn: Turn,
    readonly worker: WorkerHandle,
  ) {
    turn.worker = worker;
    this.#siblings = (sessions.get(run.call) ?? new Set<Session>()).add(this);
    sessions.set(run.call, this.#siblings);
  }

  /** The turn has room counted for its first job's trees, so it is only for work of about that size. */
  mayBeHandedOnFor(treeBytes: number): boolean {
    return this.turn.mayBeHandedOn && treeBytes <= this.turn.treeBytes * 2;
  }

  /** Its job leaves out the body and the variables that the worker has already. */
  async perform(order: Order): Promise<unknown> {
    const { worker, turn } = this;
    const { message, variables } = order.snapshot;
    const job = jobFor(order, worker, message.body !== this.#sentBody);
    this.#sentBody = message.body;
    if (!job.recipe) turn.begin();
    const run = { ...job.run, variables: NO_VARIABLES };
    try {
      return await worker.ask({ ...job, run, variables: worker.changesFor(variables) }, expectationOf(order, turn));
    } finally {
      setImmediate(() => this.worker.isBusy || this.close());
    }
  }

  close(): void {
    if (!this.#siblings.delete(this)) return;
    this.worker.release();
    // The next item of a `forEach` is likely to need the same variables.
    if (this.holdsMuch) this.worker.forgetIfIdle(this.run.cursor.isInBranch ? 'payload' : 'all');
    this.turn.end();
  }
}
