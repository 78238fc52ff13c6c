// The connection to Redis on which instances agree about scheduled runs, rate limits and refresh tokens.
import { RedisLink } from '../async/redis-link.js';
import { emptyKey } from '../async/redis-scripts.js';
import type { RedisSettings } from '../config/schema/operations.js';
import type { ProxyContext } from './context.js';

/** Resolves once it has tried to connect. All proxies share it, and it is kept through a reload. */
export async function sharedRedisLink(redis: RedisSettings, { redisLinks, holdings, log }: ProxyContext) {
  // A replica answers a PING, and refuses this.
  const probe = ['DEL', emptyKey(redis.prefix)];
  const link = redisLinks.take(JSON.stringify(redis), holdings, () => new RedisLink(redis, log, undefined, probe));
  await link.firstAttempt;
  return link;
}
