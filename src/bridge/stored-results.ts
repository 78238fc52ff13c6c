import type { Logger } from 'pino';
import { adopterFor } from '../async/adopter.js';
import { StoredCalls } from '../async/stored-calls.js';
import { MemoryStore } from '../async/memory-store.js';
import { RedisStore } from '../async/redis-store.js';
import { Results } from '../async/results.js';
import { Runner } from '../async/runner.js';
import type { ResultStore } from '../async/store.js';
import type { Config } from '../config/schema/index.js';
import type { Target } from '../config/schema/targets.js';
import { Adoption, type Adopter } from '../endpoints/jms/replies/adoption.js';
import type { BridgeEvents } from '../proxy/events.js';
import type { Handler } from '../proxy/handler.js';
import type { Budget } from '../proxy/memory.js';
import type { ProxyContext } from './context.js';
import { UsagePool } from '../proxy/usage-pool.js';

interface InRedis {
  readonly results: Results;
  readonly adopter: Adopter;
  close(): Promise<void>;
}

/** The stores of a bridge's results. A reload keeps the one whose settings have not changed. */
export class StoredResults {
  readonly #inMemory: Results;
  readonly #shared = new UsagePool<InRedis>();
  readonly #inRedis = new WeakMap<Config, Results>();

  constructor(
    private readonly log: Logger,
    private readonly events: BridgeEvents,
    budget: Budget,
  ) {
    this.#inMemory = new Results(new MemoryStore(() => budget.limit));
  }

  storeOf(config: Config): ResultStore {
    return this.#resultsOf(config).store;
  }

  /**
   * Connects to Redis, where there is one. Adoption begins before anything is awaited, because a reply queue hands
   * over what a dead instance left as soon as it is subscribed.
   */
  async prepare({ config, holdings, uses }: ProxyContext): Promise<void> {
    const { redis } = config;
    if (!redis) return;
    const { results, adopter } = this.#shared.take(JSON.stringify(redis), holdings, () => {
      const created = new Results(new RedisStore(redis, this.log));
      return { results: created, adopter: adopterFor(created, this.events), close: () => created.close() };
    });
    this.#inRedis.set(config, results);
    for (const broker of uses.brokers) holdings.add(Adoption.on(broker).add(adopter));
    await results.store.firstAttempt;
  }

  /** `directTarget` is given where the target's reply, as it stands, is the proxy's answer. */
  callsFor(context: ProxyContext, handler: Handler, directTarget: Target | undefined) {
    const { name: proxy, definition, config, uses, events, log, budget } = context;
    const { results: settings, limits } = definition;
    const results = this.#resultsOf(config);
    const adoptable = results.store.replyIndex && adoptableReplyOf(directTarget);
    const runner = new Runner({ handler, results, limits, budget, maxBytes: settings.maxBytes, adoptable, log });
    const sweepers = () => [...uses.brokers].flatMap((broker) => [...Adoption.on(broker).sweepers]);
    const orphans = {
      soon: () => sweepers().forEach((sweeper) => sweeper.sweepSoon()),
      now: async () => void (await Promise.all(sweepers().map((sweeper) => sweeper.sweepNow()))),
    };
    return {
      calls: new StoredCalls({ proxy, settings, seesCookies: !directTarget, results, runner, orphans, events }),
      runner,
    };
  }

  close(): Promise<void> {
    return this.#inMemory.close();
  }

  #resultsOf(config: Config): Results {
    return this.#inRedis.get(config) ?? this.#inMemory;
  }
}

/** A set of replies is gathered in one instance's memory, and a caller's own id may stand for several calls. */
function adoptableReplyOf(target: Target | undefined) {
  if (!target || 'http' in target) return undefined;
  const { queue, count, passCorrelationId } = target.reply;
  const { contentTypeProperty, properties } = target;
  return queue && count === 1 && !passCorrelationId ? { contentTypeProperty, properties } : undefined;
}
