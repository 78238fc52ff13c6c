// The Prometheus metrics that each proxy has.
import { stepsOf } from '../config/targets.js';
import { faultKinds } from '../proxy/fault.js';
import { CALLER_LEFT } from '../telemetry/response-counts.js';
import type { ProxyStatistics, Statistics } from '../telemetry/statistics.js';
import type { TargetStatistics } from '../telemetry/target-statistics.js';
import { countsBy, histogramOf, labelled, single, type Define, type MetricType, type Series } from './series.js';
import { PROXY_STATES, stateOf } from './status.js';
import type { BridgeView, ProxyView } from './view.js';

/** Any other status has a series from its first response on. */
const USUAL_STATUSES = [200, 201, 202, 204, 400, 401, 403, 404, 409, 413, 422, 429, CALLER_LEFT, 500, 502, 503, 504];
const UNROUTED_STATUSES = [400, 404, 405, 408, 431];

type Read = (counted: ProxyStatistics, proxy: ProxyView) => Series[];
type Row = [type: MetricType, name: string, help: string, read: Read];

const inSeconds = (milliseconds: number | undefined) => single(milliseconds && milliseconds / 1000);

const ofEachTarget =
  (read: (counted: TargetStatistics) => Series[]): Read =>
  ({ targets }) =>
    [...targets].flatMap(([target, counted]) => labelled({ target }, read(counted)));

const hasTap = ({ context: { config, name } }: ProxyView) =>
  stepsOf(config, name).some(({ kind }) => kind.name === 'tap');

const OF_CALLS: Row[] = [
  [
    'counter',
    'requests_total',
    'Calls that have ended.',
    ({ outcomes }) => countsBy('outcome', Object.entries(outcomes)),
  ],
  [
    'counter',
    'responses_total',
    'HTTP responses, by status. 499 is a caller that left before its answer began.',
    ({ responses }, { context }) =>
      'http' in context.definition.from ? countsBy('status', responses.byStatus, USUAL_STATUSES) : [],
  ],
  [
    'counter',
    'faults_total',
    'Calls that failed, by the kind of fault.',
    ({ faults }) => countsBy('kind', faults, faultKinds),
  ],
  ['gauge', 'requests_in_flight', 'Calls in progress.', ({ inFlight }) => single(inFlight)],
  [
    'histogram',
    'request_duration_seconds',
    'How long calls took, retries included.',
    ({ latencies }) => histogramOf(latencies),
  ],
  ['counter', 'retries_total', 'Attempts that were repeated.', ({ retries }) => single(retries)],
  ['counter', 'replays_total', 'Requests answered from their idempotency key.', ({ replays }) => single(replays)],
  [
    'counter',
    'adopted_replies_total',
    "Replies stored for another instance's calls.",
    ({ adoptions }) => single(adoptions),
  ],
];

const OF_TARGETS: Row[] = [
  [
    'counter',
    'target_requests_total',
    'Attempts at a target that have ended.',
    ofEachTarget(({ outcomes }) => countsBy('outcome', Object.entries(outcomes))),
  ],
  [
    'histogram',
    'target_request_duration_seconds',
    'How long attempts at a target took.',
    ofEachTarget(({ latencies }) => histogramOf(latencies)),
  ],
  [
    'counter',
    'tap_copies_total',
    'Copies that tap steps made.',
    ({ tapCopies }, proxy) => (hasTap(proxy) ? countsBy('outcome', Object.entries(tapCopies)) : []),
  ],
];

const OF_MESSAGES: Row[] = [
  ['counter', 'dead_letters_total', 'Messages parked as dead letters.', ({ deadLetters }) => single(deadLetters)],
  [
    'counter',
    'dropped_messages_total',
    'Messages of a topic that were lost by falling behind.',
    ({ dropped }) => single(dropped),
  ],
  [
    'gauge',
    'waiting_messages',
    'Messages taken from a broker that wait for their turn.',
    (_counted, { consumer }) => single(consumer?.waiting),
  ],
];

const OF_SCHEDULES: Row[] = [
  [
    'counter',
    'skipped_runs_total',
    'Runs that were due before the last one had ended.',
    (_counted, { scheduler }) => single(scheduler?.skipped),
  ],
  [
    'gauge',
    'next_run_timestamp_seconds',
    'When the next run is due.',
    (_counted, { scheduler }) => inSeconds(scheduler?.nextRunAt),
  ],
  [
    'gauge',
    'last_success_timestamp_seconds',
    'When a scheduled run last succeeded on this instance, or 0.',
    ({ lastEnded }) => inSeconds(lastEnded?.succeeded),
  ],
  [
    'gauge',
    'last_failure_timestamp_seconds',
    'When a scheduled run last failed on this instance, or 0.',
    ({ lastEnded }) => inSeconds(lastEnded?.failed),
  ],
];

export function defineProxyMetrics(define: Define, bridge: BridgeView, statistics: Statistics): void {
  const states: Read = (_counted, proxy) => countsBy('state', [[stateOf(proxy, bridge.isStopping), 1]], PROXY_STATES);
  const ofState: Row = ['gauge', 'proxy_state', '1 for the state that a proxy is in.', states];
  for (const [type, name, help, read] of [...OF_CALLS, ...OF_TARGETS, ...OF_MESSAGES, ...OF_SCHEDULES, ofState]) {
    define(type, name, help, () =>
      [...bridge.proxies].flatMap(([proxy, view]) => labelled({ proxy }, read(statistics.of(proxy), view))),
    );
  }
  define('counter', 'unrouted_responses_total', 'HTTP responses to requests that reached no proxy.', () =>
    countsBy('status', statistics.unrouted.byStatus, UNROUTED_STATUSES),
  );
}
