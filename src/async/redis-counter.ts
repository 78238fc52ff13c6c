// Counts requests in Redis, so that a rate limit holds across instances.
import type { Logger } from 'pino';
import {
  MOST_CALLERS,
  type MemoryCounter,
  type RateCounter,
  type Tally,
} from '../endpoints/http/guards/rate-counters.js';
import { digestOf } from '../proxy/digest.js';
import { formatDuration, waitAtMost } from '../proxy/durations.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import type { RedisLink } from './redis-link.js';
import { emptyKey, EVEN_WHEN_FULL, script } from './redis-scripts.js';

/** A window is one hash of counts, which Redis expires by its own clock, so the instances' clocks need not agree. */
const ADD = script(`
${EVEN_WHEN_FULL}
local window = KEYS[1]
local caller, per, mostCallers = unpack(ARGV)
if redis.call('HEXISTS', window, caller) == 0 and redis.call('HLEN', window) >= tonumber(mostCallers) then caller = '' end
local count = redis.call('HINCRBY', window, caller, 1)
if redis.call('PTTL', window) < 0 then redis.call('PEXPIRE', window, per) end
return { count, redis.call('PTTL', window) }`);

/** A call waits for Redis this long, or for half of its proxy's timeout if that is less. */
const LONGEST_WAIT = 1000;
/** 96 bits in base64url. */
const CALLER_LENGTH = 16;

interface RedisCounterParts {
  readonly link: RedisLink;
  readonly prefix: string;
  /** The proxy's, or its facade's. */
  readonly name: string;
  readonly per: number;
  readonly timeout: number;
  /** Counts every call too, so that it is up to date when Redis fails. */
  readonly own: MemoryCounter;
  readonly log: Logger;
}

/** While Redis gives no count, the instance's own is used: callers are neither all refused nor all let in. */
export class RedisCounter implements RateCounter {
  readonly #keys: readonly string[];
  #isFailing = false;

  constructor(private readonly parts: RedisCounterParts) {
    const { prefix, name, per } = parts;
    this.#keys = [`${prefix}rate:${name}/${per}`, emptyKey(prefix)];
  }

  async add(caller: string): Promise<Tally> {
    const { own, log } = this.parts;
    const ownTally = own.add(caller);
    try {
      const shared = await this.#addInRedis(caller);
      if (this.#isFailing) log.info('the rate limit holds across instances again');
      this.#isFailing = false;
      return shared;
    } catch (error) {
      const reason = reasonOf(error instanceof Fault ? error.cause : error);
      if (!this.#isFailing) log.warn(`the rate limit counts only this instance's calls for now: ${reason}`);
      this.#isFailing = true;
      return ownTally;
    }
  }

  async #addInRedis(caller: string): Promise<Tally> {
    const { link, per, timeout } = this.parts;
    const values = [digestOf(caller).slice(0, CALLER_LENGTH), String(per), String(MOST_CALLERS)];
    const answer = link.run<[number, number]>(ADD, this.#keys, values);
    const wait = Math.min(LONGEST_WAIT, timeout / 2);
    if ((await waitAtMost(wait, answer)) === 'late') {
      throw new Error(`Redis at ${link.url}: no answer within ${formatDuration(wait)}`);
    }
    const [count, timeLeft] = await answer;
    return { count, timeLeft };
  }
}
