// Listens for calls that time out on a queue, so that their cause can be reported.
import { targetsOf } from '../config/targets.js';
import { SilentQueue } from './silent-queues.js';
import type { BridgeEvents } from '../proxy/events.js';
import type { ObservedProxy } from './observed-proxy.js';

/** Takes each call that timed out on a queue to that queue's broker, to learn why. */
export class TimeoutExplainer {
  readonly #queues = new WeakMap<ObservedProxy, SilentQueue[]>();

  constructor(events: BridgeEvents, runningAs: (name: string) => ObservedProxy | undefined) {
    events.on('ended', ({ proxy, requestId, fault }) => {
      if (fault?.kind !== 'timeout') return;
      const context = runningAs(proxy);
      const queues = (context && this.#queues.get(context)) ?? [];
      // A proxy may call several queues, and the fault names the one that was silent.
      const named = queues.filter(({ queue }) => queue === fault.facts.silentQueue);
      if (named.length === 1) named[0]?.explain(requestId);
    });
  }

  watch(context: ObservedProxy): void {
    const { name, definition, config, brokers, holdings, events } = context;
    const queues = new Map<string, SilentQueue>();
    for (const { target } of targetsOf({ ...config, proxies: { [name]: definition } })) {
      if (!('queue' in target) || target.oneWay) continue;
      const broker = brokers.take(config, target, holdings);
      queues.set(JSON.stringify([broker.name, target.queue]), new SilentQueue(name, broker, target.queue, events));
    }
    this.#queues.set(context, [...queues.values()]);
    holdings.add(() => queues.forEach((queue) => queue.close()));
  }
}
