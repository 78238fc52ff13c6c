// Lends a bridge's broker connections and reply queues to its proxies.
import type { Logger } from 'pino';
import { brokerNameIn } from '../config/broker-name.js';
import type { Config } from '../config/schema/index.js';
import type { JmsTarget } from '../config/schema/jms-endpoints.js';
import { Broker } from '../endpoints/jms/broker.js';
import { chooseReplyQueue } from '../endpoints/jms/replies/choose.js';
import type { ReplyQueue } from '../endpoints/jms/replies/reply-queue.js';
import type { BridgeEvents } from '../proxy/events.js';
import type { Transports } from './transports.js';
import { UsagePool, type Holdings } from '../proxy/usage-pool.js';

/** Connections and reply queues, shared by the proxies that ask for the same, across reloads too. */
export class Brokers {
  readonly #brokers = new UsagePool<Broker>();
  readonly #replyQueues = new WeakMap<Broker, UsagePool<ReplyQueue>>();
  readonly #names = new WeakMap<Config, Map<Broker, string>>();

  constructor(
    private readonly log: Logger,
    private readonly events: BridgeEvents,
    private readonly transports: Transports,
  ) {}

  /** With a `clientId`, a connection of its own, so that another instance that holds the id blocks nothing else. */
  take(config: Config, endpoint: { broker?: string }, holdings: Holdings, clientId?: string): Broker {
    const name = brokerNameIn(config, endpoint);
    const settings = config.brokers[name];
    if (!settings) throw new Error(`there is no broker "${name}"`);
    // The name is no part of the key, so that renaming a broker keeps its connection and its subscriptions.
    const written = JSON.stringify(settings);
    const twins = Object.keys(config.brokers).filter((other) => JSON.stringify(config.brokers[other]) === written);
    const key = JSON.stringify([written, twins.indexOf(name), clientId]);
    const connect = this.transports.connectorFor(name);
    const followsRebalance = true;
    const create = () => new Broker(name, settings, connect, this.#logFor(name, clientId), clientId, followsRebalance);
    const broker = this.#brokers.take(key, holdings, create);
    this.#names.set(config, (this.#names.get(config) ?? new Map<Broker, string>()).set(broker, name));
    return broker;
  }

  /** Gives the brokers the names that they have in a configuration that is now certain. */
  rename(config: Config): void {
    for (const [broker, name] of this.#names.get(config) ?? []) {
      if (broker.name !== name) {
        broker.name = name;
        broker.log = this.#logFor(name, broker.clientId);
      }
    }
  }

  /** One that is already in use gets the new settings only from `commit`, since the reload may yet be refused. */
  takeReplyQueue(broker: Broker, { reply }: JmsTarget, timeout: number, holdings: Holdings) {
    const queues = this.#replyQueues.get(broker) ?? new UsagePool<ReplyQueue>();
    this.#replyQueues.set(broker, queues);
    const choice = chooseReplyQueue(reply);
    const configure = (one: ReplyQueue) => one.configure(choice.lateQueue, timeout);
    const queue = queues.take(choice.key, holdings, () => {
      const created = choice.create(broker, this.events);
      configure(created);
      return created;
    });
    return { queue, commit: () => configure(queue) };
  }

  #logFor(broker: string, clientId: string | undefined): Logger {
    return this.log.child({ broker, clientId });
  }
}
