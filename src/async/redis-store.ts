import type { Logger } from 'pino';
import type { RedisSettings } from '../config/schema/operations.js';
import { RedisLink } from './redis-link.js';
import { emptyKey, EVEN_WHEN_FULL } from './redis-scripts.js';
import { proxyOf, Watchers, type Change, type Kept, type Place, type ResultStore, type Written } from './store.js';

/** Checks, caps, writes and announces in one step. Only Redis's clock is used, so the instances' need not agree. */
const WRITE = `
local record, expiries, sizes = unpack(KEYS)
local mode, writer, text, ttl, maxCount, maxBytes, channel, place = unpack(ARGV)
local function sizeOf(name) return tonumber(redis.call('HGET', sizes, name) or 0) end
local function forget(name)
  if redis.call('ZREM', expiries, name) == 0 then return end
  redis.call('HINCRBY', sizes, 'total', 0 - sizeOf(name))
  redis.call('HDEL', sizes, name)
end

if mode == 'create' then
  if redis.call('EXISTS', record) == 1 then return 'refused' end
elseif redis.call('HGET', record, 'writer') ~= writer then return 'refused' end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
for _, name in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', now, 'LIMIT', 0, 500)) do forget(name) end
local others = redis.call('ZCARD', expiries) - (sizeOf(place) > 0 and 1 or 0)
if others + 1 > tonumber(maxCount) or sizeOf('total') - sizeOf(place) + #text > tonumber(maxBytes) then return 'full' end

forget(place)
redis.call('DEL', record)
if mode ~= 'remove' then
  redis.call('HSET', record, 'record', text, 'writer', mode == 'finish' and '' or writer)
  redis.call('PEXPIRE', record, ttl)
  redis.call('ZADD', expiries, now + ttl, place)
  redis.call('HSET', sizes, place, #text)
  redis.call('HINCRBY', sizes, 'total', #text)
  local last = redis.call('ZRANGE', expiries, -1, -1, 'WITHSCORES')[2]
  redis.call('PEXPIREAT', expiries, last)
  redis.call('PEXPIREAT', sizes, last)
end
if mode ~= 'create' then redis.call('PUBLISH', channel, place) end
return 'written'`;

const INDEX = `${EVEN_WHEN_FULL} redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])`;

const READ = `return { redis.call('PTTL', KEYS[1]), redis.call('HGET', KEYS[1], 'record') }`;

/** Fails on a replica and, with its two keys, on a cluster. It still works when Redis is full, so results can be read. */
const PROBE = `return redis.call('DEL', KEYS[1], KEYS[2])`;

const NO_CAP = Number.MAX_SAFE_INTEGER;

/** Results that every instance sees. Every key expires by itself, so nothing is left when the instances are gone. */
export class RedisStore implements ResultStore {
  readonly description: string;
  readonly firstAttempt: Promise<void>;
  readonly watchers = new Watchers();
  readonly #link: RedisLink;
  readonly #prefix: string;

  constructor(settings: RedisSettings, log: Logger) {
    this.#prefix = settings.prefix;
    const announcements = {
      channel: `${settings.prefix}changes`,
      onMessage: (place: string) => this.watchers.wake(place),
      onGap: () => this.watchers.wakeAll(),
    };
    const probe = ['EVAL', PROBE, '2', this.#key('probe', 'a'), this.#key('probe', 'b')];
    this.#link = new RedisLink(settings, log, announcements, probe);
    this.description = this.#link.url;
    this.firstAttempt = this.#link.firstAttempt;
  }

  get problem(): string | undefined {
    return this.#link.problem;
  }

  readonly replyIndex = {
    add: async (replyIds: readonly string[], place: Place, timeToLive: number) => {
      const set = (id: string) =>
        this.#link.command(
          'EVAL',
          INDEX,
          '2',
          this.#key('reply', id),
          emptyKey(this.#prefix),
          place,
          String(timeToLive),
        );
      await Promise.all(replyIds.map(set));
    },
    find: async (id: string) => (await this.#link.command<Place | null>('GET', this.#key('reply', id))) ?? undefined,
  };

  write(place: Place, { mode, writer, text, timeToLive, maxCount = NO_CAP, maxBytes = NO_CAP }: Change) {
    const proxy = proxyOf(place);
    const keys = [this.#key('result', place), this.#key('expiries', proxy), this.#key('sizes', proxy)];
    const values = [mode, writer, text, timeToLive, maxCount, maxBytes, `${this.#prefix}changes`, place];
    return this.#link.command<Written>('EVAL', WRITE, String(keys.length), ...keys, ...values.map(String));
  }

  async read(place: Place): Promise<Kept | undefined> {
    const key = this.#key('result', place);
    const [timeToLive, text] = await this.#link.command<[number, string | null]>('EVAL', READ, '1', key);
    return text ? { text, timeToLive } : undefined;
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  #key(kind: string, name: string): string {
    return `${this.#prefix}${kind}:${name}`;
  }
}
