// The view of a proxy that lets telemetry work without importing the bridge.
import type { Config } from '../config/schema/index.js';
import type { ProxyDefinition } from '../config/schema/proxies.js';
import type { Broker } from '../endpoints/jms/broker.js';
import type { BridgeEvents } from '../proxy/events.js';
import type { Holdings } from '../proxy/usage-pool.js';

/** What telemetry is shown of a proxy that is being built. */
export interface ObservedProxy {
  readonly name: string;
  readonly definition: ProxyDefinition;
  readonly config: Config;
  readonly events: BridgeEvents;
  /** What the proxy gives back when it stops. */
  readonly holdings: Holdings;
  readonly brokers: { take(config: Config, endpoint: { broker?: string }, holdings: Holdings): Broker };
}
