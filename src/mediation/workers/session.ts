import { formatDuration } from '../../proxy/durations.js';
import type { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import { headerOf, type Message } from '../../proxy/message.js';
import type { Documents } from '../documents.js';
import { sizeOf, type Value } from '../expressions/values.js';
import type { Run } from '../run.js';
import type { Snapshot } from '../scene.js';
import type { Tools } from '../step-kind.js';
import { awaitTurn, type Turn } from './pool.js';
import type { Gathering, Job, Progress, Recipe } from './protocol.js';
import { WorkerHandle } from './worker-handle.js';
import { LIGHT } from './workload.js';

/** Memory for each byte of input: what an ordinary document's tree takes, and the most that one of libxml2's may take. */
const [TREE_PER_BYTE, MOST_PER_BYTE] = [12, 40];
const LEAST_XML_BYTES = 64 * 2 ** 20;
const LONGEST_GATHERING = 120_000;
const NOTHING = { body: new Uint8Array() as Buffer, variables: new Map<string, Value>() };

/** A step's work, as a worker is asked for it. */
export interface Task<Argument = never> {
  readonly id: string;
  readonly recipe: Recipe;
  readonly log: Tools<never, never, never>['log'];
  readonly treePerByte?: number;
  readonly needsProcess?: boolean;
  sizeOfArgument?(this: void, argument: Argument): number;
}

const sessions = new WeakMap<Run, Session>();

/** Runs work in a worker. The steps in a row share the worker and its trees, which go when the run waits for anything else. */
export async function performInWorker(run: Run, task: Task<unknown>, snapshot: Snapshot, argument: unknown) {
  const size = inputSizeOf(snapshot) + (task.sizeOfArgument?.(argument) ?? 0);
  const exchange = run.isInOvertime ? run.exchange.child(run.timeLeft(), {}, true) : run.exchange;
  const inTime = <Result>(pending: Promise<Result>) => exchange.race(pending, 'not-sent', 'result of a step');
  try {
    let session = sessions.get(run);
    // Fault steps can start while the work that overran is still running.
    if (session?.worker.isBusy || session?.worker.hasEnded) session.close();
    if (task.needsProcess && !session?.worker.isProcess) session?.close();
    if (!session?.isOpen) {
      const line = awaitTurn(exchange.memory, size * (task.treePerByte ?? TREE_PER_BYTE));
      const turn = await inTime(line.turn).catch((error: unknown) => {
        line.cancel();
        throw error;
      });
      sessions.set(run, (session = new Session(turn, WorkerHandle.take(snapshot.maxBody, task.needsProcess ?? false))));
    }
    const job = session.jobFor(task, snapshot, argument, Math.max(LEAST_XML_BYTES, size * MOST_PER_BYTE));
    // A caller that leaves does not end the worker, which would cost the next call its start.
    return await inTime(session.perform(job, exchange, task));
  } finally {
    if (exchange !== run.exchange) exchange.finish();
  }
}

/** Rejects with the reason if the documents are unsound. */
export async function gatherInWorker(gathering: Gathering): Promise<Documents> {
  const worker = WorkerHandle.take(0, true);
  try {
    return (await worker.ask(gathering, LONGEST_GATHERING, () => overran(LONGEST_GATHERING))) as Documents;
  } catch (error) {
    throw (error as Fault).cause ?? error;
  } finally {
    worker.release(false);
  }
}

/** A compressed body does not show its size, and may have any that is allowed. */
function inputSizeOf({ message, variables, maxBody }: Snapshot): number {
  const body = headerOf(message.headers, 'Content-Encoding') === undefined ? message.body.length : maxBody;
  return [...variables.values()].reduce<number>((sum, value) => sum + sizeOf(value), body);
}

const overran = (timeout: number) =>
  new Fault('timeout', 'not-sent', `no result of a step within ${formatDuration(timeout)}`);

/** Only text and numbers can be sent, and only those can be looked up. */
function portable({ kind, contentType, status, headers, jms }: Message): Message {
  const texts = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));
  const details = jms && { ...jms, received: undefined, spellings: undefined };
  return { body: NOTHING.body, kind, contentType, status, headers: texts, jms: details };
}

/** One run's hold on a worker. */
class Session {
  isOpen = true;
  #sent: { readonly body: Buffer; readonly variables: ReadonlyMap<string, Value> } | undefined;
  #holdsMuch = false;

  constructor(
    private readonly turn: Turn,
    readonly worker: WorkerHandle,
  ) {}

  /** Leaves out what the worker has already. */
  jobFor({ id, recipe }: Task, snapshot: Snapshot, argument: unknown, mostXmlBytes: number): Job {
    const [{ message, variables }, sent] = [snapshot, this.#sent];
    const isNew = !this.worker.recipes.has(id);
    if (isNew) this.worker.recipes.add(id);
    else this.turn.begin();
    const haveChanged =
      variables.size !== sent?.variables.size ||
      [...variables].some(([name, value]) => !sent.variables.has(name) || sent.variables.get(name) !== value);
    this.#sent = { body: message.body, variables: new Map(variables) };
    this.#holdsMuch ||= inputSizeOf(snapshot) > LIGHT.bytes;
    return {
      recipeId: id,
      recipe: isNew ? recipe : undefined,
      argument,
      run: { ...snapshot, message: portable(message), variables: NOTHING.variables },
      // A body may be a small part of a large buffer, all of which would be sent.
      body: message.body === sent?.body ? undefined : new Uint8Array(message.body),
      variables: haveChanged ? [...variables] : undefined,
      mostXmlBytes,
    };
  }

  async perform(job: Job, exchange: Exchange, { log }: Task): Promise<unknown> {
    const note = (news: Progress) => {
      if (news === 'ready') this.turn.begin();
      else if (news === 'waiting') this.turn.leaveCore();
      else log[news[0]]({ requestId: exchange.id }, exchange.secrets.withoutCredentials(news[1]));
    };
    try {
      return await this.worker.ask(job, exchange.remaining(), () => overran(exchange.timeout), note);
    } finally {
      setImmediate(() => this.worker.isBusy || this.close());
    }
  }

  close(): void {
    if (!this.isOpen) return;
    [this.isOpen, this.#sent] = [false, undefined];
    this.worker.release(this.#holdsMuch);
    this.turn.end();
  }
}
