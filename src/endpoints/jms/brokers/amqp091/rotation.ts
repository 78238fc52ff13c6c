import type { Channel, Message as AmqpMessage } from 'amqplib';
import { waitAtMost } from '../../../../proxy/durations.js';
import { Fault } from '../../../../proxy/fault.js';
import { copyOptionsOf } from './mapping.js';
import type { Publisher } from './publisher.js';

const BATCH = 100;
const CONFIRMATION_TIMEOUT = 5000;

/**
 * Puts messages back on a quorum queue, which would drop one that was given back too often. Each is copied to the end
 * of the queue and then acknowledged. The rest of the queue follows them, so that its order is kept.
 */
export class Rotation {
  private constructor(
    private readonly queue: string,
    private readonly publisher: Publisher,
  ) {}

  /** Rejects unless the broker takes messages from this login now. Ask before taking any. */
  static async prepare(queue: string, publisher: Publisher): Promise<Rotation> {
    const rotation = new Rotation(queue, publisher);
    // No queue has the empty name.
    await rotation.#publish('', Buffer.alloc(0), {}).catch(({ kind, message }: Fault) => {
      throw new Fault(kind, 'not-sent', `a quorum queue can be read only by copying its messages back: ${message}`);
    });
    return rotation;
  }

  /** Call it once the channel's consumer is cancelled. What it fails to copy stays unacknowledged. */
  async putBack(channel: Channel, held: readonly AmqpMessage[]): Promise<void> {
    if (held.length === 0) return;
    let { messageCount: behind } = await channel.checkQueue(this.queue);
    for (let batch = [...held]; batch.length > 0; behind -= batch.length) {
      await Promise.all(batch.map((message) => this.#move(channel, message)));
      batch = [];
      while (batch.length < Math.min(BATCH, behind)) {
        const next = await channel.get(this.queue);
        if (!next) break;
        batch.push(next);
      }
    }
  }

  async #move(channel: Channel, message: AmqpMessage): Promise<void> {
    await this.#publish(this.queue, message.content, copyOptionsOf(message));
    channel.ack(message);
  }

  async #publish(routingKey: string, body: Buffer, options: object): Promise<void> {
    const publication = { exchange: '', routingKey, body, options, description: `queue ${this.queue}` };
    if ((await waitAtMost(CONFIRMATION_TIMEOUT, this.publisher.publish(publication))) !== 'late') return;
    throw new Fault('overloaded', 'unknown', 'the broker is confirming none');
  }
}
