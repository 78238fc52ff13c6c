import type { ChannelModel, Replies } from 'amqplib';
import type { QueueOptions } from '../../../../config/messaging/destinations.js';
import type { Fault } from '../../../../proxy/fault.js';
import { ask, exists, withChannel } from './channels.js';

/** Looks at named queues, and declares them. */
export class Queues {
  readonly #declaring = new Map<string, Promise<void>>();

  constructor(private readonly model: ChannelModel) {}

  /** Rejects with an `unroutable` Fault where there is no such queue. */
  async countConsumers(queue: string): Promise<number> {
    return (await this.#check(queue)).consumerCount;
  }

  /** Those that wait, and not those that a consumer holds. A queue that does not exist has none. */
  countMessages(queue: string): Promise<number> {
    return this.#check(queue).then(
      ({ messageCount }) => messageCount,
      (fault: Fault) => (fault.kind === 'unroutable' ? 0 : Promise.reject(fault)),
    );
  }

  /** A queue that exists is left as it is, since declaring it with other options is an error. */
  ensure(name: string, options: true | QueueOptions): Promise<void> {
    let declaring = this.#declaring.get(name);
    if (!declaring) {
      declaring = this.#declareIfMissing(name, options === true ? {} : options).finally(() =>
        this.#declaring.delete(name),
      );
      this.#declaring.set(name, declaring);
    }
    return declaring;
  }

  /** Nothing in the protocol gives a queue's type but the refusal of an argument that is meant for another. */
  isQuorum(queue: string): Promise<boolean> {
    return withChannel(this.model, async (channel) => {
      await channel.prefetch(1);
      await channel.consume(queue, () => undefined, { arguments: { 'x-stream-offset': 'next' } });
      await channel.close();
      return false;
    }).catch(({ message }: Fault) => !message.endsWith('rabbit_classic_queue'));
  }

  async #declareIfMissing(name: string, { durable = true, autoDelete, type, ...options }: QueueOptions): Promise<void> {
    if (await this.#exists(name)) return;
    const args = { ...options.arguments, ...(type && { 'x-queue-type': type }) };
    try {
      await ask(this.model, (channel) => channel.assertQueue(name, { durable, autoDelete, arguments: args }));
    } catch (error) {
      // Its service may have declared it meanwhile.
      if (!(await this.#exists(name))) throw error;
    }
  }

  #check(queue: string): Promise<Replies.AssertQueue> {
    return ask(this.model, (channel) => channel.checkQueue(queue));
  }

  #exists(name: string): Promise<boolean> {
    return exists(this.model, (channel) => channel.checkQueue(name));
  }
}
