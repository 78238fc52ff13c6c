import { brokerNameOf } from '../config/broker-name.js';
import type { Config } from '../config/schema/index.js';
import { targetsOf } from '../config/targets.js';
import type { Broker } from '../endpoints/jms/broker.js';

/** Throws where an old and a new consumer of one reply queue would overlap, and one would take the other's replies. */
export function assertRepliesSurvive(current: Config, next: Config): void {
  const before = namedReplyQueues(current);
  for (const [place, use] of namedReplyQueues(next)) {
    const earlier = before.get(place);
    if (earlier && (earlier.exclusive || use.exclusive) && JSON.stringify(earlier) !== JSON.stringify(use)) {
      throw new Error(
        `the exclusive reply queue ${place} cannot change its sharing or its broker's settings without a restart`,
      );
    }
  }
}

function namedReplyQueues(config: Config) {
  const names = Object.keys(config.brokers);
  return new Map(
    targetsOf(config).flatMap(({ target }) => {
      if ('http' in target || !target.reply.queue) return [];
      const broker = brokerNameOf(target, names);
      const use = { exclusive: target.reply.exclusive, settings: config.brokers[broker] };
      return [[`${target.reply.queue} on broker "${broker}"`, use] as const];
    }),
  );
}

/** Throws where new settings do not connect to a broker that the old ones do. */
export function assertNoBrokerIsLost(current: readonly Broker[], next: readonly Broker[]): void {
  const lost = next.find(
    ({ name, problem, settings }) =>
      problem &&
      current.some(
        (old) => old.name === name && !old.problem && JSON.stringify(old.settings) !== JSON.stringify(settings),
      ),
  );
  if (lost) throw new Error(`the new settings of broker "${lost.name}" do not connect: ${lost.problem}`);
}
