import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { formatDuration } from '../../proxy/durations.js';
import { Fault } from '../../proxy/fault.js';
import { headerOf, type Message } from '../../proxy/message.js';
import { sizeOf, type Value } from '../expressions/values.js';
import { outOfMemory } from '../formats/limits.js';
import type { Run } from '../run.js';
import type { Snapshot } from '../scene.js';
import { awaitTurn, serveInWorker, type Turn } from './pool.js';
import { asBuffer, bodyIn, fromSent, STARTED, type Job, type Outcome } from './protocol.js';

/** Memory for each byte of input: what an ordinary document's tree takes, and the most that one may take. */
const [TREE_PER_BYTE, MOST_PER_BYTE] = [12, 40];
const LEAST_XML_BYTES = 64 * 2 ** 20;
const NOTHING = { body: new Uint8Array() as Buffer, variables: new Map<string, Value>() };

const sessions = new WeakMap<Run, Session>();

/** Runs work in a worker. The steps in a row share the worker and its trees, which go when the run waits for anything else. */
export async function performInWorker(
  run: Run,
  recipe: string,
  snapshot: Snapshot,
  argument: unknown,
): Promise<unknown> {
  const size = inputSizeOf(snapshot, argument);
  const deadline = performance.now() + run.timeLeft();
  const inTime = <Result>(pending: Promise<Result>) => withinDeadline(pending, run, deadline);
  let session = sessions.get(run);
  // Fault steps can start while the work that overran is still running.
  session?.endIfBusy();
  if (!session?.isOpen) {
    const line = awaitTurn(run.exchange.memory, size * TREE_PER_BYTE);
    const turn = await inTime(line.turn).catch((error: unknown) => {
      line.cancel();
      void line.turn.then((late) => late.end());
      throw error;
    });
    sessions.set(run, (session = new Session(turn, snapshot.maxBody)));
  }
  return inTime(session.perform(recipe, snapshot, argument, Math.max(LEAST_XML_BYTES, size * MOST_PER_BYTE), deadline));
}

function inputSizeOf({ message, variables, maxBody }: Snapshot, argument: unknown): number {
  // Neither a compressed body nor an argument that is more than a word shows its size.
  const isPlain = typeof argument !== 'object' && headerOf(message.headers, 'Content-Encoding') === undefined;
  const body = isPlain ? message.body.length : maxBody;
  return [...variables.values()].reduce<number>((sum, value) => sum + sizeOf(value), body);
}

const overran = ({ exchange }: Run) =>
  new Fault('timeout', 'not-sent', `a step did not finish with the payload within ${formatDuration(exchange.timeout)}`);

function withinDeadline<Result>(pending: Promise<Result>, run: Run, deadline: number): Promise<Result> {
  let timer: NodeJS.Timeout;
  const late = new Promise<never>(
    (_, reject) => (timer = setTimeout(() => reject(overran(run)), deadline - performance.now())),
  );
  const timed = Promise.race([pending, late]).finally(() => clearTimeout(timer));
  return run.isInOvertime ? timed : run.exchange.race(timed, 'not-sent', 'result of a step');
}

/** Only text and numbers can be sent, and only those can be looked up. */
function portable({ kind, contentType, status, headers, jms }: Message): Message {
  const texts = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));
  const details = jms && { ...jms, received: undefined, spellings: undefined };
  return { body: NOTHING.body, kind, contentType, status, headers: texts, jms: details };
}

/** One run's hold on a worker. */
class Session {
  isOpen = true;
  readonly #port: MessagePort;
  readonly #ending = new AbortController();
  #pending: { resolve(result: unknown): void; reject(fault: Fault): void } | undefined;
  #watchdog: NodeJS.Timeout | undefined;
  #sentBody: Buffer | undefined;
  #sentVariables = new Map<string, Value>();

  constructor(turn: Turn, maxBody: number) {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1.on('message', (news: Outcome | typeof STARTED) => {
      if (news === STARTED) turn.startedAt = Math.min(turn.startedAt, performance.now());
      else this.#receive(news);
    });
    void serveInWorker(port2, maxBody, this.#ending.signal)
      .catch((error: NodeJS.ErrnoException) => {
        if (this.#ending.signal.aborted) return;
        this.#pending?.reject(error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? outOfMemory() : Fault.from(error));
      })
      .finally(() => {
        this.#close(false);
        turn.end();
      });
  }

  /** Never settles if the worker is ended at `deadline`. */
  perform(
    recipe: string,
    snapshot: Snapshot,
    argument: unknown,
    mostXmlBytes: number,
    deadline: number,
  ): Promise<unknown> {
    const { message, variables } = snapshot;
    const sent = this.#sentVariables;
    const haveChanged =
      variables.size !== sent.size ||
      [...variables].some(([name, value]) => !sent.has(name) || sent.get(name) !== value);
    // A body may be a small part of a large buffer, all of which would be sent.
    const body = message.body === this.#sentBody ? undefined : new Uint8Array(message.body);
    const run = { ...snapshot, message: portable(message), variables: NOTHING.variables };
    const job: Job = { recipe, argument, run, body, variables: haveChanged ? [...variables] : undefined, mostXmlBytes };
    this.#port.postMessage(job, body ? [body.buffer] : []);
    [this.#sentBody, this.#sentVariables] = [message.body, new Map(variables)];
    // A caller that leaves does not end the worker, which would cost the next call its start.
    this.#watchdog = setTimeout(() => this.#close(true), deadline - performance.now());
    return new Promise((resolve, reject) => (this.#pending = { resolve, reject }));
  }

  endIfBusy(): void {
    if (this.#pending) this.#close(true);
  }

  #receive({ result, fault, isSpent }: Outcome): void {
    const [pending, body] = [this.#pending, bodyIn(result)];
    this.#pending = undefined;
    clearTimeout(this.#watchdog);
    if (fault) pending?.reject(fromSent(fault));
    else pending?.resolve(body ? { ...(result as object), body: asBuffer(body) } : result);
    setImmediate(() => this.#pending ?? this.#close(isSpent));
  }

  #close(endsWorker: boolean): void {
    this.isOpen = false;
    this.#sentBody = undefined;
    this.#sentVariables.clear();
    clearTimeout(this.#watchdog);
    if (endsWorker) this.#ending.abort();
    this.#port.close();
  }
}
