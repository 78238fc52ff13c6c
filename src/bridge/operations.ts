// Joins a bridge to its statistics, failures, traces, stored results and admin port.
import type { RequestListener } from 'node:http';
import { adminHandler } from '../admin/handler.js';
import type { Config } from '../config/schema/index.js';
import { compose, type Layer } from '../proxy/handler.js';
import { notingSecrets } from '../proxy/layers/secrets.js';
import type { Budget } from '../proxy/memory/budget.js';
import { secretsOf } from '../telemetry/configured-secrets.js';
import { RecentFailures } from '../telemetry/recent-failures.js';
import { Statistics } from '../telemetry/statistics.js';
import { canPause } from '../config/endpoint-summary.js';
import type { ProxyContext } from './context.js';
import { StoredResults } from './stored-results.js';
import { TimeoutExplainer } from '../telemetry/timeout-explainer.js';
import { Tracers } from '../telemetry/tracers.js';
import type { BridgeView, ProxyView, RejectedReload } from '../admin/view.js';

/** What operators get from a bridge, for its whole life: whatever must outlast a reload is kept here. */
export class Operations {
  readonly startedAt = Date.now();
  readonly adminHandler: RequestListener;
  readonly statistics: Statistics;
  readonly failures: RecentFailures;
  readonly results: StoredResults;
  rejectedReload: RejectedReload | undefined;
  readonly #tracers: Tracers;
  readonly #explainer: TimeoutExplainer;
  readonly #paused = new Set<string>();

  constructor(
    private readonly bridge: BridgeView,
    budget: Budget,
  ) {
    const proxyNames = () => Object.keys(bridge.config.proxies);
    this.statistics = new Statistics(bridge.events, proxyNames);
    this.failures = new RecentFailures(bridge.events, () => bridge.config);
    bridge.events.on('reloadRejected', ({ problems }) => (this.rejectedReload = { time: Date.now(), problems }));
    bridge.events.on('reloaded', () => (this.rejectedReload = undefined));
    this.results = new StoredResults(bridge.log, bridge.events, budget);
    this.#tracers = new Tracers(bridge.log);
    this.#explainer = new TimeoutExplainer(bridge.events, (name) => bridge.proxies.get(name)?.context);
    this.adminHandler = adminHandler(bridge, this);
  }

  /** Goes just inside a proxy's `observe` layer. */
  async layerFor(context: ProxyContext): Promise<Layer> {
    if (!canPause(context.definition.from)) context.atCommit.push(() => this.#paused.delete(context.name));
    this.#explainer.watch(context);
    await this.results.prepare(context);
    const tracing = await this.#tracers.layerFor(context);
    const secrets = notingSecrets(() => secretsOf(context.config));
    return (next) => compose([secrets, tracing], next);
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
    const { description, problem } = this.results.storeOf(this.bridge.config);
    return { description, problem };
  }

  /** What keeps the bridge from being ready, beyond its brokers. */
  problems(config: Config): string[] {
    const { description, problem } = this.results.storeOf(config);
    return problem ? [`Redis at ${description}: ${problem}`] : [];
  }

  close(): Promise<void> {
    this.statistics.close();
    return this.results.close();
  }
}
