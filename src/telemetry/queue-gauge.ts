// Counts the messages and the consumers of queues, for the console and the metrics.
import { readQueue } from '../dead-letters/reading.js';
import type { Broker } from '../endpoints/jms/broker.js';
import type { Connection, CountOptions, ReceivedMessage } from '../endpoints/jms/connection.js';
import { waitAtMost } from '../proxy/durations.js';
import { Fault, reasonOf } from '../proxy/fault.js';

/** What a broker says of a queue. A figure that it does not give is absent. */
export interface QueueFigures {
  readonly messages?: number;
  /** `messages` was found by browsing, which stopped before the end. */
  readonly isAtLeast?: boolean;
  readonly consumers?: number;
  /** Milliseconds since `messages` was measured. */
  readonly age?: number;
}

/** A queue, with what is to be counted on it. */
export type GaugedQueue = CountOptions & { readonly name: string };

const keyOf = ({ name, consumerGroup }: GaugedQueue) => JSON.stringify([name, consumerGroup]);

/** Figures with the time, on the monotonic clock, at which the messages were counted. */
type Measured = QueueFigures & { readonly at: number };

/** A broker is asked at most this often, and for at most a fifth of the time. */
const FRESH_FOR = 5000;
const REST_FACTOR = 4;
const READER_PATIENCE = 3000;
const ROUND_TIMEOUT = 60_000;
/** The connection is closed once nobody has read for this long. It is longer than the usual gap between scrapes. */
const IDLE_AFTER = 90_000;
const AT_ONCE = 8;
/** A browse moves whole messages, so it stops early. */
const MOST_BROWSED = 400;
const MOST_BYTES_BROWSED = 4 * 2 ** 20;
const BROWSE_WINDOW = 10;
/**
 * Each browse of a long queue makes ActiveMQ load more of it into memory. So such a queue is left alone for a while,
 * and for longer if it has no consumer to shorten it.
 */
const LONG_QUEUE_REST = 30_000;
const IDLE_LONG_QUEUE_REST = 600_000;

/** Measures the queues of one broker, on a connection of its own so that no call is disturbed. */
export class QueueGauge {
  #figures = new Map<string, Measured>();
  /** The queues whose last browse stopped early. */
  readonly #long = new Map<string, Measured>();
  #freshUntil = 0;
  #round: Promise<void> | undefined;
  #connection: Connection | undefined;
  /** Whether the broker counts consumers for this connection, once it has been asked. */
  #countsConsumers: boolean | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  /** The broker's own connection, whose end also ends ours. */
  #followed: Connection | undefined;

  constructor(private readonly broker: Broker) {}

  /** The figures of each queue, in order. If the broker is slow to answer, they are the last round's. */
  async read(queues: readonly GaugedQueue[]): Promise<QueueFigures[]> {
    if (!this.broker.connection) return [];
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => this.#disconnect(), IDLE_AFTER).unref();
    if (performance.now() >= this.#freshUntil) this.#round ??= this.#takeRound(queues);
    if (this.#round) await waitAtMost(READER_PATIENCE, this.#round);
    return queues.map((queue) => {
      const { at, ...figures } = this.#figures.get(keyOf(queue)) ?? {};
      return at === undefined ? {} : { ...figures, age: Math.round(performance.now() - at) };
    });
  }

  outdate(): void {
    this.#freshUntil = 0;
    this.#long.clear();
  }

  async #takeRound(queues: readonly GaugedQueue[]): Promise<void> {
    const startedAt = performance.now();
    const figures = new Map<string, Measured>();
    try {
      if ((await waitAtMost(ROUND_TIMEOUT, this.#measureAll([...queues], figures))) === 'late') this.#disconnect();
    } catch (error) {
      this.broker.log.debug(`cannot measure the queues: ${reasonOf(error)}`);
    }
    const now = performance.now();
    this.#freshUntil = now + Math.max(FRESH_FOR, (now - startedAt) * REST_FACTOR);
    this.#figures = figures;
    this.#round = undefined;
  }

  async #measureAll(waiting: GaugedQueue[], figures: Map<string, Measured>): Promise<void> {
    const connection = await this.#connect();
    const measureNext = async () => {
      const queue = waiting.shift();
      if (queue !== undefined) figures.set(keyOf(queue), await this.#measure(connection, queue));
    };
    // The first answer shows what the broker will tell, so that it is not asked in vain for each queue.
    if (this.#countsConsumers === undefined) await measureNext();
    const work = async () => {
      while (waiting.length > 0) await measureNext();
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  }

  async #measure(connection: Connection, queue: GaugedQueue): Promise<Measured> {
    // Consumers are counted first, because a browse is one.
    const consumers = await this.#countConsumers(connection, queue);
    const messages = await connection.countMessages?.(queue.name, queue).catch(() => undefined);
    const at = performance.now();
    // A broker that has selectors can also show a message without handing it over.
    if (messages !== undefined || !this.broker.capabilities.selectors) return { consumers, messages, at };
    const long = this.#long.get(queue.name);
    const rest = consumers === 0 ? IDLE_LONG_QUEUE_REST : LONG_QUEUE_REST;
    if (long && at - long.at < rest) return { ...long, consumers };
    const counted = { ...(await countByBrowsing(connection, queue.name).catch(() => undefined)), at };
    if (counted.isAtLeast) this.#long.set(queue.name, counted);
    else this.#long.delete(queue.name);
    return { consumers, ...counted };
  }

  async #countConsumers(connection: Connection, queue: GaugedQueue): Promise<number | undefined> {
    if (this.#countsConsumers === false && queue.consumerGroup === undefined) return undefined;
    try {
      const count = await connection.countConsumers(queue.name, queue);
      this.#countsConsumers ??= count !== undefined;
      return count;
    } catch (error) {
      return Fault.from(error).kind === 'unroutable' ? 0 : undefined;
    }
  }

  async #connect(): Promise<Connection> {
    if (this.#connection?.isOpen) return this.#connection;
    const followed = this.broker.connected();
    const connection = (this.#connection = await this.broker.open());
    this.#countsConsumers = undefined;
    if (followed !== this.#followed) void followed.lost.then(() => this.#disconnect());
    this.#followed = followed;
    if (!followed.isOpen) this.#disconnect();
    return connection;
  }

  #disconnect(): void {
    void this.#connection?.close();
    this.#connection = undefined;
    this.#figures = new Map<string, Measured>();
    this.#freshUntil = 0;
  }
}

async function countByBrowsing(connection: Connection, queue: string): Promise<QueueFigures> {
  let messages = 0;
  let bytes = 0;
  const onMessage = ({ body }: ReceivedMessage): undefined => {
    messages++;
    bytes += body.length;
  };
  const hasEnough = () => messages >= MOST_BROWSED || bytes >= MOST_BYTES_BROWSED;
  await readQueue(connection, queue, { prefetch: BROWSE_WINDOW, browse: true }, { onMessage, hasEnough });
  return { messages, isAtLeast: hasEnough() };
}
