// What the admin port is shown of a running bridge. The bridge imports the admin port, and never the reverse.
import type { Logger } from 'pino';
import type { Config } from '../config/schema/index.js';
import type { Broker } from '../endpoints/jms/broker.js';
import type { Consumer } from '../endpoints/jms/inbound/consumer.js';
import type { ReplyQueue } from '../endpoints/jms/replies/reply-queue.js';
import type { Scheduler } from '../endpoints/schedule/scheduler.js';
import type { BridgeEvents } from '../proxy/events.js';
import type { Handler } from '../proxy/handler.js';
import type { LiveTraces } from '../telemetry/live-traces.js';
import type { ObservedProxy } from '../telemetry/observed-proxy.js';
import type { RecentFailures } from '../telemetry/recent-failures.js';
import type { Statistics } from '../telemetry/statistics.js';

export interface ProxyView {
  readonly context: ObservedProxy & {
    readonly log: Logger;
    readonly uses: { readonly replyQueues: ReadonlySet<ReplyQueue> };
  };
  readonly flow: { readonly oneWay: boolean };
  readonly handler: Handler;
  readonly consumer: Consumer | undefined;
  readonly scheduler: Scheduler | undefined;
  problems(): string[];
  canServe(): boolean;
}

export interface BridgeView {
  readonly config: Config;
  readonly log: Logger;
  readonly events: BridgeEvents;
  readonly url: string | undefined;
  readonly proxies: ReadonlyMap<string, ProxyView>;
  readonly brokers: readonly Broker[];
  readonly isStopping: boolean;
  problems(): string[];
}

export interface Readiness {
  /** A load balancer should send calls here. */
  readonly ready: boolean;
  /** It is ready in spite of its problems. */
  readonly degraded: boolean;
  readonly problems: readonly string[];
}

export interface RejectedReload {
  readonly time: number;
  readonly problems: readonly string[];
}

export interface OperationsView {
  readonly startedAt: number;
  readonly statistics: Statistics;
  readonly failures: RecentFailures;
  readonly liveTraces: LiveTraces;
  /** The last reload, if it was refused. */
  readonly rejectedReload: RejectedReload | undefined;
  readonly configHash: string;
  readiness(): Readiness;
  pause(proxy: ProxyView): Promise<void>;
  resume(proxy: ProxyView): Promise<void>;
  resultStoreStatus(): { description: string; problem?: string };
}
