// The life of one proxy: building, starting and stopping.
import type { Config } from '../config/schema/index.js';
import type { ProxyDefinition } from '../config/schema/proxies.js';
import type { Consumer } from '../endpoints/jms/inbound/consumer.js';
import { brokerSourceOf } from '../config/endpoint-summary.js';
import type { Scheduler } from '../endpoints/schedule/scheduler.js';
import type { Handler, Layer } from '../proxy/handler.js';
import { Budget } from '../proxy/memory/budget.js';
import { InProgress } from '../proxy/in-progress.js';
import { observe } from '../proxy/layers/observe.js';
import type { ConsumerSide } from './consumer-side.js';
import type { Flow, ProxyContext, Services } from './context.js';
import { buildFlow } from './flow.js';
import { buildHttpSide, type HttpSide } from './http-side.js';
import type { Operations } from './operations.js';
import { hasWayToAnswer } from './reachable-targets.js';
import type { ScheduleSide } from './schedule-side.js';
import { Holdings } from '../proxy/usage-pool.js';

/** One proxy of one configuration. It is built without taking a request, so that a bad reload changes nothing. */
export class RunningProxy {
  private constructor(
    readonly context: ProxyContext,
    readonly flow: Flow,
    /** The whole proxy but its inbound endpoint. */
    readonly handler: Handler,
    readonly calls: InProgress,
    readonly http: HttpSide | undefined,
    private readonly source: ConsumerSide | undefined,
    private readonly schedule: ScheduleSide | undefined,
    private readonly operations: Operations,
  ) {}

  get consumer(): Consumer | undefined {
    return this.source?.consumer;
  }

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
    const uses: ProxyContext['uses'] = { brokers: new Set(), replyQueues: new Set(), targets: new Map() };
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
      const connectToRedis = await operations.results.connectorFor(context);
      const flow = await buildFlow(context);
      await connectToRedis?.();
      const calls = new InProgress();
      const observed = observe(name, services.events, calls);
      const inner = await operations.layerFor(context);
      const outer: Layer = (next) => observed(inner(next));
      const http = 'http' in from ? await buildHttpSide(from, flow, outer, context, operations.results) : undefined;
      const source = brokerSourceOf(from);
      const handler = outer(flow.handler);
      const consuming =
        source && (await (await import('./consumer-side.js')).ConsumerSide.build(source, handler, flow, context));
      const schedule =
        'schedule' in from
          ? await (await import('./schedule-side.js')).buildScheduleSide(from, handler, context)
          : undefined;
      return new RunningProxy(context, flow, handler, calls, http, consuming, schedule, operations);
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
    const isSourceDown = [this.source?.broker, this.consumer, this.scheduler].some((part) => part?.problem);
    return !isSourceDown && hasWayToAnswer(this.context);
  }

  /** Puts it in use, in the place of the proxy that had its name. */
  start(replaced: RunningProxy | undefined): void {
    const { name, atCommit } = this.context;
    for (const change of atCommit) change();
    const isPaused = this.operations.isPaused(name);
    this.schedule?.start(isPaused);
    this.source?.start(replaced?.source, isPaused);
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
