import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect as connectAmqp, credentials, type Channel, type ChannelModel, type ConsumeMessage } from 'amqplib';
import { waitAtMost } from '../../../../proxy/durations.js';
import { Fault } from '../../../../proxy/fault.js';
import { IdSequence } from '../../../../proxy/ids.js';
import {
  refusedSending,
  type BrokerMessage,
  type ConnectOptions,
  type Connection,
  type Connector,
  type ConsumeOptions,
  type Destination,
  type Receiver,
  type Sending,
  type Subscription,
  type TemporaryQueue,
} from '../../connection.js';
import { describeDestination } from '../../../../config/messaging/destinations.js';
import { CLOSE_TIMEOUT, connectionLost, Lifetime } from '../adapter-parts.js';
import { subscribe } from './consumer.js';
import { deliveryOf, publishOptionsOf, routeOf, TOPIC_EXCHANGE } from './mapping.js';
import { Publisher, refusalOf } from './publisher.js';
import { Rotation } from './rotation.js';

export const connect: Connector = (options) => new RabbitConnection(options).open();

/**
 * RabbitMQ over AMQP 0-9-1. It is two connections that live and die together, because a broker that blocks
 * publishers stops reading their acknowledgements too.
 */
class RabbitConnection implements Connection {
  server = '';
  readonly #ids = new IdSequence();
  readonly messageIdPrefix = this.#ids.prefix;
  /** Aborting it destroys both sockets, at whatever stage they are. */
  readonly #sockets = new AbortController();
  readonly #lifetime = new Lifetime(() => this.#sockets.abort());
  readonly lost = this.#lifetime.lost;
  #publishing!: ChannelModel;
  #consuming!: ChannelModel;
  #publisher!: Publisher;
  #temporaryQueues: Promise<Channel> | undefined;
  readonly #timeouts = { hasHappened: false };
  readonly #declaring = new Map<string, Promise<void>>();

  constructor(private readonly options: ConnectOptions) {}

  get isOpen(): boolean {
    return this.#lifetime.isOpen;
  }

  async open(): Promise<Connection> {
    await this.#lifetime.handshake(this.options.signal, async () => {
      [this.#publishing, this.#consuming] = await Promise.all([this.#dial('publish'), this.#dial('consume')]);
      const { product, version } = this.#consuming.connection.serverProperties;
      this.server = `${product} ${version}`;
      this.#publisher = new Publisher(this.#publishing);
    });
    return this;
  }

  send(destination: Destination, message: BrokerMessage): Sending {
    if (!this.isOpen) return refusedSending(connectionLost('not-sent'));
    try {
      const messageId = this.#ids.next();
      const options = publishOptionsOf(destination, message, messageId);
      const description = describeDestination(destination);
      const publish = () =>
        this.#publisher.publish({ ...routeOf(destination), body: message.body, options, description });
      return {
        messageId,
        confirmed: destination.declare ? this.#ensureQueue(destination.name).then(publish) : publish(),
      };
    } catch (error) {
      return refusedSending(Fault.from(error));
    }
  }

  async consume(options: ConsumeOptions, receiver: Receiver): Promise<Subscription> {
    const { source, durable, binding, leavesMessages } = options;
    const named = source.type === 'topic' ? durable : source.name;
    if (named !== undefined) await this.#ensureQueue(named);
    const rotates = leavesMessages && named !== undefined && (await this.#isQuorum(named));
    const rotation = rotates ? await Rotation.prepare(named, this.#publisher) : undefined;
    return this.#withChannel(async (channel) => {
      const queue = named ?? (await channel.assertQueue('', { exclusive: true, autoDelete: true })).queue;
      if (source.type === 'topic') await channel.bindQueue(queue, TOPIC_EXCHANGE, source.name);
      if (binding) await channel.bindQueue(queue, binding.name, binding.routingKey ?? '');
      return subscribe(channel, queue, options, receiver, { rotation, timeouts: this.#timeouts });
    });
  }

  async openTemporaryQueue(receiver: Receiver): Promise<TemporaryQueue> {
    // One channel serves them all, since a connection may have only 2,047.
    const channel = await (this.#temporaryQueues ??= this.#withChannel((opened) => {
      opened.on('close', () => this.#lifetime.end(new Error('the channel of the reply queues was closed')));
      return Promise.resolve(opened);
    }));
    try {
      const { queue } = await channel.assertQueue('', { exclusive: true, autoDelete: true, durable: false });
      const onMessage = (message: ConsumeMessage | null) =>
        message
          ? receiver.onMessage(deliveryOf(message, () => undefined))
          : receiver.onEnded(new Fault('unroutable', 'not-sent', 'the queue was deleted'));
      const { consumerTag } = await channel.consume(queue, onMessage, { noAck: true });
      const close = async () =>
        void (await waitAtMost(
          CLOSE_TIMEOUT,
          channel.cancel(consumerTag).catch(() => undefined),
        ));
      return { address: { type: 'temporary-queue', name: queue }, close };
    } catch (error) {
      throw refusalOf(error, 'not-sent');
    }
  }

  /** Rejects with an `unroutable` Fault where there is no such queue. */
  countConsumers(queue: string): Promise<number> {
    return this.#withChannel(async (channel) => {
      const { consumerCount } = await channel.checkQueue(queue);
      await channel.close();
      return consumerCount;
    });
  }

  async close(): Promise<void> {
    if (!this.isOpen) return;
    await waitAtMost(CLOSE_TIMEOUT, Promise.allSettled([this.#consuming.close(), this.#publishing.close()]));
    this.#lifetime.end(new Error('closed'));
  }

  async #dial(purpose: string): Promise<ChannelModel> {
    const { url, host, port, tls, username, password, heartbeat } = this.options;
    const model = await connectAmqp(
      {
        protocol: tls ? 'amqps' : 'amqp',
        hostname: host,
        port,
        vhost: encodeURIComponent(unescape(url.pathname.slice(1)) || '/'),
        heartbeat: Math.ceil(heartbeat / 1000),
      },
      {
        ...tls,
        credentials: credentials.plain(username ?? 'guest', password ?? 'guest'),
        noDelay: true,
        signal: this.#sockets.signal,
        clientProperties: { connection_name: `replyway (${purpose})` },
      } as object,
    );
    const socket = (model.connection as unknown as { stream: Socket }).stream;
    model.on('error', this.#lifetime.end);
    // A polite close of one must not cut off the other, which may still be flushing acknowledgements.
    model.on('close', (error) => error && this.#lifetime.end(error));
    socket.on('error', this.#lifetime.end);
    return model;
  }

  /** A queue that exists is left as it is, since declaring it with other arguments is an error. */
  #ensureQueue(name: string): Promise<void> {
    let declaring = this.#declaring.get(name);
    if (!declaring) {
      const declare = async (error: Fault) => {
        if (error.kind !== 'unroutable') throw error;
        await this.#withChannel((channel) => channel.assertQueue(name, { durable: true }).then(() => channel.close()));
      };
      declaring = this.countConsumers(name)
        .then(() => undefined, declare)
        .finally(() => this.#declaring.delete(name));
      this.#declaring.set(name, declaring);
    }
    return declaring;
  }

  /** Nothing in the protocol gives a queue's type but the refusal of an argument that is meant for another. */
  #isQuorum(queue: string): Promise<boolean> {
    return this.#withChannel(async (channel) => {
      await channel.prefetch(1);
      await channel.consume(queue, () => undefined, { arguments: { 'x-stream-offset': 'next' } });
      await channel.close();
      return false;
    }).catch(({ message }: Fault) => !message.endsWith('rabbit_classic_queue'));
  }

  /** With no error listener, an error on one channel would close the connection. */
  async #withChannel<Result>(use: (channel: Channel) => Promise<Result>): Promise<Result> {
    try {
      const channel = await this.#consuming.createChannel();
      channel.on('error', () => undefined);
      return await use(channel);
    } catch (error) {
      throw refusalOf(error, 'not-sent');
    }
  }
}
