// The life of one proxy: building, starting and stopping.
import type { Config } from '../config/schema/index.js';
import type { JmsSource } from '../config/schema/jms-endpoints.js';
import type { ProxyDefinition } from '../config/schema/proxies.js';
import type { Broker } from '../endpoints/jms/broker.js';
import { consumeOptionsOf } from '../endpoints/jms/inbound/consume-options.js';
import { Consumer } from '../endpoints/jms/inbound/consumer.js';
import { optionsIn } from '../config/messaging/openwire-url.js';
import { capabilitiesOf } from '../config/messaging/protocols.js';
import { brokerNameIn } from '../config/broker-name.js';
import { brokerSourceOf } from '../config/endpoint-summary.js';
import type { BatchPlan } from '../endpoints/schedule/batches.js';
import type { Scheduler } from '../endpoints/schedule/scheduler.js';
import type { Handler, Layer } from '../proxy/handler.js';
import { Budget } from '../proxy/memory/budget.js';
import { InProgress } from '../proxy/in-progress.js';
import { observe } from '../proxy/layers/observe.js';
import type { Flow, ProxyContext, Services } from './context.js';
import { buildFlow } from './flow.js';
import { buildHttpSide, type HttpSide } from './http-side.js';
import type { Operations } from './operations.js';
import { hasWayToAnswer } from './reachable-targets.js';
import type { ScheduleSide } from './schedule-side.js';
import { Holdings } from '../proxy/usage-pool.js';

/** One proxy of one configuration. It is built without taking a request, so that a bad reload changes nothing. */
export class RunningProxy {
  consumer: Consumer | undefined;

  private constructor(
    readonly context: ProxyContext,
    readonly flow: Flow,
    /** The whole proxy but its inbound endpoint. */
    readonly handler: Handler,
    readonly calls: InProgress,
    readonly http: HttpSide | undefined,
    readonly sourceBroker: Broker | undefined,
    private readonly schedule: ScheduleSide | undefined,
    private readonly operations: Operations,
    private readonly batches: BatchPlan | undefined,
  ) {}

  get scheduler(): Scheduler | undefined {
    return this.schedule?.scheduler;
  }

  static async build(
    name: string,
    definition: ProxyDefinition,
    config: Config,
    services: Services,
    operations: Operations,
  ): Promise<RunningProxy> {
    const uses = { brokers: new Set<Broker>(), replyQueues: new Set<never>(), targets: new Map<string, never>() };
    const log = services.log.child({ proxy: name });
    const context: ProxyContext = {
      ...services,
      log,
      name,
      definition,
      config,
      budget: services.sharedParts.take(
        definition,
        'budget',
        () => new Budget(definition.limits.maxBuffered, services.budget),
      ),
      holdings: new Holdings(),
      taps: new InProgress(),
      atCommit: [],
      uses,
    };
    try {
      const { from } = definition;
      const flow = await buildFlow(context);
      const calls = new InProgress();
      const observed = observe(name, services.events, calls);
      const inner = await operations.layerFor(context);
      const outer: Layer = (next) => observed(inner ? inner(next) : next);
      const http = 'http' in from ? await buildHttpSide(from, flow, outer, context, operations.results) : undefined;
      const source = brokerSourceOf(from);
      const handler = outer(flow.handler);
      const broker = source && takeSourceBroker(source, context);
      const schedule =
        'schedule' in from
          ? await (await import('./schedule-side.js')).buildScheduleSide(from, handler, context)
          : undefined;
      const batches = await batchPlanOf(from);
      return new RunningProxy(context, flow, handler, calls, http, broker, schedule, operations, batches);
    } catch (error) {
      await context.holdings.release();
      throw error;
    }
  }

  /** What it uses that does not work now. */
  problems(): string[] {
    const { name, uses } = this.context;
    const down = [...uses.brokers].filter(({ problem }) => problem);
    if (down.length > 0) return down.map((broker) => `broker "${broker.name}": ${broker.problem}`);
    return [this.consumer, this.scheduler, ...uses.replyQueues].flatMap((part) =>
      part?.problem ? [`proxy "${name}": ${part.problem}`] : [],
    );
  }

  /** Whether some of its calls can succeed, whatever its problems. */
  canServe(): boolean {
    const isSourceDown = [this.sourceBroker, this.consumer, this.scheduler].some((part) => part?.problem);
    return !isSourceDown && hasWayToAnswer(this.context);
  }

  /** Starts consuming. It takes over the subscription of the proxy that it replaces, where that is the same one. */
  start(replaced: RunningProxy | undefined): void {
    const { name, definition, events, log, atCommit, budget } = this.context;
    for (const change of atCommit) change();
    this.schedule?.start(this.operations.isPaused(name));
    const { from, timeout, retry, limits } = definition;
    const source = brokerSourceOf(from);
    if (!source || !this.sourceBroker) return;
    const plan = {
      proxy: name,
      source,
      handler: this.handler,
      oneWay: this.flow.oneWay,
      timeout,
      retry,
      limits,
      budget,
      events,
      log,
    };
    const kept = replaced?.sourceBroker === this.sourceBroker ? replaced.consumer : undefined;
    const asked = (one: JmsSource) => JSON.stringify([consumeOptionsOf(one), 'queue' in one && one.batches]);
    if (replaced && kept && asked(kept.plan.source) === asked(source)) {
      replaced.consumer = undefined;
      kept.plan = plan;
      this.consumer = kept;
    } else {
      this.consumer = new Consumer(this.sourceBroker, plan, this.batches);
      if (this.operations.isPaused(name)) void this.consumer.pause();
      else replaced?.consumer?.handOverTo(this.consumer);
    }
  }

  /** Resolves once its calls have ended, each by its own deadline, and it has given back what it held. */
  async stop(): Promise<void> {
    await Promise.all([this.consumer?.pause(), this.schedule?.stop()]);
    await this.http?.inbound.requests.idle();
    await this.calls.idle();
    await this.context.taps.idle();
    await this.context.holdings.release();
  }

  /** Ends the calls that `stop` is waiting for. HTTP callers get 503, and messages go back to their broker. */
  abortCalls(): void {
    this.consumer?.abortCalls();
    this.schedule?.abort();
    this.http?.inbound.requests.abortAll();
    this.calls.abortAll();
    this.context.taps.abortAll();
  }
}

async function batchPlanOf(from: ProxyDefinition['from']): Promise<BatchPlan | undefined> {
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
