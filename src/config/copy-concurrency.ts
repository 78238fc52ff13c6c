// Gives a proxy that only copies from one log to another the concurrency that fills its batches.
import { brokerNameIn } from './broker-name.js';
import { directTargetOf } from './direct-target.js';
import { brokerSourceOf } from './endpoint-summary.js';
import { capabilitiesOf } from './messaging/protocols.js';
import { valueAt } from './schema-findings.js';
import type { Config } from './schema/index.js';

/** The usual default spares a backend. A copy has none, and moves only so many messages for each confirmation. */
const FOR_COPIES = 500;

/** Raises the default concurrency of each such proxy in place. One that is set in `written` stays. */
export function fitConcurrencyToCopies(config: Config, written: unknown): void {
  const isOnLog = (endpoint: { broker?: string }) => {
    const settings = config.brokers[brokerNameIn(config, endpoint)];
    return settings && capabilitiesOf(settings).isLog;
  };
  for (const [name, definition] of Object.entries(config.proxies)) {
    const source = brokerSourceOf(definition.from);
    const target = directTargetOf(definition);
    if (!source || !target || 'http' in target || !target.oneWay || !isOnLog(source) || !isOnLog(target)) continue;
    if (valueAt(written, ['proxies', name, 'from', 'concurrency']) === undefined) source.concurrency = FOR_COPIES;
  }
}
