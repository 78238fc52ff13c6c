import { deferred } from '../../../../proxy/deferred.js';
import { waitAtMost } from '../../../../proxy/durations.js';
import { Fault } from '../../../../proxy/fault.js';
import { IdSequence } from '../../../../proxy/ids.js';
import {
  ACTIVEMQ_TRAITS,
  refusedSending,
  type BrokerMessage,
  type ConnectOptions,
  type Connection,
  type Connector,
  type ConsumeOptions,
  type ReceivedMessage,
  type Destination,
  type Receiver,
  type Sending,
  type Subscription,
  type TemporaryQueue,
} from '../../connection.js';
import { assertOneDestination, refusalAt } from '../activemq.js';
import { CLOSE_TIMEOUT, connectionLost, EMPTY_MESSAGE, Lifetime } from '../adapter-parts.js';
import { countByAdvisories } from '../advisories.js';
import { BrokerClock, CLOCK_CHECK_EVERY } from '../broker-clock.js';
import * as commands from './commands.js';
import { Consumer } from './consumer.js';
import { Lanes } from './lanes.js';
import { Link, type OnAnswer } from './link.js';
import { sendConfirmed } from './outgoing.js';
import type { Reader } from './reader.js';
import { countByStatistics } from './statistics.js';
import { COMMAND, ID } from './types.js';

export const connect: Connector = (options) => new OpenWireConnection(options).open();

const TEMPORARY_PREFETCH = 1000;
const CLOCK_PROBE_TIMEOUT = 1000;

/**
 * ActiveMQ Classic over OpenWire. It is several links, and when one is lost, all are. The consuming link sends no
 * message, so nothing can hold up its acknowledgements. The transient link has the temporary queues and the messages
 * to queues that are not persistent, so a plain call uses one socket. `Lanes` opens more for the other messages.
 */
class OpenWireConnection implements Connection {
  server = '';
  readonly traits = ACTIVEMQ_TRAITS;
  readonly messageIdPrefix = `ID:${new IdSequence().prefix}`;
  readonly #links = new Set<Link>();
  readonly #lifetime = new Lifetime(() => {
    clearInterval(this.#clockCheck);
    this.#consumers.clear();
    for (const link of this.#links) link.end();
  });
  readonly lost = this.#lifetime.lost;
  readonly #clock = new BrokerClock();
  readonly #consumers = new Map<number, Consumer>();
  readonly #consuming: Link;
  readonly #transient: Link;
  readonly #lanes: Lanes;
  #largestFrame = Infinity;
  #sequence = 0;
  /** Numbers links, consumers and temporary queues. */
  #count = 0;
  #clockCheck: NodeJS.Timeout | undefined;
  #isClosing = false;

  constructor(private readonly options: ConnectOptions) {
    this.#consuming = this.#openLink(options);
    // A client id may be in use on only one link.
    const open = () => this.#openLink({ ...options, clientId: undefined });
    const drop = (link: Link) => this.#links.delete(link) && link.end();
    this.#transient = open();
    this.#lanes = new Lanes({ open, drop });
  }

  get isOpen(): boolean {
    return this.#lifetime.isOpen;
  }

  get clockSkew(): number {
    return this.#clock.skew;
  }

  async open(): Promise<Connection> {
    await this.#lifetime.handshake(this.options.signal, async () => {
      await Promise.all([this.#consuming.ready, this.#transient.ready]);
      const { server = '', largestFrame = Infinity } = this.#transient.greeting ?? {};
      this.server = server;
      this.#largestFrame = Math.min(largestFrame, this.options.largestFrame ?? Infinity);
      await this.#readClock();
    });
    this.#clockCheck = setInterval(() => void this.#readClock(), CLOCK_CHECK_EVERY).unref();
    return this;
  }

  send(destination: Destination, message: BrokerMessage): Sending {
    if (!this.isOpen || this.#isClosing) return refusedSending(connectionLost('not-sent'));
    try {
      assertOneDestination(destination);
    } catch (error) {
      return refusedSending(Fault.from(error));
    }
    let settle!: OnAnswer;
    const confirmed = new Promise<void>((resolve, reject) => {
      settle = (refusal) => (refusal ? reject(refusalAt(destination, refusal)) : resolve());
    });
    const { name, producer: idProducer } = this.#transient.ids;
    const sequence = ++this.#sequence;
    const timestamp = Math.floor(this.#clock.now());
    const outgoing = {
      destination,
      message,
      idProducer,
      sequence,
      timestamp,
      largestFrame: this.#largestFrame,
      settle,
    };
    const isScheduled = Boolean(message.delay) || message.instructions !== undefined;
    // A slow subscriber makes the broker stop reading the socket, as a full store does.
    const mayBlock = destination.type === 'topic' || (message.persistent && destination.type === 'queue');
    if (isScheduled || mayBlock) this.#lanes.send(outgoing);
    else sendConfirmed(this.#transient, outgoing);
    return { messageId: `${name}:1:1:${sequence}`, confirmed };
  }

  async consume(options: ConsumeOptions, receiver: Receiver): Promise<Subscription> {
    assertOneDestination(options.source, true);
    const number = ++this.#count;
    const link = options.source.type === 'temporary-queue' ? this.#transient : this.#consuming;
    const consumer = new Consumer(link, link.ids.consumer(number), options, receiver, this.#clock);
    this.#consumers.set(number, consumer);
    await link.request(commands.consumerInfo(consumer.id, options)).catch((error: unknown) => {
      this.#consumers.delete(number);
      throw error;
    });
    const isPlainTopic = options.source.type === 'topic' && options.durable === undefined;
    let closing: Promise<void> | undefined;
    return { close: () => (closing ??= this.#unsubscribe(number, isPlainTopic)), setPrefetch: consumer.setPrefetch };
  }

  async openTemporaryQueue(receiver: Receiver): Promise<TemporaryQueue> {
    const link = this.#transient;
    const { ids } = link;
    const address = { type: 'temporary-queue', name: `${ids.name}:${++this.#count}` } as const;
    const remove = () => tidy(link, commands.destinationInfo(ids, address, 'remove'));
    await link.request(commands.destinationInfo(ids, address, 'add'));
    const subscription = await this.consume({ source: address, prefetch: TEMPORARY_PREFETCH }, receiver).catch(
      async (error: unknown) => {
        await remove();
        throw error;
      },
    );
    let closing: Promise<unknown> | undefined;
    return { address, close: async () => void (await (closing ??= Promise.all([subscription.close(), remove()]))) };
  }

  countConsumers(queue: string): Promise<number | undefined> {
    return countByAdvisories(this, queue);
  }

  countMessages(queue: string): Promise<number | undefined> {
    return countByStatistics(this, queue);
  }

  async close(): Promise<void> {
    if (this.isOpen && !this.#isClosing) {
      this.#isClosing = true;
      const unsubscribed = [...this.#consumers.keys()].map((number) => this.#unsubscribe(number, false));
      await waitAtMost(
        CLOSE_TIMEOUT,
        Promise.all([...unsubscribed, ...Array.from(this.#links, (link) => link.logOut())]),
      );
      this.#lifetime.end(new Error('closed'));
    }
    await this.lost;
  }

  #openLink(options: ConnectOptions): Link {
    // While we log out, one link may close before another has sent its acknowledgements.
    const onFailure = (reason: unknown) => (this.#isClosing ? link.end() : this.#lifetime.end(reason));
    const link: Link = new Link(`${this.messageIdPrefix}${++this.#count}`, options, {
      onFailure,
      onConsumerCommand: (type, reader, oversize) => this.#toConsumer(type, reader, oversize),
    });
    // A message that was waiting for a lane may ask for one after the end.
    if (this.isOpen && !this.#isClosing) this.#links.add(link);
    else link.end();
    return link;
  }

  /** A plain topic's messages exist nowhere else, so those that are already on their way are still passed on. */
  async #unsubscribe(number: number, takesLastMessages: boolean): Promise<void> {
    const consumer = this.#consumers.get(number);
    if (!takesLastMessages) this.#consumers.delete(number);
    if (consumer) await tidy(consumer.link, consumer.stop());
    this.#consumers.delete(number);
  }

  #toConsumer(type: number, reader: Reader, oversize: number | undefined): void {
    const isControl = type === COMMAND.consumerControl;
    if (isControl) reader.skipNested();
    const isClosed = isControl && reader.boolean();
    reader.enter(ID.consumer, 'the consumer id');
    reader.skipOptionalText();
    reader.skip(8);
    const number = reader.long();
    const consumer = this.#consumers.get(number);
    if (!isControl) return consumer?.receive(reader, oversize);
    if (!isClosed || !consumer) return;
    void this.#unsubscribe(number, false);
    consumer.receiver.onEnded(new Fault('refused', 'not-sent', 'the broker ended the subscription'));
  }

  /** Sends ourselves a message, which the broker stamps. A login that may not use temporary queues cannot find out. */
  async #readClock(): Promise<void> {
    const { promise: echo, resolve: onMessage } = deferred<ReceivedMessage>();
    const queue = await this.openTemporaryQueue({ onMessage, onEnded: () => undefined }).catch(() => undefined);
    if (!queue) return;
    const sentAt = performance.now();
    const learned = Promise.all([echo, this.send(queue.address, EMPTY_MESSAGE).confirmed]).then(
      ([probe]) => this.#clock.learn(probe.sentAt ?? 0, sentAt),
      () => undefined,
    );
    await waitAtMost(CLOCK_PROBE_TIMEOUT, learned);
    await queue.close();
  }
}

/** Sends a command whose failure leaves nothing to be done. */
async function tidy(link: Link, command: commands.Command): Promise<void> {
  await waitAtMost(
    CLOSE_TIMEOUT,
    link.request(command).catch(() => undefined),
  );
}
