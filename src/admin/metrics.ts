// The Prometheus metrics of a bridge, its brokers and its queues.
import { collectDefaultMetrics, Registry } from 'prom-client';
import { VERSION } from '../telemetry/version.js';
import { defineProxyMetrics } from './proxy-metrics.js';
import type { Queues, QueueStatus } from './queues.js';
import { countsBy, definerFor, labelled, single, type Define } from './series.js';
import { brokersOf, replyQueuesOf } from './status.js';
import type { BridgeView, OperationsView } from './view.js';

const STRAY_REASONS = ['late', 'surplus', 'unknown', 'unusable', 'orphan'];

/** One for the process, however many bridges it runs, because its monitors cannot be stopped. */
const processMetrics = new Registry();
collectDefaultMetrics({ register: processMetrics });
// These are gauges named as counters, which promtool refuses. Each is the sum of a metric that stays.
for (const kind of ['handles', 'requests', 'resources'])
  processMetrics.removeSingleMetric(`nodejs_active_${kind}_total`);

export function metricsOf(bridge: BridgeView, operations: OperationsView, queues: Queues): Registry {
  const registry = Registry.merge([processMetrics]);
  const define = definerFor(registry);
  defineInstanceMetrics(define, operations);
  defineProxyMetrics(define, bridge, operations.statistics);
  defineBrokerMetrics(define, bridge, operations);
  defineQueueMetrics(define, queues);
  return registry;
}

function defineInstanceMetrics(define: Define, operations: OperationsView): void {
  define('gauge', 'info', 'Always 1. Its labels give the version, and a hash of the configuration in use.', () =>
    single(1, { version: VERSION, config_hash: operations.configHash }),
  );
  define('gauge', 'ready', '1 while /readyz answers 200.', () => single(operations.readiness().ready));
  define('gauge', 'degraded', '1 while the bridge is ready although something that it uses is down.', () =>
    single(operations.readiness().degraded),
  );
  define('gauge', 'reload_rejected', '1 while the last reload stands refused.', () =>
    single(operations.rejectedReload !== undefined),
  );
  define('gauge', 'result_store_up', '1 while results can be stored.', () =>
    single(!operations.resultStoreStatus().problem),
  );
}

function defineBrokerMetrics(define: Define, bridge: BridgeView, { statistics }: OperationsView): void {
  define('gauge', 'broker_up', '1 while the broker is connected.', () =>
    brokersOf(bridge).flatMap(({ name: broker, connected }) => single(connected, { broker })),
  );
  define('gauge', 'broker_clock_skew_seconds', "How far the broker's clock is ahead of ours.", () =>
    brokersOf(bridge).flatMap(({ name: broker, clockSkew }) => single(clockSkew && clockSkew / 1000, { broker })),
  );
  define('counter', 'stray_replies_total', 'Replies that no call took, such as late ones.', () =>
    brokersOf(bridge).flatMap(({ name: broker }) =>
      labelled({ broker }, countsBy('reason', statistics.strays.get(broker) ?? [], STRAY_REASONS)),
    ),
  );
  define('gauge', 'pending_replies', 'Calls that wait on a reply queue.', () => {
    // Reply queues on two brokers may look alike, and a series must not appear twice.
    const pending = new Map<string, number>();
    for (const queue of replyQueuesOf(bridge)) {
      pending.set(queue.description, (pending.get(queue.description) ?? 0) + queue.pending);
    }
    return countsBy('reply_queue', pending);
  });
}

function defineQueueMetrics(define: Define, queues: Queues): void {
  const labelsOf = ({ broker, name, consumerGroup }: QueueStatus) => ({
    broker,
    queue: name,
    ...(consumerGroup && { group: consumerGroup }),
  });
  const gauge = (name: string, help: string, read: (queue: QueueStatus) => number | boolean | undefined) =>
    define('gauge', name, help, async () =>
      (await queues.read()).flatMap((queue) => single(read(queue), labelsOf(queue))),
    );
  gauge('queue_messages', 'Messages on a queue, where its broker tells.', ({ messages }) => messages);
  gauge(
    'queue_messages_capped',
    '1 where counting stopped early, so that the queue may hold more.',
    ({ messages, isAtLeast }) => (messages === undefined ? undefined : (isAtLeast ?? false)),
  );
  gauge('queue_messages_age_seconds', 'How long ago the messages on a queue were counted.', ({ messages, age }) =>
    messages === undefined ? undefined : age && age / 1000,
  );
  gauge('queue_consumers', 'Consumers of a queue, where its broker tells.', ({ consumers }) => consumers);
}
