// The reasons to refuse a reload whose configuration is valid by itself.
import { brokerNameIn } from '../config/broker-name.js';
import type { Config } from '../config/schema/index.js';
import { targetsOf } from '../config/targets.js';
import type { Broker } from '../endpoints/jms/broker.js';

/** Throws where an old and a new consumer of one reply queue would overlap, and one would take the other's replies. */
export function assertRepliesSurvive(current: Config, next: Config): void {
  const before = namedReplyQueues(current);
  for (const { queue, broker, use } of namedReplyQueues(next)) {
    const isSameBroker = (old: (typeof before)[number]) =>
      old.broker === broker || (!(old.broker in next.brokers) && old.use.url.some((url) => use.url.includes(url)));
    const earlier = before.find((old) => old.queue === queue && isSameBroker(old))?.use;
    if (earlier && (earlier.exclusive || use.exclusive) && JSON.stringify(earlier) !== JSON.stringify(use)) {
      throw new Error(
        `the exclusive reply queue ${queue} on broker "${broker}" cannot change its sharing or its broker's settings without a restart`,
      );
    }
  }
}

function namedReplyQueues(config: Config) {
  return targetsOf(config).flatMap(({ target }) => {
    if ('http' in target || !target.reply.queue) return [];
    const broker = brokerNameIn(config, target);
    const settings = config.brokers[broker];
    return settings
      ? [{ queue: target.reply.queue, broker, use: { ...settings, exclusive: target.reply.exclusive } }]
      : [];
  });
}

/** Throws where a broker that is connected gives way, under its own name or a new one, to settings that do not connect. */
export function assertNoBrokerIsLost(current: readonly Broker[], next: readonly Broker[]): void {
  const leaving = current.filter((old) => !old.problem && !next.includes(old));
  const isIn = (brokers: readonly Broker[], { name }: Broker) => brokers.some((one) => one.name === name);
  const replaces = (fresh: Broker, old: Broker) =>
    JSON.stringify(old.settings) !== JSON.stringify(fresh.settings) &&
    (old.name === fresh.name || (!isIn(next, old) && !isIn(current, fresh)));
  const lost = next.find((fresh) => fresh.problem && leaving.some((old) => replaces(fresh, old)));
  if (lost) throw new Error(`the new settings of broker "${lost.name}" do not connect: ${lost.problem}`);
}
