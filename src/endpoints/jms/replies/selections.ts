import type { Broker } from '../broker.js';
import type { Connection, ReceivedMessage, Destination } from '../connection.js';
import { StandingSubscription } from '../standing-subscription.js';
import type { Call } from './call.js';
import { carrying } from './selectors.js';

/** `isStale` marks a reply that was sent well before its call began, and so answers an earlier use of the id. */
type Receive = (connection: Connection, reply: ReceivedMessage, isStale: boolean) => void;

/**
 * A subscription to a shared queue for each call with a caller's own correlation id, which no standing selector can
 * tell from other requesters' ids. One that got no reply stays for another timeout, so that a late reply is parked.
 */
export class Selections {
  readonly #open = new Map<Call, StandingSubscription>();
  readonly #lingering = new Map<Call, NodeJS.Timeout>();

  constructor(
    private readonly broker: Broker,
    private readonly queue: Destination,
    private readonly receive: Receive,
  ) {}

  add(call: Call, callersId: string): void {
    const staleBefore = Date.now() + (this.broker.connection?.clockSkew ?? 0) - call.exchange.timeout;
    const options = { source: this.queue, prefetch: call.terms.count + 10, selector: carrying(callersId) };
    const subscription = new StandingSubscription(this.broker, {
      what: `a reply on queue ${this.queue.name}`,
      open: (connection, onEnded) => {
        const onMessage = (reply: ReceivedMessage) =>
          this.receive(connection, reply, (reply.sentAt || Infinity) < staleBefore);
        return connection.consume(options, { onMessage, onEnded });
      },
    });
    this.#open.set(call, subscription);
  }

  remove(call: Call): void {
    if (!this.#open.has(call)) return;
    const mayGetMore = call.delivery !== 'not-sent' && call.replies.length < call.terms.count;
    // Even an answered call waits for this turn's acknowledgement.
    this.#lingering.set(
      call,
      setTimeout(() => void this.#close(call), mayGetMore ? call.exchange.timeout : 0),
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((call) => this.#close(call)));
  }

  async #close(call: Call): Promise<void> {
    const subscription = this.#open.get(call);
    clearTimeout(this.#lingering.get(call));
    for (const map of [this.#open, this.#lingering]) map.delete(call);
    await subscription?.close();
  }
}
