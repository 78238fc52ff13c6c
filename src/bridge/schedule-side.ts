// Builds the part of a proxy that starts its runs on a schedule.
import { redisLedger } from '../async/redis-ledger.js';
import { RedisLink } from '../async/redis-link.js';
import { emptyKey } from '../async/redis-scripts.js';
import type { ScheduleSource } from '../config/schema/schedule.js';
import { timetableOf } from '../config/timetable.js';
import { SOLE_LEDGER, type Ledger } from '../endpoints/schedule/ledger.js';
import { runOnce } from '../endpoints/schedule/run.js';
import { Scheduler } from '../endpoints/schedule/scheduler.js';
import { digestOf } from '../proxy/digest.js';
import type { Handler } from '../proxy/handler.js';
import type { ProxyContext } from './context.js';

/** Fault steps may run on after the deadline. */
const OVERRUN = 10_000;

export interface ScheduleSide {
  readonly scheduler: Scheduler;
  start(isPaused: boolean): void;
  /** Resolves once the run in progress has ended. */
  stop(): Promise<void>;
  /** Ends a run that is waiting to try again. */
  abort(): void;
}

export async function buildScheduleSide(
  from: ScheduleSource,
  handler: Handler,
  context: ProxyContext,
): Promise<ScheduleSide> {
  const { name, definition, schedulers, holdings, log } = context;
  const key = digestOf(JSON.stringify([from.schedule, from.timeZone, from.dialect, from.count]));
  const aborting = new AbortController();
  const plan = {
    key,
    timetable: await timetableOf(from),
    ledger: await ledgerFor(key, context),
    longestRun: definition.timeout + OVERRUN,
    log,
    run: () => runOnce(from, handler, context, aborting.signal),
  };
  const scheduler = schedulers.take(name, holdings, () => new Scheduler());
  return {
    scheduler,
    start: (isPaused) => scheduler.follow(plan, isPaused),
    stop: () => scheduler.leave(plan),
    abort: () => aborting.abort(),
  };
}

async function ledgerFor(
  key: string,
  { name, config: { redis }, ledgerLinks, holdings, log }: ProxyContext,
): Promise<Ledger> {
  if (!redis) return SOLE_LEDGER;
  // A replica answers a PING, and refuses this.
  const probe = ['DEL', emptyKey(redis.prefix)];
  const link = ledgerLinks.take(JSON.stringify(redis), holdings, () => new RedisLink(redis, log, undefined, probe));
  await link.firstAttempt;
  return redisLedger(link, redis.prefix, name, key);
}
