// The state of a bridge, as `/api/status` gives it.
import { brokerSourceOf, canPause, summaryOfSource, summaryOfTarget } from '../config/endpoint-summary.js';
import { targetsOf } from '../config/targets.js';
import { deadLetterQueueOf } from '../config/messaging/destinations.js';
import type { ReplyQueue } from '../endpoints/jms/replies/reply-queue.js';
import { VERSION } from '../telemetry/version.js';
import type { BridgeView, OperationsView, ProxyView } from './view.js';

/** Everything that the console shows. It is built field by field, so that no setting reaches it by accident. */
export function statusOf(bridge: BridgeView, operations: OperationsView) {
  const targets = targetsOf(bridge.config);
  return {
    ...operations.readiness(),
    isStopping: bridge.isStopping,
    version: VERSION,
    configHash: operations.configHash,
    rejectedReload: operations.rejectedReload,
    startedAt: operations.startedAt,
    url: bridge.url,
    brokers: brokersOf(bridge),
    resultStore: operations.resultStoreStatus(),
    proxies: [...bridge.proxies].map(([name, proxy]) => {
      const { from, timeout } = proxy.context.definition;
      const { inFlight, outcomes, faults, retries, deadLetters, replays, history } = operations.statistics.of(name);
      const source = brokerSourceOf(from);
      const { scheduler } = proxy;
      return {
        name,
        from: summaryOfSource(from, bridge.config),
        to: targets
          .filter((placed) => placed.proxy === name)
          .map(({ target }) => summaryOfTarget(target, bridge.config)),
        oneWay: proxy.flow.oneWay,
        timeout,
        state: stateOf(proxy, bridge.isStopping),
        problems: proxy.problems(),
        canPause: canPause(from),
        deadLetterQueue: source && deadLetterQueueOf(source),
        schedule: scheduler && {
          nextRunAt: scheduler.nextRunAt,
          lastRunAt: scheduler.lastRunAt,
          runs: scheduler.runs,
          skipped: scheduler.skipped,
          lastEnded: operations.statistics.of(name).lastEnded,
        },
        pending: inFlight,
        outcomes,
        faults: Object.fromEntries(faults),
        retries,
        deadLetters,
        replays,
        history,
      };
    }),
    replyQueues: replyQueuesOf(bridge),
    failures: operations.failures.latest(),
  };
}

export const PROXY_STATES = [
  'serving',
  'consuming',
  'scheduled',
  'finished',
  'waiting',
  'paused',
  'degraded',
  'down',
  'stopping',
] as const;

export function stateOf(proxy: ProxyView, isStopping = false): (typeof PROXY_STATES)[number] {
  if (isStopping) return 'stopping';
  const state = (proxy.consumer ?? proxy.scheduler)?.state ?? 'serving';
  if (state === 'paused' || proxy.problems().length === 0) return state;
  return proxy.canServe() ? 'degraded' : 'down';
}

/** One entry a name, though each durable subscription has a connection of its own. */
export function brokersOf({ brokers }: BridgeView) {
  return [...new Set(brokers.map(({ name }) => name))].map((name) => {
    const all = brokers.filter((broker) => broker.name === name);
    const { url, problem, connection } = all.find((broker) => broker.problem) ?? all[0] ?? {};
    return { name, url, connected: !problem, problem, server: connection?.server, clockSkew: connection?.clockSkew };
  });
}

export function replyQueuesOf({ proxies }: BridgeView) {
  const users = new Map<ReplyQueue, string[]>();
  for (const [name, { context }] of proxies) {
    for (const queue of context.uses.replyQueues) users.set(queue, [...(users.get(queue) ?? []), name]);
  }
  return [...users].map(([{ description, pending, problem }, names]) => ({
    description,
    proxies: names,
    subscribed: !problem,
    problem,
    pending,
  }));
}
