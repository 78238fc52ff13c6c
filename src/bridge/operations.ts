// Joins a bridge to its statistics, failures, traces, stored results and admin port.
import type { RequestListener } from 'node:http';
import { adminHandler } from '../admin/handler.js';
import type { Config } from '../config/schema/index.js';
import { compose, type Layer } from '../proxy/handler.js';
import { notingSecrets } from '../proxy/layers/secrets.js';
import type { Budget } from '../proxy/memory/budget.js';
import { secretsOf } from '../telemetry/configured-secrets.js';
import { LiveTraces } from '../telemetry/live-traces.js';
import { RecentFailures } from '../telemetry/recent-failures.js';
import { hashOf } from '../telemetry/config-hash.js';
import { targetLabelOf } from '../telemetry/target-statistics.js';
import { targetsOf } from '../config/targets.js';
import { Statistics } from '../telemetry/statistics.js';
import { canPause } from '../config/endpoint-summary.js';
import type { ProxyContext } from './context.js';
import { ReadinessJudge } from './readiness.js';
import { Traffic } from './traffic.js';
import { StoredResults } from './stored-results.js';
import { TimeoutExplainer } from '../telemetry/timeout-explainer.js';
import { Tracers } from '../telemetry/tracers.js';
import type { BridgeView, ProxyView, Readiness, RejectedReload } from '../admin/view.js';

/** What operators get from a bridge, for its whole life: whatever must outlast a reload is kept here. */
export class Operations {
  readonly startedAt = Date.now();
  readonly adminHandler: RequestListener;
  readonly statistics: Statistics;
  readonly failures: RecentFailures;
  readonly results: StoredResults;
  readonly traffic: Traffic;
  readonly liveTraces = new LiveTraces();
  rejectedReload: RejectedReload | undefined;
  configHash = '';
  readonly #judge: ReadinessJudge;
  readonly #tracers: Tracers;
  readonly #explainer: TimeoutExplainer;
  readonly #paused = new Set<string>();

  constructor(
    private readonly bridge: BridgeView,
    budget: Budget,
  ) {
    const proxyNames = () => Object.keys(bridge.config.proxies);
    this.statistics = new Statistics(bridge.events, proxyNames);
    this.traffic = new Traffic(this.statistics, bridge.log);
    this.#judge = new ReadinessJudge(bridge);
    this.failures = new RecentFailures(bridge.events, () => bridge.config);
    bridge.events.on('reloadRejected', ({ problems }) => (this.rejectedReload = { time: Date.now(), problems }));
    bridge.events.on('reloaded', () => (this.rejectedReload = undefined));
    this.results = new StoredResults(bridge.log, bridge.events, budget);
    this.#tracers = new Tracers(bridge.log);
    this.#explainer = new TimeoutExplainer(bridge.events, (name) => bridge.proxies.get(name)?.context);
    this.adminHandler = adminHandler(bridge, this);
  }

  /** Call it once the proxies are built. It gives the function that puts the configuration in use. */
  async prepare(config: Config): Promise<() => void> {
    const configHash = await hashOf(config);
    const commitTraffic = await this.traffic.prepare(config);
    return () => {
      this.configHash = configHash;
      commitTraffic();
      for (const [name, { from }] of Object.entries(config.proxies)) {
        const labels = targetsOf(config, [name]).map(({ target }) => targetLabelOf(target, config));
        this.statistics.of(name).configure(labels, 'schedule' in from);
      }
    };
  }

  /** Goes just inside a proxy's `observe` layer. */
  async layerFor(context: ProxyContext): Promise<Layer> {
    if (!canPause(context.definition.from)) context.atCommit.push(() => this.#paused.delete(context.name));
    this.#explainer.watch(context);
    const tracing = await this.#tracers.layerFor(context);
    const secrets = notingSecrets(() => secretsOf(context.config));
    return (next) => compose([secrets, this.liveTraces.layerFor(context), tracing], next);
  }

  /** A proxy stays paused through a reload, until it is resumed or the process ends. */
  isPaused(proxy: string): boolean {
    return this.#paused.has(proxy);
  }

  async pause({ context, consumer, scheduler }: ProxyView): Promise<void> {
    this.#paused.add(context.name);
    context.log.info('paused by an operator');
    await (consumer ?? scheduler)?.pause();
  }

  async resume({ context, consumer, scheduler }: ProxyView): Promise<void> {
    if (!this.#paused.delete(context.name)) return;
    context.log.info('resumed by an operator');
    scheduler?.resume();
    await consumer?.resume();
  }

  resultStoreStatus(): { description: string; problem?: string } {
    return this.results.statusOf(this.bridge.config);
  }

  readiness(): Readiness {
    return this.#judge.judge();
  }

  /** What does not work, beyond the brokers and the proxies. */
  problems(config: Config): string[] {
    const { description, problem } = this.results.statusOf(config);
    return problem ? [`Redis at ${description}: ${problem}`] : [];
  }

  close(): Promise<void> {
    this.#judge.close();
    this.statistics.close();
    return this.results.close();
  }
}
