// The adapter for RabbitMQ, on amqplib.
import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect as connectAmqp, credentials, type ChannelModel } from 'amqplib';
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
import { Lifetime } from '../../lifetime.js';
import { CLOSE_TIMEOUT, connectionLost } from '../adapter-parts.js';
import { routeOf, TOPIC_EXCHANGE } from './addresses.js';
import { withChannel } from './channels.js';
import { subscribe, type TimeoutGuard } from './consumer.js';
import { Exchanges } from './exchanges.js';
import { readHeadersExactly } from './header-values.js';
import { formOf } from './jms-client/messages.js';
import { contentOf, type Content } from './mapping.js';
import { Publisher } from './publisher.js';
import { Queues } from './queues.js';
import type { JmsClientForm, ReplyAddress } from './reply-address.js';
import { Rotation } from './rotation.js';
import { SideConnections } from './side-connections.js';
import { TemporaryQueues } from './temporary-queues.js';
import { RABBITMQ_TRAITS } from './traits.js';

export const connect: Connector = (options) => new RabbitConnection(options).open();

const INTERNAL_ERROR = 541;

/**
 * RabbitMQ closes the connection of whoever subscribes to a quorum queue with no leader. These are the queues, by broker
 * and name, that were being subscribed to when that happened. Each gets a connection of its own until it succeeds.
 */
const suspectQueues = new Set<string>();

/** True from RabbitMQ 4.3, where an open transaction no longer keeps the consumer timeout away, and an argument does. */
function letsConsumersChooseTimeout(version: string): boolean {
  const [major = 0, minor = 0] = version.split('.').map((part) => Number.parseInt(part, 10));
  return major > 4 || (major === 4 && minor >= 3);
}

/**
 * RabbitMQ over AMQP 0-9-1. It is two connections that live and die together, because a broker that blocks
 * publishers stops reading their acknowledgements too.
 */
class RabbitConnection implements Connection {
  server = '';
  readonly traits = RABBITMQ_TRAITS;
  readonly #ids = new IdSequence();
  readonly messageIdPrefix = this.#ids.prefix;
  /** Aborting it destroys both sockets, at whatever stage they are. */
  readonly #sockets = new AbortController();
  readonly #lifetime = new Lifetime(() => this.#sockets.abort());
  readonly lost = this.#lifetime.lost;
  #publishing!: ChannelModel;
  #consuming!: ChannelModel;
  #publisher!: Publisher;
  #queues!: Queues;
  #exchanges!: Exchanges;
  #temporaryQueues!: TemporaryQueues;
  readonly #sideConnections = new SideConnections((purpose) => this.#dial(purpose, this.options.connectTimeout));
  #timeoutGuard: TimeoutGuard = 'transaction';
  /** The broker closed a connection over an error of its own. */
  #wasClosedByError = false;
  readonly #timeouts = { hasHappened: false };
  readonly #closedFirst = new Set<Subscription>();

  constructor(private readonly options: ConnectOptions) {
    // Each socket listens to it.
    setMaxListeners(0, this.#sockets.signal);
  }

  get isOpen(): boolean {
    return this.#lifetime.isOpen;
  }

  async open(): Promise<Connection> {
    await this.#lifetime.handshake(this.options.signal, async () => {
      [this.#publishing, this.#consuming] = await Promise.all([
        this.#dialShared('publish'),
        this.#dialShared('consume'),
      ]);
      const { product, version } = this.#consuming.connection.serverProperties;
      this.server = `${product} ${version}`;
      if (letsConsumersChooseTimeout(version)) this.#timeoutGuard = 'argument';
      this.#publisher = new Publisher(this.#publishing);
      this.#queues = new Queues(this.#consuming, this.#sideConnections);
      this.#exchanges = new Exchanges(this.#consuming, this.#queues, this.#sideConnections);
      this.#temporaryQueues = new TemporaryQueues(this.#consuming, this.#publishing, this.#lifetime.end);
    });
    return this;
  }

  send(destination: Destination, message: BrokerMessage): Sending {
    if (!this.isOpen) return refusedSending(connectionLost('not-sent'));
    try {
      const messageId = this.#ids.next();
      const form = formOf(message, destination);
      const content = contentOf(destination, message, messageId, form);
      // In the plain form, the JMS client shows its user no reply-to but a direct one.
      const direct = form === 'amqp' && message.replyTo && this.#temporaryQueues.directAddressOf(message.replyTo.name);
      const confirmed = direct
        ? direct.then((replyTo) =>
            this.#publish(destination, form, { ...content, options: { ...content.options, replyTo } }),
          )
        : this.#publish(destination, form, content);
      return { messageId, confirmed };
    } catch (error) {
      return refusedSending(Fault.from(error));
    }
  }

  async consume(options: ConsumeOptions, receiver: Receiver): Promise<Subscription> {
    const { source, durable, binding, leavesMessages } = options;
    const named = source.type === 'topic' ? durable : source.name;
    if (named !== undefined && source.declare !== false) await this.#queues.ensure(named, source.declare ?? true);
    if (binding) await this.#exchanges.ensure(binding);
    const rotates = leavesMessages && named !== undefined && (await this.#queues.isQuorum(named));
    const rotation = rotates ? await Rotation.prepare(named, this.#publisher) : undefined;
    const subscribeOn = (model: ChannelModel, to: Receiver, timeoutGuard = this.#timeoutGuard): Promise<Subscription> =>
      withChannel(model, async (channel) => {
        const queue = named ?? (await channel.assertQueue('', { exclusive: true, autoDelete: true })).queue;
        if (source.type === 'topic') await channel.bindQueue(queue, TOPIC_EXCHANGE, source.name);
        if (binding) await channel.bindQueue(queue, binding.name, binding.routingKey ?? '');
        const safeguards = { timeoutGuard, rotation, timeouts: this.#timeouts, closedFirst: this.#closedFirst };
        return subscribe(channel, queue, options, to, safeguards);
      }).catch((fault: Fault) => {
        // A classic queue refuses the argument, and nothing else in the protocol gives a queue's type.
        const isClassic = timeoutGuard === 'argument' && /invalid arg .* rabbit_classic_queue$/.test(fault.message);
        return isClassic ? subscribeOn(model, to, 'none') : Promise.reject(fault);
      });
    if (named === undefined) {
      return subscribeOn(this.#consuming, receiver, this.#timeoutGuard === 'argument' ? 'none' : this.#timeoutGuard);
    }
    const key = `${this.options.url.href} ${named}`;
    try {
      const subscription = await (suspectQueues.has(key)
        ? this.#sideConnections.consume(receiver, subscribeOn)
        : subscribeOn(this.#consuming, receiver));
      suspectQueues.delete(key);
      return subscription;
    } catch (error) {
      if (this.#wasClosedByError) suspectQueues.add(key);
      throw error;
    }
  }

  openTemporaryQueue(receiver: Receiver): Promise<TemporaryQueue> {
    return this.#temporaryQueues.open(receiver);
  }

  countConsumers(queue: string): Promise<number> {
    return this.#queues.countConsumers(queue);
  }

  countMessages(queue: string): Promise<number> {
    return this.#queues.countMessages(queue);
  }

  async close(): Promise<void> {
    if (!this.isOpen) return;
    const flushed = Promise.all([...this.#closedFirst].map((subscription) => subscription.close()));
    // An error on one socket while it closes ends both, so neither closes before the acknowledgements are through.
    const closing = [this.#consuming, this.#publishing].map((model) => flushed.then(() => model.close()));
    await waitAtMost(CLOSE_TIMEOUT, Promise.allSettled(closing));
    this.#lifetime.end(new Error('closed'));
  }

  /** Opens one of the two shared connections. If it is lost, so is this whole Connection. */
  async #dialShared(purpose: string): Promise<ChannelModel> {
    const model = await this.#dial(purpose);
    const socket = (model.connection as unknown as { stream: Socket }).stream;
    model.on('error', (error: Error & { code?: unknown }) => {
      this.#wasClosedByError ||= error.code === INTERNAL_ERROR;
      this.#lifetime.end(error);
    });
    // A polite close of one must not cut off the other, which may still be flushing acknowledgements.
    model.on('close', (error) => error && this.#lifetime.end(error));
    socket.on('error', this.#lifetime.end);
    return model;
  }

  async #dial(purpose: string, timeout?: number): Promise<ChannelModel> {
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
        timeout,
        signal: this.#sockets.signal,
        clientProperties: { connection_name: `replyway (${purpose})` },
      } as object,
    );
    readHeadersExactly(model);
    return model;
  }

  /** Where there is no such queue, it declares one or tries what else the name may mean, if `destination` says so. */
  #publish(destination: ReplyAddress, form: JmsClientForm, content: Content): Promise<void> {
    const { name, declare, otherwise } = destination;
    const publish = (to: Destination) =>
      this.#publisher.publish({ ...routeOf(to, form), ...content, description: describeDestination(to) });
    const setUp = destination.bindQueue ?? destination.declareExchange;
    if (setUp) return this.#exchanges.whenReady(destination, setUp, () => publish(destination));
    if (!declare && !otherwise) return publish(destination);
    return publish(destination).catch(async (fault: Fault) => {
      if (fault.kind !== 'unroutable') throw fault;
      if (declare) await this.#queues.ensure(name, declare);
      return publish(otherwise ?? destination);
    });
  }
}
