import type { ChannelModel, ConfirmChannel, Message as AmqpMessage, Options } from 'amqplib';
import { Fault } from '../../../../proxy/fault.js';
import { connectionLost } from '../adapter-parts.js';

interface Publication {
  readonly exchange: string;
  readonly routingKey: string;
  readonly body: Buffer;
  readonly options: Options.Publish;
  /** For the faults, such as "queue Orders". */
  readonly description: string;
}

interface Lane {
  readonly channel: ConfirmChannel;
  /** A mandatory message with no route is returned first, and then confirmed as if all were well. */
  readonly returned: Set<unknown>;
  error?: Error;
}

/** RabbitMQ closes the channel over a message above its limit: 16 MiB from version 4, and configurable. */
const ALONE_ABOVE = 2 ** 20;

/**
 * Publishes with confirms. An error closes a whole channel, so each exchange has its own, and so has each message
 * that may be too large.
 */
export class Publisher {
  /** Why the broker reads no more from this connection, while that lasts. */
  blockedBy: string | undefined;
  readonly #lanes = new Map<string, Lane | Promise<Lane>>();

  constructor(private readonly model: ChannelModel) {
    model.on('blocked', (reason) => (this.blockedBy = reason));
    model.on('unblocked', () => (this.blockedBy = undefined));
  }

  async publish(publication: Publication): Promise<void> {
    if (this.blockedBy !== undefined) {
      throw new Fault('overloaded', 'not-sent', `the broker is blocking publishers: ${this.blockedBy}`);
    }
    if (publication.body.length > ALONE_ABOVE) {
      const lane = await this.#open(publication.exchange, () => undefined);
      return confirm(lane, publication).finally(() => void lane.channel.close().catch(() => undefined));
    }
    const lane = this.#lane(publication.exchange);
    return confirm(lane instanceof Promise ? await lane : lane, publication);
  }

  #lane(exchange: string): Lane | Promise<Lane> {
    let lane = this.#lanes.get(exchange);
    if (!lane) {
      const forget = () => this.#lanes.delete(exchange);
      this.#lanes.set(exchange, (lane = this.#open(exchange, forget)));
      lane.then((opened) => this.#lanes.set(exchange, opened), forget);
    }
    return lane;
  }

  async #open(exchange: string, onClose: () => void): Promise<Lane> {
    try {
      const lane: Lane = { channel: await this.model.createConfirmChannel(), returned: new Set() };
      lane.channel.on('error', (error) => (lane.error = error));
      lane.channel.on('return', ({ properties }: AmqpMessage) => lane.returned.add(properties.messageId));
      if (exchange) await lane.channel.checkExchange(exchange);
      lane.channel.on('close', onClose);
      return lane;
    } catch (error) {
      throw refusalOf(error, 'not-sent');
    }
  }
}

function confirm(lane: Lane, { exchange, routingKey, body, options, description }: Publication): Promise<void> {
  return new Promise((resolve, reject) => {
    const onConfirm = (error: unknown) => {
      if (lane.returned.delete(options.messageId)) {
        reject(new Fault('unroutable', 'not-sent', `the broker has no route to ${description}`));
      } else if (!error) resolve();
      else if (lane.error) reject(refusalOf(lane.error, body.length > ALONE_ABOVE ? 'not-sent' : 'unknown'));
      else if ((error as Error).message.includes('nack')) {
        // A full queue rejects so. Behind an exchange, another queue may have taken the message.
        reject(
          new Fault(
            'overloaded',
            exchange ? 'unknown' : 'not-sent',
            `the broker rejected a message for ${description}`,
          ),
        );
      } else reject(connectionLost('unknown'));
    };
    try {
      lane.channel.publish(exchange, routingKey, body, options, onConfirm);
    } catch (error) {
      reject(refusalOf(error, 'not-sent'));
    }
  });
}

/** The fault for an error that closed a channel or kept one from opening. */
export function refusalOf(error: unknown, delivery: Fault['delivery']): Fault {
  if (error instanceof Fault) return error;
  const { code, message } = error as Error & { code?: unknown };
  // amqplib gives this error no code.
  if (message === 'No channels left to allocate')
    return new Fault('overloaded', delivery, "the connection has as many channels as the broker's channel_max allows");
  if (typeof code !== 'number' || code === 320 || code >= 500) return connectionLost(delivery);
  const said = /with message "(.*)"/s.exec(message)?.[1] ?? message;
  return new Fault(code === 404 ? 'unroutable' : 'refused', delivery, `the broker said: ${said}`);
}
