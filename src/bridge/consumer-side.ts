// Builds the part of a proxy that consumes a queue or a topic.
import { brokerNameIn } from '../config/broker-name.js';
import { optionsIn } from '../config/messaging/openwire-url.js';
import { capabilitiesOf } from '../config/messaging/protocols.js';
import type { JmsSource } from '../config/schema/jms-endpoints.js';
import type { Broker } from '../endpoints/jms/broker.js';
import { consumeOptionsOf } from '../endpoints/jms/inbound/consume-options.js';
import { Consumer } from '../endpoints/jms/inbound/consumer.js';
import type { BatchPlan } from '../endpoints/schedule/batches.js';
import type { Handler } from '../proxy/handler.js';
import type { Flow, ProxyContext } from './context.js';

export class ConsumerSide {
  /** Undefined before it starts, and once a reload has passed it on. */
  consumer: Consumer | undefined;

  private constructor(
    readonly broker: Broker,
    private readonly plan: Consumer['plan'],
    private readonly batches: BatchPlan | undefined,
  ) {}

  static async build(
    source: JmsSource,
    handler: Handler,
    { oneWay }: Flow,
    context: ProxyContext,
  ): Promise<ConsumerSide> {
    const { name: proxy, definition, events, log, budget } = context;
    const { timeout, retry, limits } = definition;
    const plan = { proxy, source, handler, oneWay, timeout, retry, limits, budget, events, log };
    return new ConsumerSide(takeSourceBroker(source, context), plan, await batchPlanOf(source));
  }

  /** It takes over the subscription of the side that it replaces, where that is the same one. */
  start(replaced: ConsumerSide | undefined, isPaused: boolean): void {
    const kept = replaced?.broker === this.broker ? replaced.consumer : undefined;
    if (replaced && kept && subscriptionOf(kept.plan.source) === subscriptionOf(this.plan.source)) {
      replaced.consumer = undefined;
      kept.plan = this.plan;
      this.consumer = kept;
    } else {
      this.consumer = new Consumer(this.broker, this.plan, this.batches);
      if (isPaused) void this.consumer.pause();
      else replaced?.consumer?.handOverTo(this.consumer);
    }
  }
}

const subscriptionOf = (source: JmsSource) =>
  JSON.stringify([consumeOptionsOf(source), 'queue' in source && source.batches]);

async function batchPlanOf(from: JmsSource): Promise<BatchPlan | undefined> {
  if (!('queue' in from && from.batches)) return undefined;
  const { timetableOf } = await import('../config/timetable.js');
  return { timetable: await timetableOf(from.batches), size: from.batches.size ?? Infinity };
}

function takeSourceBroker(from: JmsSource, { config, brokers, holdings, uses }: ProxyContext): Broker {
  const settings = config.brokers[brokerNameIn(config, from)];
  const needsClientId = 'topic' in from && from.durable !== undefined && settings && capabilitiesOf(settings).clientIds;
  const broker = brokers.take(
    config,
    from,
    holdings,
    needsClientId
      ? (from.clientId ?? optionsIn(settings.url[0] ?? '').clientId ?? `replyway.${from.durable}`)
      : undefined,
  );
  uses.brokers.add(broker);
  return broker;
}
