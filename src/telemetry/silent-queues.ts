// Finds out whether a queue that gives no replies has a consumer.
import { setTimeout as pause } from 'node:timers/promises';
import type { Broker } from '../endpoints/jms/broker.js';
import { backoffDelay, waitAtMost } from '../proxy/durations.js';
import type { BridgeEvents } from '../proxy/events.js';
import { Fault } from '../proxy/fault.js';

/** Jittered, so that two instances do not keep asking at the same moment. */
const BETWEEN_QUESTIONS = { delay: 3000, maxDelay: 3000 };
/** A broker that did not say will hardly say next time, and may log each attempt as an error. */
const AFTER_NO_ANSWER = 300_000;
const ANSWER_TIMEOUT = 5000;
const MOST_CALLS_EXPLAINED = 25;

/**
 * How many consumers a queue has: `missing` where there is no such queue, and undefined where the broker does not
 * say. It asks on a connection of its own, so that the question disturbs no call. Rejects if there can be none.
 */
export async function consumersOf(broker: Broker, queue: string): Promise<number | 'missing' | undefined> {
  const connection = await broker.open();
  let count: number | 'missing' | undefined;
  const asking = connection.countConsumers(queue).then(
    (counted) => (count = counted),
    (error) => (count = Fault.from(error).kind === 'unroutable' ? 'missing' : undefined),
  );
  await waitAtMost(ANSWER_TIMEOUT, asking);
  await connection.close();
  return count;
}

/** Asks the broker, after calls to one queue have timed out, whether anybody is consuming it. */
export class SilentQueue {
  #unexplained: string[] = [];
  #isAsking = false;
  readonly #closing = new AbortController();

  constructor(
    private readonly proxy: string,
    private readonly broker: Broker,
    readonly queue: string,
    private readonly events: BridgeEvents,
  ) {}

  /** Calls that time out together share one question, which is always put after they have ended. */
  explain(requestId: string): void {
    if (this.#unexplained.push(requestId) > MOST_CALLS_EXPLAINED) this.#unexplained.shift();
    if (!this.#isAsking) void this.#keepAsking();
  }

  close(): void {
    this.#closing.abort();
  }

  async #keepAsking(): Promise<void> {
    const { proxy, broker, queue } = this;
    const { signal } = this.#closing;
    this.#isAsking = true;
    while (this.#unexplained.length > 0 && !signal.aborted) {
      const requestIds = this.#unexplained.splice(0);
      const count = await consumersOf(broker, queue).catch(() => 'unreachable' as const);
      // Only "none" is certain: on ActiveMQ, a browser counts as a consumer.
      if (count === 0) this.events.emit('explained', { proxy, requestIds, explanation: noConsumerOn(queue) });
      const wait = count === undefined ? AFTER_NO_ANSWER : backoffDelay(BETWEEN_QUESTIONS, 1);
      await pause(wait, undefined, { signal, ref: false }).catch(() => undefined);
      if (count === undefined) this.#unexplained = [];
    }
    this.#isAsking = false;
  }
}

export const noConsumerOn = (queue: string): string => `queue ${queue} has no consumer`;
