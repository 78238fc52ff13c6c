// Builds the guards of a proxy that serves HTTP, and loads only those that it uses.
import { anyLoginOf, issuersOf } from '../config/logins.js';
import type { CallerAuth, RateLimit } from '../config/schema/security.js';
import { authentication, verifiersOf } from '../endpoints/http/guards/authentication.js';
import type { JwtVerifier } from '../endpoints/http/guards/jwt.js';
import { MemoryCounter, type RateCounter } from '../endpoints/http/guards/rate-counters.js';
import { rateLimit } from '../endpoints/http/guards/rate-limit.js';
import type { Guard } from '../endpoints/http/inbound/http-call.js';
import type { ProxyContext } from './context.js';

export async function loginGuardOf(auth: CallerAuth, context: ProxyContext): Promise<Guard> {
  const { definition, sharedParts } = context;
  const tokens = auth.jwt && (await jwtVerifierFor(auth, context));
  const verifiers = await sharedParts.take(definition, 'auth', () => verifiersOf(auth, tokens));
  return authentication(verifiers, definition.partOf?.logins ?? anyLoginOf(auth));
}

/** Proxies share an issuer's keys and keep them through a reload, which may come while the issuer is down. */
async function jwtVerifierFor(auth: CallerAuth, context: ProxyContext): Promise<JwtVerifier> {
  const { config, sharedParts, holdings, transports, log } = context;
  const [{ JwtVerifier }, { KeySet }] = await Promise.all([
    import('../endpoints/http/guards/jwt.js'),
    import('../endpoints/http/guards/key-set.js'),
  ]);
  const proxy = config.outboundProxy;
  const issuers = issuersOf(auth).map((issuer) => {
    const fetchKeys = () => new KeySet(issuer, transports.documentFetcherFor(proxy), log);
    return { ...issuer, keySet: sharedParts.keep(['keys', issuer.jwks, issuer.tls, proxy], holdings, fetchKeys) };
  });
  return sharedParts.keep(['tokens', auth.jwt, proxy], holdings, () => new JwtVerifier(issuers));
}

export async function rateGuardOf(limit: RateLimit, context: ProxyContext): Promise<Guard> {
  return rateLimit(limit, await counterFor(limit, context));
}

/** The operations of one API are counted together, and counts outlast a reload. */
async function counterFor({ per }: RateLimit, context: ProxyContext): Promise<RateCounter> {
  const { definition, config, sharedParts, holdings, log } = context;
  const name = definition.partOf?.facade.name ?? context.name;
  const own = sharedParts.keep(['rate', name, per], holdings, () => new MemoryCounter(per));
  const { redis } = config;
  if (!redis) return own;
  const [{ RedisCounter }, { sharedRedisLink }] = await Promise.all([
    import('../async/redis-counter.js'),
    import('./redis-links.js'),
  ]);
  const link = await sharedRedisLink(redis, context);
  return new RedisCounter({ link, prefix: redis.prefix, name, per, timeout: definition.timeout, own, log });
}
