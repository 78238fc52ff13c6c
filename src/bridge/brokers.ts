import type { Logger } from 'pino';
import { brokerNameOf } from '../config/broker-name.js';
import type { Config } from '../config/schema/index.js';
import type { JmsTarget } from '../config/schema/jms-endpoints.js';
import { Broker } from '../endpoints/jms/broker.js';
import { chooseReplyQueue } from '../endpoints/jms/replies/choose.js';
import type { ReplyQueue } from '../endpoints/jms/replies/reply-queue.js';
import type { BridgeEvents } from '../proxy/events.js';
import { connectByScheme } from './adapters.js';
import { Shared, type Holdings } from './shared.js';

/** Connections and reply queues, shared by the proxies that ask for the same, across reloads too. */
export class Brokers {
  readonly #brokers = new Shared<Broker>();
  readonly #replyQueues = new WeakMap<Broker, Shared<ReplyQueue>>();

  constructor(
    private readonly log: Logger,
    private readonly events: BridgeEvents,
  ) {}

  /** With a `clientId`, a connection of its own, so that another instance that holds the id blocks nothing else. */
  take(config: Config, endpoint: { broker?: string }, holdings: Holdings, clientId?: string): Broker {
    const name = brokerNameOf(endpoint, Object.keys(config.brokers));
    const settings = config.brokers[name];
    if (!settings) throw new Error(`there is no broker "${name}"`);
    const create = () =>
      new Broker(name, settings, connectByScheme, this.log.child({ broker: name, clientId }), clientId);
    return this.#brokers.take(JSON.stringify([name, settings, clientId]), holdings, create);
  }

  /** One that is already in use gets the new settings only from `commit`, since the reload may yet be refused. */
  takeReplyQueue(broker: Broker, { reply }: JmsTarget, timeout: number, holdings: Holdings) {
    const queues = this.#replyQueues.get(broker) ?? new Shared<ReplyQueue>();
    this.#replyQueues.set(broker, queues);
    const choice = chooseReplyQueue(reply);
    const configured = (one: ReplyQueue) => (one.configure(choice.lateQueue, timeout), one);
    const queue = queues.take(choice.key, holdings, () => configured(choice.create(broker, this.events)));
    return { queue, commit: () => void configured(queue) };
  }
}
