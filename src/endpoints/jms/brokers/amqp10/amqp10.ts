// The adapter for AMQP 1.0, on rhea.
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { setImmediate as nextTurn } from 'node:timers/promises';
import rhea, { type Connection as RheaConnection, type EventContext } from 'rhea';
import { deferred } from '../../../../proxy/deferred.js';
import { waitAtMost } from '../../../../proxy/durations.js';
import { IdSequence } from '../../../../proxy/ids.js';
import {
  EMPTY_MESSAGE,
  IGNORING,
  refusedSending,
  UnsupportedBroker,
  type BrokerMessage,
  type Connection,
  type ConnectOptions,
  type Connector,
  type ConsumeOptions,
  type Destination,
  type Receiver,
  type Sending,
  type Subscription,
  type TemporaryQueue,
} from '../../connection.js';
import type { BrokerTraits } from '../../traits.js';
import { Lifetime } from '../../lifetime.js';
import { CLOSE_TIMEOUT, connectionLost, openSocket } from '../adapter-parts.js';
import { countByAdvisories, isInNetwork } from '../advisories.js';
import { Outbox } from '../outbox.js';
import { SideSenders } from '../side-senders.js';
import { destinationOf } from './addresses.js';
import { flavourOf, TRAITS, type Flavour } from './flavours.js';
import { decodeMessage } from './decode.js';
import { countByManagement } from './management.js';
import { ReceiverLinks } from './receiver-links.js';
import { Senders } from './senders.js';
import { Sessions } from './sessions.js';
import { subscribe } from './subscription.js';

export const connect: Connector = (options) => new Amqp10Connection(options, 'main').open();

const EMPTY_FRAME = Buffer.from([0, 0, 0, 8, 2, 0, 0, 0]);

/** The ways to log in that these settings allow, for the broker to choose from. */
function loginsFor(username: string, password: string | undefined, hasCertificate: boolean): object {
  const logins = rhea.sasl.client_mechanisms();
  if (password) logins.enable_plain(username, password);
  else logins.enable_anonymous(username);
  if (hasCertificate && !password) logins.enable_external();
  return { sasl_mechanisms: logins };
}

/** Artemis, ActiveMQ or another broker with JMS semantics, over AMQP 1.0. */
class Amqp10Connection implements Connection {
  server = '';
  readonly #ids = new IdSequence();
  readonly messageIdPrefix = this.#ids.prefix;
  readonly #socket: Socket;
  readonly #outbox: Outbox;
  readonly #connection: RheaConnection;
  readonly #sessions: Sessions;
  readonly #receivers: ReceiverLinks;
  readonly #lifetime = new Lifetime(() => {
    this.#socket.destroy();
    // This stops rhea's heartbeat timers. It sets them again after the frame that it may be reading now.
    setImmediate(() => (this.#connection as unknown as { eof(): void }).eof());
    this.#senders?.failAll();
    void this.#sideSenders?.close();
    this.#receivers.failAll();
  });
  readonly lost = this.#lifetime.lost;
  #flavour: Flavour = 'other';
  #senders: Senders | undefined;
  #sideSenders: SideSenders | undefined;

  constructor(
    private readonly options: ConnectOptions,
    private readonly role: 'main' | 'side',
  ) {
    const { url, host, port, tls, username = 'anonymous', password, heartbeat, clientId } = options;
    const socket = (this.#socket = openSocket(options));
    const outbox = (this.#outbox = new Outbox(socket, socket.write.bind(socket)));
    const end = socket.end.bind(socket);
    // rhea writes each frame by itself.
    socket.write = (frame: Buffer) => (outbox.add(frame), true);
    socket.end = () => (outbox.flush(), end());
    const dial = (_port: number, _host: string, _options: unknown, onConnect: () => void) =>
      socket.once(tls ? 'secureConnect' : 'connect', onConnect);
    this.#connection = rhea.create_container({ id: clientId ?? this.#ids.next() }).connect({
      host,
      port,
      // A broker with several tenants chooses one by this name.
      hostname: unescape(url.pathname.slice(1)) || (tls?.servername ?? host),
      ...loginsFor(username, password, tls?.cert !== undefined),
      reconnect: false,
      idle_time_out: heartbeat * 2,
      connection_details: () => ({ host, port, connect: dial }),
    });
    this.#sessions = new Sessions(this.#connection);
    this.#receivers = new ReceiverLinks(this.#sessions);
  }

  get isOpen(): boolean {
    return this.#lifetime.isOpen;
  }

  /** After a lost connection, Artemis counts the delivery only about half of the time. */
  get hidesRedeliveries(): boolean {
    return this.#flavour !== 'activemq';
  }

  get traits(): BrokerTraits {
    return TRAITS[this.#flavour];
  }

  async open(): Promise<Connection> {
    const connection = this.#connection;
    const { end } = this.#lifetime;
    const endWith = ({ error }: EventContext) =>
      end(error ?? new Error('the broker closed the connection, or sent no heartbeat'));
    for (const event of ['disconnected', 'connection_error', 'connection_close']) connection.on(event, endWith);
    for (const event of ['error', 'protocol_error']) connection.on(event, end);
    this.#socket.on('close', () => endWith({} as EventContext));
    await this.#lifetime.handshake(this.options.signal, async () => {
      await new Promise((resolve) => connection.once('connection_open', resolve));
      const properties = (connection.properties ?? {}) as Record<string, unknown>;
      // A broker that refuses a login or a client id opens the connection first, and then closes it with the reason.
      if (properties['amqp:connection-establishment-failed']) await this.lost;
      const { product = 'an AMQP 1.0 server', version = '' } = properties as Record<string, string | undefined>;
      this.server = `${product} ${version}`.trim();
      this.#flavour = flavourOf(this.server);
      this.#senders = new Senders(this.#sessions, this.#flavour);
      if (this.#flavour !== 'activemq') return;
      this.#outbox.acknowledgeReadsWith(EMPTY_FRAME);
      if (this.role === 'side') return;
      this.#sideSenders = new SideSenders({
        options: this.options,
        connect: (forSide) => new Amqp10Connection(forSide, 'side').open(),
        sendOnMain: (destination, message) => this.#sendHere(destination, message).confirmed,
        onLost: end,
      });
      if (!this.options.settings.amqpPeersOnly) await this.#assertConvertsToJms();
    });
    return this;
  }

  send(destination: Destination, message: BrokerMessage): Sending {
    const sides = this.#sideSenders;
    return sides?.takes(destination, message) ? sides.send(destination, message) : this.#sendHere(destination, message);
  }

  #sendHere(destination: Destination, message: BrokerMessage): Sending {
    if (!this.isOpen || !this.#senders) return refusedSending(connectionLost('not-sent'));
    const messageId = this.#ids.next();
    return { messageId, confirmed: this.#senders.send(destination, message, messageId) };
  }

  consume(options: ConsumeOptions, receiver: Receiver): Promise<Subscription> {
    const { server } = this;
    return subscribe(options, receiver, {
      links: this.#receivers,
      flavour: this.#flavour,
      server,
      outbox: this.#outbox,
    });
  }

  async openTemporaryQueue(receiver: Receiver, burst = 1000): Promise<TemporaryQueue> {
    const onMessage = (bytes: Buffer) => receiver.onMessage(decodeMessage(bytes, () => undefined));
    const { link, end } = await this.#receivers.attachTemporary(burst, receiver, onMessage);
    const { name } = destinationOf(link.source.address, undefined);
    return { address: { type: 'temporary-queue', name }, close: () => end() };
  }

  countConsumers(queue: string): Promise<number | undefined> {
    if (this.#flavour === 'activemq') return countByAdvisories(this, queue);
    return this.#flavour === 'artemis'
      ? countByManagement(this, this.#sessions, queue, 'consumerCount')
      : Promise.resolve(undefined);
  }

  countMessages(queue: string): Promise<number | undefined> {
    return this.#flavour === 'artemis'
      ? countByManagement(this, this.#sessions, queue, 'messageCount')
      : Promise.resolve(undefined);
  }

  isInNetwork(): Promise<boolean | undefined> {
    return this.#flavour === 'activemq' ? isInNetwork(this) : Promise.resolve(false);
  }

  async close(): Promise<void> {
    // rhea writes the close before the acknowledgements of the same turn.
    await nextTurn();
    if (this.isOpen) this.#connection.close();
    await Promise.all([waitAtMost(CLOSE_TIMEOUT, this.lost), this.#sideSenders?.close()]);
    this.#lifetime.end(new Error('closed'));
  }

  /**
   * Throws unless ActiveMQ converts AMQP messages for its Java clients, who by default get raw AMQP in a BytesMessage.
   * A probe shows it: only a converted message comes back naming its destination.
   */
  async #assertConvertsToJms(): Promise<void> {
    const { promise: echo, resolve: onEcho } = deferred<Buffer>();

    // Where the login may not use temporary queues, the check is skipped.
    const probe = await this.#receivers.attachTemporary(8, IGNORING, onEcho).catch(() => undefined);
    if (!probe) return;
    const queue = destinationOf(probe.link.source.address, undefined);
    await this.send(queue, { ...EMPTY_MESSAGE, body: Buffer.from('probe'), kind: 'text' }).confirmed;
    const isConverted = (await echo).includes(queue.name);
    await probe.end();
    if (isConverted) return;
    throw new UnsupportedBroker(
      'its AMQP connector would give Java clients raw AMQP bytes; add ?transport.transformer=jms to that connector, ' +
        'use its tcp:// port, or set "amqpPeersOnly: true" if every service speaks AMQP',
    );
  }
}
