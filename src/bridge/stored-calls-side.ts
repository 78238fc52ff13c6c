// Builds the part of a proxy that runs async calls and calls with an idempotency key.
import { answerParking } from '../async/answer-parking.js';
import { MemoryStore } from '../async/memory-store.js';
import type { CallerReads } from '../async/repeats.js';
import { Results, type OrphanSearch } from '../async/results.js';
import { Runner } from '../async/runner.js';
import { StoredCalls } from '../async/stored-calls.js';
import { directTargetOf } from '../config/direct-target.js';
import type { JmsTarget } from '../config/schema/jms-endpoints.js';
import { finalTargetsOf } from '../config/targets.js';
import type { Broker } from '../endpoints/jms/broker.js';
import { Adoption } from '../endpoints/jms/replies/adoption.js';
import type { Handler } from '../proxy/handler.js';
import type { Budget } from '../proxy/memory/budget.js';
import type { ProxyContext } from './context.js';

export interface StoredCallsSide {
  readonly calls: StoredCalls;
  readonly runner: Runner;
}

export const resultsInMemory = (budget: Budget): Results => new Results(new MemoryStore(() => budget.limit));

/** `parking` is where an answer goes that there is no room to keep. */
export function buildStoredCallsSide(
  context: ProxyContext,
  handler: Handler,
  results: Results,
  parking: { target: JmsTarget; broker: Broker },
  callerReads: CallerReads | undefined,
): StoredCallsSide {
  const { name: proxy, definition, uses, events, log, budget } = context;
  const { results: settings, limits } = definition;
  const isAdoptable = results.store.placeAwaiting !== undefined && mayBeAdopted(context);
  const runner = new Runner({
    handler,
    results,
    maxInFlight: limits.maxInFlight,
    maxBody: limits.maxBody,
    maxBytes: settings.maxBytes,
    budget,
    isAdoptable,
    parking: answerParking(proxy, parking.target, parking.broker),
    events,
    log,
  });
  const sweepers = () => [...uses.brokers].flatMap((broker) => [...Adoption.on(broker).sweepers]);
  const orphans: OrphanSearch = {
    soon: (awaited) => sweepers().forEach((sweeper) => sweeper.sweepSoon(awaited)),
    now: async (awaited) => void (await Promise.all(sweepers().map((sweeper) => sweeper.sweepNow(awaited)))),
  };
  return {
    calls: new StoredCalls({
      proxy,
      settings,
      seesCookieAndHost: !directTargetOf(definition),
      callerReads,
      results,
      runner,
      orphans,
      events,
    }),
    runner,
  };
}

/**
 * Whether a reply, as it lies on its queue, can be the proxy's answer. Response steps need the variables of the instance
 * that asked, a set of replies is gathered in its memory, and a caller's own id may stand for several calls.
 */
function mayBeAdopted({ name, definition, config }: ProxyContext): boolean {
  const replies = finalTargetsOf(config, name).flatMap((target) => ('http' in target ? [] : target.reply));
  const isPlain = replies.every(({ count, passCorrelationId }) => count === 1 && !passCorrelationId);
  return !definition.response?.length && isPlain && replies.some(({ queue }) => queue);
}
