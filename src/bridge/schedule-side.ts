// Builds the part of a proxy that starts its runs on a schedule.
import { redisLedger } from '../async/redis-ledger.js';
import type { ScheduleSource } from '../config/schema/schedule.js';
import { timetableOf } from '../config/timetable.js';
import { SOLE_LEDGER, type Ledger } from '../endpoints/schedule/ledger.js';
import { runOnce } from '../endpoints/schedule/run.js';
import { Scheduler } from '../endpoints/schedule/scheduler.js';
import { digestOf } from '../proxy/digest.js';
import type { Handler } from '../proxy/handler.js';
import type { ProxyContext } from './context.js';
import { sharedRedisLink } from './redis-links.js';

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

async function ledgerFor(key: string, context: ProxyContext): Promise<Ledger> {
  const { redis } = context.config;
  if (!redis) return SOLE_LEDGER;
  const link = await sharedRedisLink(redis, context);
  return redisLedger(link, redis.prefix, context.name, key);
}
