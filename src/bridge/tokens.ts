// Connects an OAuth2 client to its token server, for an HTTP target or for a broker.
import type { Logger } from 'pino';
import type { BrokerSettings } from '../config/schema/brokers.js';
import type { OutboundProxy } from '../config/schema/egress.js';
import type { HttpTarget } from '../config/schema/http-endpoints.js';
import type { OAuth2 } from '../config/schema/security.js';
import type { HttpLink } from '../endpoints/http/outbound/backend.js';
import { httpOutbound } from '../endpoints/http/outbound/http-outbound.js';
import { NetworkClient } from '../endpoints/http/outbound/network-client.js';
import { Tokens, type Refreshing } from '../endpoints/http/outbound/oauth2.js';
import { RefreshToken } from '../endpoints/http/outbound/refresh-token.js';
import { Exchange } from '../proxy/exchange.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import type { Handler } from '../proxy/handler.js';
import type { ProxyContext } from './context.js';

type BrokerOAuth2 = NonNullable<BrokerSettings['oauth2']>;

const LARGEST_TOKEN_ANSWER = 2 ** 20;

function tokenEndpointOf({ tokenUrl: http, headers }: OAuth2): HttpTarget {
  return { http, headers, oneWay: false, chunked: true, soapSuffix: true, rewriteLocation: false };
}

function tokenServerOf(settings: OAuth2, openClient: HttpLink['openClient']) {
  return httpOutbound({ target: tokenEndpointOf(settings), openClient }, LARGEST_TOKEN_ANSWER);
}

/** Targets with the same client and outbound proxy share its token, and keep it through a reload. */
export async function tokensOfTarget(
  settings: OAuth2,
  proxy: OutboundProxy | undefined,
  openClient: HttpLink['openClient'],
  context: ProxyContext,
): Promise<Tokens> {
  const { config, tokens, holdings, log } = context;
  const refreshing = await refreshingFor(settings, context);
  const key = JSON.stringify([settings, proxy, refreshing && config.redis]);
  return tokens.take(key, holdings, () => new Tokens(settings, tokenServerOf(settings, openClient), log, refreshing));
}

/** Targets that differ in other settings, such as the scope, still share one refresh token. */
async function refreshingFor(settings: OAuth2, context: ProxyContext): Promise<Refreshing | undefined> {
  const { clientId, refreshToken: configured } = settings;
  if (configured === undefined) return undefined;
  const { config, sharedParts, holdings, log } = context;
  const token = sharedParts.keep(['refresh', clientId, configured], holdings, () => new RefreshToken(configured, log));
  if (!config.redis) return { token, vault: undefined };
  const [{ RedisTokenVault }, { sharedRedisLink }] = await Promise.all([
    import('../async/redis-token-vault.js'),
    import('./redis-links.js'),
  ]);
  const link = await sharedRedisLink(config.redis, context);
  return { token, vault: new RedisTokenVault({ link, prefix: config.redis.prefix, clientId, configured, log }) };
}

/** A broker's token outlives its connections. Nothing closes it, so it keeps no socket between renewals. */
const ofBrokers = new WeakMap<BrokerOAuth2, Tokens>();

function tokensOfBroker(settings: BrokerOAuth2, log: Logger): Tokens {
  const { tls, proxy } = settings;
  const target = tokenEndpointOf(settings);
  const handler: Handler = (request, exchange) => {
    const server = tokenServerOf(settings, (origin) => new NetworkClient({ target, origin, tls, proxy }));
    return server.handler(request, exchange).finally(() => void server.close());
  };
  const tokens = ofBrokers.get(settings) ?? new Tokens(settings, { handler, close: () => Promise.resolve() }, log);
  ofBrokers.set(settings, tokens);
  return tokens;
}

/** A valid token with which to log in to a broker. */
export async function brokerToken(settings: BrokerOAuth2, timeout: number, log: Logger): Promise<string> {
  const exchange = new Exchange('access-token', timeout);
  try {
    return await tokensOfBroker(settings, log).text(exchange);
  } catch (error) {
    throw new Error(`no access token could be had: ${reasonOf(Fault.from(error).cause ?? error)}`);
  } finally {
    exchange.finish();
  }
}
