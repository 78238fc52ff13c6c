// The types that the builders of a proxy share.
import type { Logger } from 'pino';
import type { RedisLink } from '../async/redis-link.js';
import type { HttpTarget } from '../config/schema/http-endpoints.js';
import type { Config } from '../config/schema/index.js';
import type { ProxyDefinition } from '../config/schema/proxies.js';
import type { CallServer } from '../endpoints/http/inbound/http-inbound.js';
import type { Tokens } from '../endpoints/http/outbound/oauth2.js';
import type { Broker } from '../endpoints/jms/broker.js';
import type { ReplyQueue } from '../endpoints/jms/replies/reply-queue.js';
import type { Scheduler } from '../endpoints/schedule/scheduler.js';
import type { Remembered } from '../mediation/runtime/remembered.js';
import type { BridgeEvents } from '../proxy/events.js';
import type { Handler, Layer } from '../proxy/handler.js';
import type { InProgress } from '../proxy/in-progress.js';
import type { Budget } from '../proxy/memory/budget.js';
import type { Statistics } from '../telemetry/statistics.js';
import type { Brokers } from './brokers.js';
import type { SharedParts } from './shared-parts.js';
import type { Transports } from './transports.js';
import type { Holdings, UsagePool } from '../proxy/usage-pool.js';

/** What a bridge lends to every proxy, for its whole life. */
export interface Services {
  readonly log: Logger;
  readonly events: BridgeEvents;
  readonly statistics: Statistics;
  readonly transports: Transports;
  readonly brokers: Pick<Brokers, 'take' | 'takeReplyQueue' | 'rename'>;
  readonly sharedParts: SharedParts;
  readonly tokens: UsagePool<Tokens>;
  readonly remembered: Remembered;
  readonly schedulers: UsagePool<Scheduler>;
  /** The connections on which instances agree about scheduled runs, rate limits and refresh tokens. */
  readonly redisLinks: UsagePool<RedisLink>;
  /** The bridge's own, and in a proxy's context that proxy's. */
  readonly budget: Budget;
}

/** What one proxy is built from, and where it records what it has taken. */
export interface ProxyContext extends Services {
  readonly name: string;
  readonly definition: ProxyDefinition;
  readonly config: Config;
  readonly holdings: Holdings;
  /** The copies that its `tap` steps are still sending. They outlive their calls. */
  readonly taps: InProgress;
  /** Changes to what the running configuration also uses. They are made once the new one is certain, and cannot fail. */
  readonly atCommit: (() => void)[];
  readonly uses: {
    readonly brokers: Set<Broker>;
    readonly replyQueues: Set<ReplyQueue>;
    /** What each target on a broker depends on, by its label. */
    readonly targets: Map<string, readonly { readonly problem: string | undefined }[]>;
  };
}

/** What a proxy does with a request, between its inbound endpoint and its answer. */
export interface Flow {
  readonly handler: Handler;
  /** It never replies, whatever the request asks for. */
  readonly oneWay: boolean;
  /** Set where nothing needs the bodies whole, so that an HTTP caller's may be streamed to this backend. */
  readonly streamsTo?: HttpTarget;
  /** What `handler` does before it calls its target, for a call that is streamed and so does not pass it. */
  readonly streamLayer?: Layer;
  /** Serves HTTP callers in place of `handler`, given the layers that every call passes. */
  readonly serve?: (outer: Layer) => CallServer;
}
