// The counts and latencies behind the console and the metrics.
import type { BridgeEvents, CallEnded } from '../proxy/events.js';
import { Latencies } from './latencies.js';
import { ResponseCounts } from './response-counts.js';
import { TargetStatistics } from './target-statistics.js';

const SAMPLE_EVERY = 2000;
const SAMPLES_KEPT = 150;

/** One period of a proxy. Rates are a second, and times are in milliseconds, or null where no call ended. */
export interface Sample {
  readonly time: number;
  readonly rate: number;
  readonly failureRate: number;
  readonly mean: number | null;
  readonly slowest: number | null;
}

const newPeriod = () => ({ calls: 0, failures: 0, timed: 0, total: 0, slowest: 0 });
const rounded = (value: number) => Math.round(value * 100) / 100;

function addOne<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** Plain numbers, so that counting a call costs next to nothing and needs no library. */
export class ProxyStatistics {
  inFlight = 0;
  retries = 0;
  deadLetters = 0;
  dropped = 0;
  replays = 0;
  adoptions = 0;
  readonly outcomes = { replied: 0, accepted: 0, partial: 0, failed: 0 };
  readonly faults = new Map<string, number>();
  readonly responses = new ResponseCounts();
  readonly tapCopies = { sent: 0, failed: 0, dropped: 0 };
  readonly latencies = new Latencies();
  /** By label. */
  targets: ReadonlyMap<string, TargetStatistics> = new Map();
  /** When a call last ended in each way, or 0. Only a schedule has it, so that no other call reads the clock for it. */
  lastEnded: { succeeded: number; failed: number } | undefined;
  readonly history: Sample[] = [];
  #period = newPeriod();

  /** Follows a new configuration of the proxy. A target that it keeps also keeps its counts. */
  configure(targetLabels: readonly string[], isScheduled: boolean): void {
    this.targets = new Map(targetLabels.map((label) => [label, this.targets.get(label) ?? new TargetStatistics()]));
    this.lastEnded = isScheduled ? (this.lastEnded ?? { succeeded: 0, failed: 0 }) : undefined;
  }

  count({ outcome, fault, milliseconds }: CallEnded): void {
    const period = this.#period;
    this.inFlight--;
    this.outcomes[outcome]++;
    period.calls++;
    if (fault) {
      addOne(this.faults, fault.kind);
      period.failures++;
    }
    if (this.lastEnded) this.lastEnded[fault ? 'failed' : 'succeeded'] = Date.now();
    // A request that was turned away took no time, and would flatter the latency.
    if (milliseconds === 0) return;
    this.latencies.add(milliseconds);
    period.timed++;
    period.total += milliseconds;
    period.slowest = Math.max(period.slowest, milliseconds);
  }

  endPeriod(seconds: number): void {
    const { calls, failures, timed, total, slowest } = this.#period;
    this.#period = newPeriod();
    const rate = rounded(calls / seconds);
    const failureRate = rounded(failures / seconds);
    const times = timed ? { mean: rounded(total / timed), slowest: rounded(slowest) } : { mean: null, slowest: null };
    if (this.history.push({ time: Date.now(), rate, failureRate, ...times }) > SAMPLES_KEPT) this.history.shift();
  }
}

/** Counts what happens in a bridge, across reloads. Every key is a configured name or one of a closed set. */
export class Statistics {
  readonly #proxies = new Map<string, ProxyStatistics>();
  /** By broker, and then by reason. */
  readonly strays = new Map<string, Map<string, number>>();
  /** The responses to requests that reached no proxy. */
  readonly unrouted = new ResponseCounts();
  #sampledAt = performance.now();
  readonly #timer = setInterval(() => this.#sample(), SAMPLE_EVERY).unref();

  constructor(
    events: BridgeEvents,
    private readonly proxyNames: () => readonly string[],
  ) {
    events.on('started', (proxy) => this.of(proxy).inFlight++);
    events.on('ended', (call) => this.of(call.proxy).count(call));
    events.on('retry', ({ proxy }) => this.of(proxy).retries++);
    events.on('deadLetter', ({ proxy }) => this.of(proxy).deadLetters++);
    events.on('dropped', ({ proxy, count }) => (this.of(proxy).dropped += count));
    events.on('tapped', ({ proxy, outcome }) => this.of(proxy).tapCopies[outcome]++);
    events.on('replayed', ({ proxy }) => this.of(proxy).replays++);
    events.on('adopted', ({ proxy }) => this.of(proxy).adoptions++);
    events.on('strayReply', ({ broker, reason }) => {
      const reasons = this.strays.get(broker) ?? new Map<string, number>();
      this.strays.set(broker, reasons);
      addOne(reasons, reason);
    });
  }

  of(proxy: string): ProxyStatistics {
    let statistics = this.#proxies.get(proxy);
    if (!statistics) this.#proxies.set(proxy, (statistics = new ProxyStatistics()));
    return statistics;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #sample(): void {
    const now = performance.now();
    const names = new Set(this.proxyNames());
    for (const name of names) this.of(name).endPeriod((now - this.#sampledAt) / 1000);
    for (const [name, { inFlight }] of this.#proxies) {
      if (inFlight === 0 && !names.has(name)) this.#proxies.delete(name);
    }
    this.#sampledAt = now;
  }
}
