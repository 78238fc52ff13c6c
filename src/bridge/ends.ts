import { brokerNameOf } from '../config/broker-name.js';
import type { Config } from '../config/schema/index.js';
import type { JmsSource, JmsTarget } from '../config/schema/jms-endpoints.js';
import type { ProxyDefinition } from '../config/schema/proxies.js';
import type { Target } from '../config/schema/targets.js';
import { destinationOf } from '../endpoints/jms/destinations.js';

/** One end of a proxy as operators are shown it. It holds no secret. */
export interface End {
  /** `http`, `queue`, `topic` or `exchange`. */
  readonly type: string;
  readonly name: string;
  readonly broker?: string;
  readonly methods?: readonly string[];
}

export function sourceEnd(from: ProxyDefinition['from'], config: Config): End {
  return 'http' in from ? { type: 'http', name: from.http, methods: from.methods } : brokerEnd(from, config);
}

export function targetEnd(target: Target, config: Config): End {
  if (!('http' in target)) return brokerEnd(target, config);
  return { type: 'http', name: withoutSecrets(target.http) };
}

/** A plain topic subscription would miss what is published while it is paused. */
export function canPause(from: ProxyDefinition['from']): boolean {
  return 'queue' in from || ('topic' in from && from.durable !== undefined);
}

function brokerEnd(endpoint: JmsSource | JmsTarget, config: Config): End {
  const { type, name } = destinationOf(endpoint);
  return { type, name, broker: brokerNameOf(endpoint, Object.keys(config.brokers)) };
}

/** A login or a query may hold a key. */
function withoutSecrets(url: string): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname.replace(/%7B(\w+)%7D/g, '{$1}')}`;
}
