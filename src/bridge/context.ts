import type { Logger } from 'pino';
import type { Config } from '../config/schema/index.js';
import type { ProxyDefinition } from '../config/schema/proxies.js';
import type { Broker } from '../endpoints/jms/broker.js';
import type { ReplyQueue } from '../endpoints/jms/replies/reply-queue.js';
import type { BridgeEvents } from '../proxy/events.js';
import type { Brokers } from './brokers.js';
import type { Operations } from './operations.js';
import type { Holdings } from './shared.js';

/** What a bridge lends to every proxy, for its whole life. */
export interface Services {
  readonly log: Logger;
  readonly events: BridgeEvents;
  readonly brokers: Brokers;
  readonly operations: Operations;
}

/** What one proxy is built from, and where it records what it has taken. */
export interface ProxyContext extends Services {
  readonly name: string;
  readonly definition: ProxyDefinition;
  readonly config: Config;
  readonly holdings: Holdings;
  /** Changes to what the running configuration also uses. They are made once the new one is certain, and cannot fail. */
  readonly atCommit: (() => void)[];
  readonly uses: { readonly brokers: Set<Broker>; readonly replyQueues: Set<ReplyQueue> };
}
