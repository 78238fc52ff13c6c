// The Prometheus metrics.
import { collectDefaultMetrics, Registry, type Metric } from 'prom-client';
import type { Scheduler } from '../endpoints/schedule/scheduler.js';
import { LATENCY_BOUNDS, type ProxyStatistics } from '../telemetry/statistics.js';
import type { Queues, QueueStatus } from './queues.js';
import { brokersOf, PROXY_STATES, replyQueuesOf, stateOf } from './status.js';
import type { BridgeView, OperationsView } from './view.js';

interface Series {
  readonly labels: Record<string, string | number>;
  readonly value: number;
  readonly metricName?: string;
}

const STRAY_REASONS = ['late', 'surplus', 'unknown', 'unusable', 'orphan'];
const DURATION = 'replyway_request_duration_seconds';

/** One for the process, however many bridges it runs, because its monitors cannot be stopped. */
const processMetrics = new Registry();
collectDefaultMetrics({ register: processMetrics });
// These are gauges named as counters, which promtool refuses. Each is the sum of a metric that stays.
for (const kind of ['handles', 'requests', 'resources'])
  processMetrics.removeSingleMetric(`nodejs_active_${kind}_total`);

/** The metrics of a bridge. They are read from its statistics at each scrape, so a call never touches prom-client. */
export function metricsOf(bridge: BridgeView, operations: OperationsView, queues: Queues): Registry {
  const { statistics } = operations;
  const registry = Registry.merge([processMetrics]);
  const define = (
    type: 'counter' | 'gauge' | 'histogram',
    name: string,
    help: string,
    read: () => Series[] | Promise<Series[]>,
  ) => {
    const get = async () => ({ name, help, type, values: await read() });
    registry.registerMetric({ name, get } as unknown as Metric);
  };
  const eachProxy = (read: (counted: ProxyStatistics) => Series[] | number) => () =>
    [...bridge.proxies.keys()].flatMap((proxy) => {
      const found = read(statistics.of(proxy));
      const series = typeof found === 'number' ? [{ labels: {}, value: found }] : found;
      return series.map((one) => ({ ...one, labels: { proxy, ...one.labels } }));
    });
  const by = (label: string, counts: Iterable<[string, number]>) =>
    [...counts].map(([key, value]) => ({ labels: { [label]: key }, value }));

  const ofProxies: [type: 'counter' | 'gauge', name: string, help: string, Parameters<typeof eachProxy>[0]][] = [
    [
      'counter',
      'requests_total',
      'Calls that have ended.',
      (counted) => by('outcome', Object.entries(counted.outcomes)),
    ],
    ['counter', 'faults_total', 'Calls that failed, by the kind of fault.', ({ faults }) => by('kind', faults)],
    ['gauge', 'requests_in_flight', 'Calls in progress.', ({ inFlight }) => inFlight],
    ['counter', 'retries_total', 'Attempts that were repeated.', ({ retries }) => retries],
    ['counter', 'dead_letters_total', 'Messages parked as dead letters.', ({ deadLetters }) => deadLetters],
    [
      'counter',
      'dropped_messages_total',
      'Messages of a topic that were lost by falling behind.',
      ({ dropped }) => dropped,
    ],
    ['counter', 'replays_total', 'Requests answered from their idempotency key.', ({ replays }) => replays],
    ['counter', 'adopted_replies_total', "Replies stored for another instance's calls.", ({ adoptions }) => adoptions],
  ];
  for (const [type, name, help, read] of ofProxies) define(type, `replyway_${name}`, help, eachProxy(read));
  define('histogram', DURATION, 'How long calls took, retries included.', eachProxy(histogramOf));
  define('gauge', 'replyway_proxy_state', '1 for the state that a proxy is in.', () =>
    [...bridge.proxies].flatMap(([name, proxy]) =>
      PROXY_STATES.map((state) => ({ labels: { proxy: name, state }, value: Number(stateOf(proxy) === state) })),
    ),
  );
  define('gauge', 'replyway_waiting_messages', 'Messages taken from a broker that wait for their turn.', () =>
    [...bridge.proxies].flatMap(([proxy, { consumer }]) =>
      consumer ? [{ labels: { proxy }, value: consumer.waiting }] : [],
    ),
  );
  const eachSchedule = (read: (scheduler: Scheduler) => number | undefined) => () =>
    [...bridge.proxies].flatMap(([proxy, { scheduler }]) => {
      const value = scheduler && read(scheduler);
      return value === undefined ? [] : [{ labels: { proxy }, value }];
    });
  define(
    'counter',
    'replyway_skipped_runs_total',
    'Runs that were due before the last one had ended.',
    eachSchedule(({ skipped }) => skipped),
  );
  define(
    'gauge',
    'replyway_next_run_timestamp_seconds',
    'When the next run is due.',
    eachSchedule(({ nextRunAt }) => nextRunAt && nextRunAt / 1000),
  );
  define('counter', 'replyway_stray_replies_total', 'Replies that no call took, such as late ones.', () =>
    brokersOf(bridge).flatMap(({ name: broker }) =>
      STRAY_REASONS.map((reason) => ({
        labels: { broker, reason },
        value: statistics.strays.get(broker)?.get(reason) ?? 0,
      })),
    ),
  );
  define('gauge', 'replyway_pending_replies', 'Calls that wait on a reply queue.', () => {
    // Reply queues on two brokers may look alike, and a series must not appear twice.
    const pending = new Map<string, number>();
    for (const queue of replyQueuesOf(bridge)) {
      pending.set(queue.description, (pending.get(queue.description) ?? 0) + queue.pending);
    }
    return by('reply_queue', pending);
  });
  const eachQueue = (read: (queue: QueueStatus) => number | undefined) => async () =>
    (await queues.read()).flatMap((queue) => {
      const value = read(queue);
      return value === undefined ? [] : [{ labels: { broker: queue.broker, queue: queue.name }, value }];
    });
  const ofQueues: [name: string, help: string, Parameters<typeof eachQueue>[0]][] = [
    ['messages', 'Messages on a queue, where its broker tells.', ({ messages }) => messages],
    [
      'messages_capped',
      '1 where counting stopped early, so that the queue may hold more.',
      ({ messages, isAtLeast }) => (messages === undefined ? undefined : Number(isAtLeast ?? false)),
    ],
    ['consumers', 'Consumers of a queue, where its broker tells.', ({ consumers }) => consumers],
  ];
  for (const [name, help, read] of ofQueues) define('gauge', `replyway_queue_${name}`, help, eachQueue(read));
  define('gauge', 'replyway_reload_rejected', '1 while the last reload stands refused.', () => [
    { labels: {}, value: Number(operations.rejectedReload !== undefined) },
  ]);
  define('gauge', 'replyway_broker_up', '1 while the broker is connected.', () =>
    brokersOf(bridge).map(({ name, connected }) => ({ labels: { broker: name }, value: Number(connected) })),
  );
  define('gauge', 'replyway_broker_clock_skew_seconds', "How far the broker's clock is ahead of ours.", () =>
    brokersOf(bridge).flatMap(({ name, clockSkew }) =>
      clockSkew === undefined ? [] : [{ labels: { broker: name }, value: clockSkew / 1000 }],
    ),
  );
  define('gauge', 'replyway_result_store_up', '1 while results can be stored.', () => [
    { labels: {}, value: Number(!operations.resultStoreStatus().problem) },
  ]);
  define('gauge', 'replyway_ready', '1 while /readyz answers 200.', () => [
    { labels: {}, value: Number(bridge.problems().length === 0) },
  ]);
  return registry;
}

function histogramOf({ latencies, totalMilliseconds }: ProxyStatistics): Series[] {
  let count = 0;
  const buckets = [...latencies].map((calls, at) => {
    const bound = LATENCY_BOUNDS[at];
    return { metricName: `${DURATION}_bucket`, labels: { le: bound ? bound / 1000 : '+Inf' }, value: (count += calls) };
  });
  return [
    ...buckets,
    { metricName: `${DURATION}_sum`, labels: {}, value: totalMilliseconds / 1000 },
    { metricName: `${DURATION}_count`, labels: {}, value: count },
  ];
}
