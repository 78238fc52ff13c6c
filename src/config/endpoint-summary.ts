// Describes a proxy's source and targets for operators.
import { brokerNameIn } from './broker-name.js';
import type { Config } from './schema/index.js';
import type { JmsSource, JmsTarget } from './schema/jms-endpoints.js';
import type { ProxyDefinition } from './schema/proxies.js';
import type { Target } from './schema/targets.js';
import { destinationOf } from './messaging/destinations.js';
import { withoutSecrets } from './url-template.js';

/** One end of a proxy as operators are shown it. It holds no secret. */
export interface EndpointSummary {
  /** `http`, `queue`, `topic`, `exchange` or `schedule`. */
  readonly type: string;
  readonly name: string;
  readonly broker?: string;
  readonly methods?: readonly string[];
}

export function summaryOfSource(from: ProxyDefinition['from'], config: Config): EndpointSummary {
  if ('schedule' in from) return { type: 'schedule', name: from.schedule };
  return 'http' in from ? { type: 'http', name: from.http, methods: from.methods } : summaryOnBroker(from, config);
}

export function summaryOfTarget(target: Target, config: Config): EndpointSummary {
  if (!('http' in target)) return summaryOnBroker(target, config);
  return { type: 'http', name: withoutSecrets(target.http) };
}

/** A target as traces and errors name it: its URL, or a destination such as `queue Orders`. */
export function nameOfTarget(target: Target, config: Config): string {
  const { type, name } = summaryOfTarget(target, config);
  return type === 'http' ? name : `${type} ${name}`;
}

/** The queue or topic that a proxy consumes, if it consumes one. */
export const brokerSourceOf = (from: ProxyDefinition['from']): JmsSource | undefined =>
  'http' in from || 'schedule' in from ? undefined : from;

/** A plain topic subscription would miss what is published while it is paused. */
export function canPause(from: ProxyDefinition['from']): boolean {
  return 'queue' in from || 'schedule' in from || ('topic' in from && from.durable !== undefined);
}

function summaryOnBroker(endpoint: JmsSource | JmsTarget, config: Config): EndpointSummary {
  const { type, name } = destinationOf(endpoint);
  return { type, name, broker: brokerNameIn(config, endpoint) };
}
