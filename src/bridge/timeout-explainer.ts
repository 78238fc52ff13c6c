import { targetsOf } from '../config/targets.js';
import { SilentQueue } from '../telemetry/silent-queues.js';
import type { Bridge } from './bridge.js';
import type { ProxyContext } from './context.js';

/** Takes each call that timed out on a queue to that queue's broker, to learn why. */
export class TimeoutExplainer {
  readonly #queues = new WeakMap<ProxyContext, SilentQueue[]>();

  constructor(bridge: Bridge) {
    bridge.events.on('ended', ({ proxy, requestId, fault }) => {
      if (fault?.kind !== 'timeout') return;
      const context = bridge.proxies.get(proxy)?.context;
      const queues = (context && this.#queues.get(context)) ?? [];
      // A proxy may call several queues, and the fault names the one that was silent.
      const named = queues.filter(({ queue }) => queue === fault.facts.silentQueue);
      if (named.length === 1) named[0]?.explain(requestId);
    });
  }

  watch(context: ProxyContext): void {
    const { name, config, brokers, holdings, events } = context;
    const queues = new Map<string, SilentQueue>();
    for (const { proxy, target } of targetsOf(config)) {
      if (proxy !== name || !('queue' in target) || target.oneWay) continue;
      const broker = brokers.take(config, target, holdings);
      queues.set(JSON.stringify([broker.name, target.queue]), new SilentQueue(name, broker, target.queue, events));
    }
    this.#queues.set(context, [...queues.values()]);
    holdings.add(() => queues.forEach((queue) => queue.close()));
  }
}
