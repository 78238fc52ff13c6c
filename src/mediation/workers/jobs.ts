// Makes the job that asks a worker for a piece of work.
import { formatDuration } from '../../proxy/durations.js';
import type { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import type { Message } from '../../proxy/message.js';
import type { Snapshot } from '../../expressions/scene.js';
import type { Tools } from '../step-kind.js';
import type { Turn } from './pool.js';
import type { Job, Recipe } from './protocol.js';
import type { Expectation, WorkerHandle } from './worker-handle.js';

const NO_BODY = new Uint8Array() as Buffer;

/** A step's work, as a worker is asked for it. */
export interface Task<Argument = never> {
  readonly id: string;
  readonly recipe: Recipe;
  readonly log: Tools<never, never, never>['log'];
  readonly treePerByte?: number;
  readonly needsProcess?: boolean;
  /** When a job of it last waited for something, as a script may. */
  lastWaitedAt?: number;
  sizeOfArgument?(this: void, argument: Argument): number;
}

/** A piece of work for one run. */
export interface Order {
  readonly task: Task<unknown>;
  readonly snapshot: Snapshot;
  readonly argument: unknown;
  readonly exchange: Exchange;
  /** The size of all that it may read, and about what its trees take. */
  readonly inputBytes: number;
  readonly treeBytes: number;
}

export const overran = (timeout: number) =>
  new Fault('timeout', 'not-sent', `no result of a step within ${formatDuration(timeout)}`);

/** Only text and numbers can be sent, and only those can be looked up. */
function portable({ kind, contentType, status, headers, hopHeaders, jms }: Message): Message {
  const texts = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));
  const details = jms && { ...jms, received: undefined, spellings: undefined };
  return { body: NO_BODY, kind, contentType, status, headers: texts, hopHeaders, jms: details };
}

/** A thread would be sent all of the buffer that the body is a part of, so it gets a copy. A process is sent only the part. */
const bodyFor = ({ isProcess }: WorkerHandle, body: Buffer) => (isProcess ? body : new Uint8Array(body));

/** It has the recipe only if the worker lacks that. */
export function jobFor(
  { task, snapshot, argument, exchange, inputBytes }: Order,
  worker: WorkerHandle,
  hasBody = true,
): Job {
  const isNewRecipe = !worker.recipes.has(task.id);
  worker.recipes.add(task.id);
  return {
    recipeId: task.id,
    recipe: isNewRecipe ? task.recipe : undefined,
    argument,
    run: { ...snapshot, message: portable(snapshot.message) },
    body: hasBody ? bodyFor(worker, snapshot.message.body) : undefined,
    inputBytes,
    fullness: exchange.memory?.budget.fullness ?? 0,
  };
}

/** How long the job may take, and what becomes of what the worker says meanwhile. */
export function expectationOf({ exchange, task }: Order, turn: Turn): Expectation {
  return {
    deadline: exchange.deadline,
    overran: () => overran(exchange.timeout),
    note(news) {
      if (news === 'ready') turn.begin();
      else if (news === 'waiting') {
        task.lastWaitedAt = performance.now();
        turn.leaveCore();
      } else {
        exchange.recording?.addLine('log', news[1]);
        task.log[news[0]]({ requestId: exchange.id }, exchange.secrets.withoutCredentials(news[1]));
      }
    },
  };
}
