// The queues that a configuration names, with their backlogs and consumers.
import { brokerNameIn } from '../config/broker-name.js';
import { brokerSourceOf } from '../config/endpoint-summary.js';
import { consumerGroupOf, deadLetterQueueOf, destinationOf, hasWildcard } from '../config/messaging/destinations.js';
import { capabilitiesOf } from '../config/messaging/protocols.js';
import type { Config } from '../config/schema/index.js';
import type { JmsSource } from '../config/schema/jms-endpoints.js';
import { targetsOf } from '../config/targets.js';
import { placeholdersIn } from '../proxy/placeholders.js';
import { QueueGauge, type QueueFigures } from '../telemetry/queue-gauge.js';
import type { BridgeView } from './view.js';

export interface QueueStatus extends QueueFigures {
  readonly broker: string;
  readonly name: string;
  /** Where a queue is a log, the consumers whose backlog this is. Each group of a queue has an entry. */
  readonly consumerGroup?: string;
  /** What the first proxy that uses it does with it. */
  readonly role: 'source' | 'target' | 'replies' | 'dead-letters';
  readonly proxies: string[];
}

/** The group as which a source reads, where its broker's queues are logs. */
function logGroupOf(config: Config, source: JmsSource): string | undefined {
  const settings = config.brokers[brokerNameIn(config, source)];
  return settings && capabilitiesOf(settings).isLog ? consumerGroupOf(source) : undefined;
}

/** Every queue that a configuration names in full. */
function queuesOf(config: Config): QueueStatus[] {
  const queues: QueueStatus[] = [];
  const add = (
    role: QueueStatus['role'],
    proxy: string,
    endpoint: { broker?: string },
    name: string | undefined,
    consumerGroup?: string,
  ) => {
    if (name === undefined || hasWildcard(name) || placeholdersIn(name).length > 0) return;
    const broker = brokerNameIn(config, endpoint);
    // What a target sends waits for every group.
    const known = queues.filter(
      (one) => one.broker === broker && one.name === name && (role === 'target' || one.consumerGroup === consumerGroup),
    );
    if (known.length === 0) queues.push({ broker, name, consumerGroup, role, proxies: [proxy] });
    for (const { proxies } of known) if (!proxies.includes(proxy)) proxies.push(proxy);
  };
  for (const [proxy, { from }] of Object.entries(config.proxies)) {
    const source = brokerSourceOf(from);
    if (!source) continue;
    const group = logGroupOf(config, source);
    if ('queue' in source || group !== undefined) add('source', proxy, source, destinationOf(source).name, group);
    add('dead-letters', proxy, source, deadLetterQueueOf(source));
  }
  const targets = targetsOf(config).flatMap(({ proxy, target }) => ('http' in target ? [] : [{ proxy, target }]));
  for (const { proxy, target } of targets) if ('queue' in target) add('target', proxy, target, target.queue);
  for (const { proxy, target } of targets) if (!target.oneWay) add('replies', proxy, target, target.reply.queue);
  return queues;
}

/** The backlogs of a bridge's queues. Nothing is asked of a broker but when they are read. */
export class Queues {
  readonly #gauges = new WeakMap<object, QueueGauge>();

  constructor(private readonly bridge: BridgeView) {}

  async read(): Promise<QueueStatus[]> {
    const { config, brokers } = this.bridge;
    const queues = queuesOf(config);
    const ofBrokers = Object.keys(config.brokers).map(async (name) => {
      const own = queues.filter(({ broker }) => broker === name);
      const broker = brokers.find((one) => one.name === name && one.clientId === undefined);
      if (!broker || own.length === 0) return own;
      const gauge = this.#gauges.get(broker) ?? new QueueGauge(broker);
      this.#gauges.set(broker, gauge);
      const figures = await gauge.read(own.map((queue) => ({ ...queue, holdsLetters: queue.role === 'dead-letters' })));
      return own.map((queue, index) => ({ ...queue, ...figures[index] }));
    });
    return (await Promise.all(ofBrokers)).flat();
  }

  /** Makes the next reading ask again, after an operator has changed a queue. */
  outdate(): void {
    for (const broker of this.bridge.brokers) this.#gauges.get(broker)?.outdate();
  }
}
