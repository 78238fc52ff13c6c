import type { Channel, Message as AmqpMessage } from 'amqplib';

/** A message that is still the oldest after this long may be held for long. RabbitMQ checks once a minute. */
const CHECK_EVERY = 20_000;

/** The method numbers of the protocol's `tx` class, for which amqplib has no calls. Each answer has the next number. */
const TX = { select: 10, commit: 20, rollback: 30 };
const TX_CLASS = 90 << 16;

/**
 * Acknowledges the messages of one channel, and keeps the others from RabbitMQ's consumer timeout.
 *
 * That timeout gives back what has been held for 30 minutes, and a quorum queue drops what was given back 20 times. It
 * overlooks a message that is acknowledged in an open transaction. So once one is held for long, all held messages
 * are acknowledged in a transaction that is only ever rolled back.
 */
export class Acknowledger {
  /** Oldest first. */
  readonly held = new Set<AmqpMessage>();
  #isShielding = false;
  #isStopped = false;
  #finished: AmqpMessage[] = [];
  #committing: Promise<void> | undefined;
  #oldest: AmqpMessage | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly channel: Channel) {
    channel.on('close', () => void this.stop());
  }

  /** Returns the function that acknowledges it. A second acknowledgement would close the channel, so that does nothing. */
  take(message: AmqpMessage): () => void {
    this.held.add(message);
    if (this.#isShielding && !this.#committing && !this.#isStopped) this.channel.ackAll();
    return () => {
      if (this.#isStopped || !this.held.delete(message)) return;
      if (!this.#isShielding) return this.channel.ack(message);
      this.#finished.push(message);
      this.#committing ??= this.#commitAfter(undefined);
    };
  }

  /** Shields the messages once one has been held for a while. */
  watch(): void {
    this.#timer = setInterval(() => {
      const [oldest] = this.held;
      if (oldest && oldest === this.#oldest) this.shield();
      this.#oldest = oldest;
    }, CHECK_EVERY).unref();
  }

  /** A channel cannot leave transactions again, and each batch of acknowledgements then costs two round trips. */
  shield(): void {
    this.#isShielding = true;
    clearInterval(this.#timer);
    this.#committing = this.#commitAfter(this.#transaction('select'));
  }

  /** Takes no more acknowledgements, and resolves once those that it took are on their way. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearInterval(this.#timer);
    await this.#committing;
  }

  async #commitAfter(selecting: Promise<unknown> | undefined): Promise<void> {
    try {
      await selecting;
      do {
        await this.#transaction('rollback');
        for (const message of this.#finished.splice(0)) this.channel.ack(message);
        await this.#transaction('commit');
        this.channel.ackAll();
      } while (this.#finished.length > 0);
      this.#committing = undefined;
    } catch {
      // The channel has closed, and the broker delivers its messages again.
      this.#isStopped = true;
    }
  }

  #transaction(step: keyof typeof TX): Promise<unknown> {
    const channel = this.channel as unknown as { rpc(id: number, fields: object, answer: number): Promise<unknown> };
    return channel.rpc(TX_CLASS + TX[step], {}, TX_CLASS + TX[step] + 1);
  }
}
