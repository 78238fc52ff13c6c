// Gives an HTTP target its OAuth2 tokens.
import type { OutboundProxy } from '../config/schema/egress.js';
import type { OAuth2 } from '../config/schema/security.js';
import type { HttpLink } from '../endpoints/http/outbound/backend.js';
import { Tokens, type Refreshing } from '../endpoints/http/outbound/oauth2.js';
import { RefreshToken } from '../endpoints/http/outbound/refresh-token.js';
import type { ProxyContext } from './context.js';
import { tokenServerOf } from './token-server.js';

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
