// The adapter for Kafka. A queue is a topic with a consumer group, and a message's group is its record's key.
import { apiVersionsV3, metadataV9, offsetCommitV8 } from '@platformatic/kafka';
import { defaultConsumerGroup } from '../../../../config/messaging/destinations.js';
import { Fault } from '../../../../proxy/fault.js';
import {
  refusedSending,
  UnsupportedBroker,
  type BrokerMessage,
  type Connection,
  type ConnectOptions,
  type Connector,
  type ConsumeOptions,
  type CountOptions,
  type Destination,
  type Receiver,
  type Sending,
  type Subscription,
  type TemporaryQueue,
} from '../../connection.js';
import { Lifetime } from '../../lifetime.js';
import { adviceOnLogin, adviceOnTls, withAdvice } from './advice.js';
import { Cluster, FAILOVER_TIME, type Leaders } from './cluster.js';
import { DurableStarts } from './consuming/durable-starts.js';
import { GroupSubscription } from './consuming/group-subscription.js';
import { openTail } from './consuming/tail.js';
import { conventionOf, type Convention } from './conventions.js';
import { Inspector } from './inspector.js';
import { countMembers, lagOf } from './lag.js';
import { Letters } from './letters/letters.js';
import { toRecord } from './mapping.js';
import { Producer } from './producing/producer.js';
import { isMissingTopic, lostConnection } from './refusals.js';
import { ensureTopic } from './topics.js';

/** The latest of the requests that the adapter makes. Kafka has had them since 2.4. */
const LATEST_REQUESTS = [metadataV9.api, offsetCommitV8.api];

/** It lasts while any node of the cluster answers, and follows partitions and groups from node to node. */
class KafkaConnection implements Connection {
  readonly server = 'Kafka';
  readonly messageIdPrefix = undefined;
  readonly hidesMessageIds = true;
  readonly hidesRedeliveries = true;
  readonly traits = {
    keysReplies: true,
    ownDeadLetterQueue: 'its own topic until the retention ends',
    scanning: { longestPause: FAILOVER_TIME },
  };
  readonly logs: Inspector;
  readonly #lifetime = new Lifetime(() => this.#cleanUp());
  readonly #cluster: Cluster;
  readonly #producer: Producer;
  readonly #convention: Convention;
  readonly #letters: Letters;
  readonly #durableStarts: DurableStarts;
  readonly #subscriptions = new Set<Subscription>();

  constructor(private readonly options: ConnectOptions) {
    this.#cluster = new Cluster(options, this.#lifetime.end);
    this.logs = new Inspector(this.#cluster);
    this.#producer = new Producer(this.#cluster);
    this.#durableStarts = new DurableStarts(this.#cluster);
    this.#convention = conventionOf(options.settings);
    this.#letters = new Letters({ cluster: this.#cluster, producer: this.#producer, convention: this.#convention });
  }

  get lost(): Promise<Error> {
    return this.#lifetime.lost;
  }

  get isOpen(): boolean {
    return this.#lifetime.isOpen;
  }

  open(): Promise<void> {
    return this.#lifetime.handshake(this.options.signal, async () => {
      const { apiKeys } = await this.#cluster
        .ask(apiVersionsV3.api, 'replyway', '1')
        .catch(withAdvice(adviceOnTls(this.options)));
      const knows = ({ key, version }: (typeof LATEST_REQUESTS)[number]) =>
        apiKeys.some(({ apiKey, maxVersion }) => apiKey === key && maxVersion >= version);
      if (!LATEST_REQUESTS.every(knows)) throw new UnsupportedBroker('it is older than Kafka 2.4');
      // Kafka answers that first request before a login, and closes the socket at any other.
      await this.#cluster.ask(metadataV9.api, [], false).catch(withAdvice(adviceOnLogin(this.options)));
      await this.#cluster.refresh();
    });
  }

  send(destination: Destination, message: BrokerMessage): Sending {
    if (!this.isOpen) return refusedSending(lostConnection());
    const { name, partition } = destination;
    if (destination.holdsLetters) return this.#letters.send(name, message);
    const lookUp = () => this.#lookUp(destination);
    return this.#producer.send(name, toRecord(message, this.#convention), { partition, lookUp });
  }

  async consume(options: ConsumeOptions, receiver: Receiver): Promise<Subscription> {
    const onEnded = (reason: Fault) => {
      this.#subscriptions.delete(subscription);
      receiver.onEnded(reason);
    };
    const subscription = await this.#subscribe(options, { ...receiver, onEnded });
    this.#subscriptions.add(subscription);
    const close = () => subscription.close().then(() => void this.#subscriptions.delete(subscription));
    if (this.isOpen) return { close, setPrefetch: subscription.setPrefetch };
    await close();
    throw lostConnection();
  }

  openTemporaryQueue(): Promise<TemporaryQueue> {
    return Promise.reject(new Fault('refused', 'not-sent', 'Kafka has no temporary queues'));
  }

  async countConsumers(_topic: string, { consumerGroup }: CountOptions = {}): Promise<number | undefined> {
    return consumerGroup === undefined ? undefined : await countMembers(this.#cluster, consumerGroup);
  }

  async countMessages(topic: string, { consumerGroup, holdsLetters }: CountOptions = {}): Promise<number | undefined> {
    if (holdsLetters) return this.#letters.count(topic);
    return consumerGroup === undefined ? undefined : lagOf(this.#cluster, consumerGroup, topic);
  }

  prepareForLetters(topic: string): Promise<void> {
    return this.#letters.prepare(topic);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#subscriptions].map((subscription) => subscription.close()));
    this.#lifetime.end(new Error('it was closed'));
  }

  #lookUp({ name, declare }: Destination): Promise<Leaders> {
    return declare ? ensureTopic(this.#cluster, name) : this.#cluster.leadersOf(name);
  }

  async #subscribe(options: ConsumeOptions, receiver: Receiver): Promise<Subscription> {
    const { source, durable, bookmark } = options;
    if (source.holdsLetters) return this.#letters.read(options, receiver);
    await this.#lookUp(source).catch((error: unknown) => {
      if (isMissingTopic(error)) this.#startAtFirstRecord(options);
      throw error;
    });
    if (options.browse) throw new Fault('refused', 'not-sent', `topic ${source.name} cannot be browsed`);
    const isQueue = source.type === 'queue' && !bookmark;
    const group = isQueue ? (options.consumerGroup ?? defaultConsumerGroup(source.name)) : durable;
    if (group === undefined) return openTail(this.#cluster, this.#convention, options, receiver);
    const firstOffsets = isQueue ? undefined : await this.#durableStarts.begin(group, source.name);
    return new GroupSubscription(this.#cluster, this.#convention, group, options, receiver, firstOffsets).opened();
  }

  /** For a subscriber whose topic is missing. All that the topic holds when it next tries will be new to it. */
  #startAtFirstRecord({ source, durable, bookmark }: ConsumeOptions): void {
    if (durable !== undefined) this.#durableStarts.noteBegun(durable, source.name);
    // An empty bookmark would mean the end. In any other, a partition that is left out is read from its start.
    bookmark?.clear();
    bookmark?.set(0, 0);
  }

  #cleanUp(): void {
    this.#cluster.close();
    this.#producer.close();
    for (const subscription of this.#subscriptions) void subscription.close();
  }
}

export const connect: Connector = async (options) => {
  const connection = new KafkaConnection(options);
  await connection.open();
  return connection;
};
