// Gets the OAuth2 token with which to log in to a broker.
import type { Logger } from 'pino';
import type { BrokerSettings } from '../config/schema/brokers.js';
import { NetworkClient } from '../endpoints/http/outbound/network-client.js';
import { Tokens } from '../endpoints/http/outbound/oauth2.js';
import { Exchange } from '../proxy/exchange.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import type { Handler } from '../proxy/handler.js';
import { tokenEndpointOf, tokenServerOf } from './token-server.js';

type BrokerOAuth2 = NonNullable<BrokerSettings['oauth2']>;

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
