// Clears a shared reply queue of the replies that no instance takes.
import { reasonOf } from '../../../proxy/fault.js';
import { Quiet } from '../../../proxy/quiet.js';
import type { Broker } from '../broker.js';
import type { Connection, ReceivedMessage, Destination } from '../connection.js';
import { copyOf } from '../parking.js';
import { Adoption, UNCLAIMED_AFTER, type Sweeper } from './adoption.js';
import type { CallTable } from './call-table.js';
import { replywayRepliesBefore } from './selectors.js';
import type { Strays } from './strays.js';

const CHECK_EVERY = 500;
const SWEEP_AT_LEAST_EVERY = 60_000;
const QUIET_FOR = 150;

const brokerTime = ({ clockSkew = 0 }: Connection) => Date.now() + clockSkew;

/**
 * Keeps the replies of dead instances from starving a shared queue: ActiveMQ shows selectors only its first 200
 * messages. An unclaimed reply that nobody adopts is moved to the back, where an owner that is only reconnecting still
 * finds it, and is parked once no call can be waiting for it.
 */
export class OrphanSweeper implements Sweeper {
  #longestTimeout = 0;
  #nextSweepAt = 0;
  #sweeping: Promise<void> | undefined;
  #isClosed = false;
  readonly #timer = setInterval(() => this.#sweepIfDue(), CHECK_EVERY).unref();

  constructor(
    private readonly broker: Broker,
    private readonly queue: Destination,
    private readonly strays: Strays,
    private readonly calls: CallTable,
    /** Takes a reply that is this instance's own, and says whether it was. */
    private readonly takeOwn: (connection: Connection, reply: ReceivedMessage) => boolean,
  ) {
    Adoption.on(broker).sweepers.add(this);
  }

  /** Keeps unclaimed replies for at least as long as a call with this timeout can wait. */
  allowFor(timeout: number): void {
    this.#longestTimeout = Math.max(this.#longestTimeout, timeout);
  }

  sweep(): void {
    const { connection } = this.broker;
    if (!connection || this.#isClosed) return;
    this.#sweeping ??= this.#sweepOnce(connection)
      .catch((error) => this.broker.log.debug(`cannot sweep queue ${this.queue.name}: ${reasonOf(error)}`))
      .finally(() => (this.#sweeping = undefined));
  }

  sweepSoon(): void {
    this.#nextSweepAt = 0;
  }

  async sweepNow(): Promise<void> {
    this.sweep();
    await this.#sweeping;
  }

  async close(): Promise<void> {
    Adoption.on(this.broker).sweepers.delete(this);
    this.#isClosed = true;
    clearInterval(this.#timer);
    await this.#sweeping;
  }

  #sweepIfDue(): void {
    const now = performance.now();
    const mayBeStarved = now - (this.calls.oldest()?.exchange.startedAt ?? now) > UNCLAIMED_AFTER / 2;
    if (mayBeStarved || now >= this.#nextSweepAt) this.sweep();
  }

  async #sweepOnce(connection: Connection): Promise<void> {
    this.#nextSweepAt = performance.now() + SWEEP_AT_LEAST_EVERY;
    const quiet = new Quiet(QUIET_FOR, 1);
    const onMessage = (reply: ReceivedMessage) => {
      if (this.takeOwn(connection, reply)) return;
      const onError = (error: unknown) =>
        this.broker.log.debug(`cannot move a reply on queue ${this.queue.name}: ${reasonOf(error)}`);
      quiet.stir(this.moveAside(connection, reply).catch(onError));
    };
    const selector = replywayRepliesBefore(brokerTime(connection) - UNCLAIMED_AFTER);
    const subscription = await connection.consume(
      { source: this.queue, prefetch: 200, selector },
      { onMessage, onEnded: () => undefined },
    );
    const giveUpAt = performance.now() + SWEEP_AT_LEAST_EVERY;
    await quiet.wait(() => !connection.isOpen || this.#isClosed || performance.now() >= giveUpAt);
    await subscription.close();
  }

  /** Has an unclaimed reply adopted, moved to the back or parked. Rejects if the broker does not take the copy. */
  async moveAside(connection: Connection, reply: ReceivedMessage): Promise<void> {
    const now = brokerTime(connection);
    if (await Adoption.on(this.broker).offer(reply)) return reply.ack();
    const since = Number(reply.properties.replywayUnclaimedSince?.toString() ?? now);
    const timeLeft = since + this.#longestTimeout - now;
    if (!(timeLeft > 0) || reply.unreadable) {
      const detail = 'the instance that asked for it did not come back';
      return this.strays.handle(connection, this.queue, reply, { reason: 'orphan', detail });
    }
    this.#nextSweepAt = Math.min(this.#nextSweepAt, performance.now() + Math.max(timeLeft, UNCLAIMED_AFTER));
    const properties = { ...reply.properties, replywayUnclaimedSince: String(Math.floor(since)) };
    await connection.send(this.queue, { ...copyOf(reply), properties }).confirmed;
    reply.ack();
  }
}
