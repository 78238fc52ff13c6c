// Gives a proxy its store for async results and idempotency keys, in memory or in Redis. Most bridges never get such a
// call, so the code for the one in memory is loaded by the first that comes.
import type { Logger } from 'pino';
import type { Results } from '../async/results.js';
import type { Config } from '../config/schema/index.js';
import type { JmsTarget } from '../config/schema/jms-endpoints.js';
import { finalTargetsOf, hasSteps, targetsOf } from '../config/targets.js';
import type { CallServer } from '../endpoints/http/inbound/http-inbound.js';
import type { BridgeEvents } from '../proxy/events.js';
import type { Handler } from '../proxy/handler.js';
import type { Budget } from '../proxy/memory/budget.js';
import { UsagePool } from '../proxy/usage-pool.js';
import type { ProxyContext } from './context.js';
import type { RedisResults } from './redis-results.js';
import type { StoredCallsSide } from './stored-calls-side.js';

/** How one proxy serves stored calls. */
export interface StoredCallServers {
  /** Serves the requests that have `Prefer: respond-async` or a key, and leaves the others to `plain`. */
  around(plain: CallServer): CallServer;
  /** Serves a result's URL. */
  readonly collect: CallServer;
  close(): Promise<void>;
}

/** The stores of a bridge's results. A reload keeps the one whose settings have not changed. */
export class StoredResults {
  #inMemory: Results | undefined;
  readonly #shared = new UsagePool<RedisResults>();
  readonly #inRedis = new WeakMap<Config, Results>();

  constructor(
    private readonly log: Logger,
    private readonly events: BridgeEvents,
    private readonly budget: Budget,
  ) {}

  statusOf(config: Config): { description: string; problem?: string } {
    const { description = 'memory', problem } = this.#inRedis.get(config)?.store ?? {};
    return { description, problem };
  }

  /**
   * Gives the function that connects a proxy to Redis, where there is one. Call that as soon as the proxy has its reply
   * queues. It begins adoption at once, because a queue hands over what a dead instance left when it is subscribed.
   */
  async connectorFor({ config, holdings, uses }: ProxyContext): Promise<(() => Promise<void>) | undefined> {
    const { redis } = config;
    if (!redis) return undefined;
    const { RedisResults } = await import('./redis-results.js');
    return () => {
      const create = () => new RedisResults(redis, this.log, this.events);
      const shared = this.#shared.take(JSON.stringify(redis), holdings, create);
      this.#inRedis.set(config, shared.results);
      for (const broker of uses.brokers) holdings.add(shared.adoptOn(broker));
      return shared.results.store.firstAttempt;
    };
  }

  serversFor(context: ProxyContext, handler: Handler): StoredCallServers {
    const { config, brokers, holdings } = context;
    const target = parkingTargetOf(context);
    const parking = { target, broker: brokers.take(config, target, holdings) };
    let side: StoredCallsSide | undefined;
    const load = async () => {
      const { buildStoredCallsSide, resultsInMemory } = await import('./stored-calls-side.js');
      const results = this.#inRedis.get(config) ?? (this.#inMemory ??= resultsInMemory(this.budget));
      const callerReads = await callerReadsIn(context);
      return (side ??= buildStoredCallsSide(context, handler, results, parking, callerReads));
    };
    const once = (serverOf: (loaded: StoredCallsSide) => CallServer): CallServer => {
      let serve: CallServer | undefined;
      return (call, reader) =>
        serve ? serve(call, reader) : load().then((loaded) => (serve = serverOf(loaded))(call, reader));
    };
    return {
      around(plain) {
        const stored = once(({ calls }) => calls.around(plain));
        return (call, reader) => {
          const { prefer, 'idempotency-key': key } = call.request.headers;
          return prefer === undefined && key === undefined ? plain(call, reader) : stored(call, reader);
        };
      },
      collect: once(({ calls }) => calls.collect),
      close: async () => side?.runner.close(),
    };
  }

  async close(): Promise<void> {
    await this.#inMemory?.close();
  }
}

/** A proxy with no steps reads nothing, and does not load the expression language to find that out. */
async function callerReadsIn({ name, definition, config }: ProxyContext) {
  return hasSteps(definition) ? (await import('./caller-reads.js')).callerReadsOf(config, name) : undefined;
}

/** Answers are parked on the late queue of the proxy's target. It has one on a broker, or it would store no results. */
function parkingTargetOf({ name, config }: ProxyContext): JmsTarget {
  const called = targetsOf(config, [name]);
  const candidates = [...finalTargetsOf(config, name), ...called.map(({ target }) => target)];
  const onBrokers = candidates.filter((one): one is JmsTarget => !('http' in one));
  return (onBrokers.find(({ oneWay }) => !oneWay) ?? onBrokers[0]) as JmsTarget;
}
