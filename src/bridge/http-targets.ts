// Prepares an HTTP target for calls, with its outbound proxy, OAuth2 tokens, signature and URL template.
import type { HttpTarget } from '../config/schema/http-endpoints.js';
import type { OAuth2 } from '../config/schema/security.js';
import { suppliedValues } from '../config/supplied-hosts.js';
import { expressionsIn, hostVariablesOf } from '../config/url-template.js';
import type { HttpLink } from '../endpoints/http/outbound/backend.js';
import type { ProxyContext } from './context.js';

/** Gathers what the calls to an HTTP target need, and loads only that. */
export async function linkTo(target: HttpTarget, context: ProxyContext): Promise<HttpLink> {
  const { name, config } = context;
  const { http: url, auth, allow } = target;
  const link: HttpLink = {
    target,
    openClient: await withSignature(target, await clientOpenerFor(target, target.tls, context)),
    tokens: auth && 'oauth2' in auth ? await tokensFor(auth.oauth2, target, context) : undefined,
    hasHttpCallers: 'http' in context.definition.from,
  };
  if (expressionsIn(url).length === 0) return link;
  const { expansionOf } = await import('../endpoints/http/outbound/url-expansion.js');
  const unlisted = allow ? [] : hostVariablesOf(url);
  const supplied = new Map(unlisted.map((variable) => [variable, suppliedValues(config, name, variable)]));
  return { ...link, expansion: expansionOf(target, supplied) };
}

const outboundProxyOf = (target: HttpTarget, { config }: ProxyContext) => target.proxy ?? config.outboundProxy;

async function clientOpenerFor(
  target: HttpTarget,
  tls: HttpTarget['tls'],
  context: ProxyContext,
): Promise<HttpLink['openClient']> {
  const openClient = await context.transports.loadHttpClient();
  const proxy = outboundProxyOf(target, context);
  return (origin) => openClient({ target, origin, tls, proxy });
}

async function withSignature(target: HttpTarget, openClient: HttpLink['openClient']): Promise<HttpLink['openClient']> {
  const { sign } = target;
  if (!sign) return openClient;
  const { SigningClient } = await import('../endpoints/http/outbound/signing-client.js');
  return (origin) => new SigningClient(openClient(origin), sign, target);
}

async function tokensFor(settings: OAuth2, target: HttpTarget, context: ProxyContext) {
  const { tokensOfTarget } = await import('./tokens.js');
  const openClient = await clientOpenerFor(target, settings.tls, context);
  return tokensOfTarget(settings, outboundProxyOf(target, context), openClient, context);
}
