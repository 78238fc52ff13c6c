// Reads what a queue's name says besides the name, and writes it out as the keys that the rest of the bridge uses.
import { brokerNameIn } from '../broker-name.js';
import { brokerSourceOf } from '../endpoint-summary.js';
import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';
import { targetsOf } from '../targets.js';
import { asOneName, destinationOf, qualifiedPartsOf } from './destinations.js';
import { capabilitiesOf } from './protocols.js';

/**
 * Changes `config` in place. ActiveMQ's `?consumer.exclusive=true` becomes `exclusive`, and a queue that is named as
 * Artemis's `address::queue` gets a dead-letter or late queue outside that address. A log that is named for replies is
 * declared, since nothing else would create it.
 */
export function resolveQueueNames(config: Config): Finding[] {
  const can = (endpoint: { broker?: string }) => {
    const settings = config.brokers[brokerNameIn(config, endpoint)];
    return settings && capabilitiesOf(settings);
  };
  const isQualified = (endpoint: { broker?: string }, name: string) =>
    can(endpoint)?.qualifiedNames && qualifiedPartsOf(name) !== undefined;
  const findings: Finding[] = [];
  for (const [proxy, { from }] of Object.entries(config.proxies)) {
    const source = brokerSourceOf(from);
    if (!source) continue;
    if ('queue' in source && source.queue.includes('?')) {
      const [queue = '', option] = source.queue.split('?');
      const exclusive = option === 'consumer.exclusive=true';
      if (source.exclusive === !exclusive) {
        const message = `contradicts ?${option} in the queue's name; remove one of the two`;
        findings.push({ path: ['proxies', proxy, 'from', 'exclusive'], message });
      }
      Object.assign(source, { queue, exclusive });
    }
    const { name } = destinationOf(source);
    if (isQualified(source, name)) source.deadLetter ??= `${asOneName(name)}.DLQ`;
    if (source.reply.queue && can(source)?.isLog) source.reply.declare ??= true;
  }
  for (const { target } of targetsOf(config)) {
    if ('http' in target) continue;
    const { reply } = target;
    if (reply.queue && isQualified(target, reply.queue)) reply.lateQueue ??= `${asOneName(reply.queue)}.LATE`;
    if (reply.queue && can(target)?.isLog) reply.declare ??= true;
  }
  return findings;
}
