// Turns a broker's settings and one of its URLs into an adapter's options.
import { unescape } from 'node:querystring';
import { DEFAULT_HEARTBEAT, type BrokerSettings } from '../../config/schema/brokers.js';
import { bareHost } from '../bare-host.js';
import { tlsOptionsFor } from '../tls-options.js';
import type { ConnectOptions } from './connection.js';
import { optionsIn } from '../../config/messaging/openwire-url.js';
import { schemeOf } from '../../config/messaging/protocols.js';

const CONNECT_TIMEOUT = 10_000;

/** What an adapter needs to reach one of a broker's URLs. A setting counts before the URL's option for the same. */
export function connectOptionsOf(written: string, settings: BrokerSettings): Omit<ConnectOptions, 'signal' | 'log'> {
  const url = new URL(written);
  const { port = 0, secure } = schemeOf(written) ?? {};
  const given = optionsIn(written);
  const host = bareHost(url);
  const username = settings.username ?? given.username ?? (unescape(url.username) || undefined);
  const password = settings.password ?? given.password ?? (unescape(url.password) || undefined);
  const anyName = given.verifiesHostName === false && { checkServerIdentity: () => undefined };
  url.username = url.password = url.search = '';
  return {
    url,
    host,
    port: url.port ? Number(url.port) : port,
    tls: secure ? { ...tlsOptionsFor(host, settings.tls), ...anyName } : undefined,
    username,
    password,
    heartbeat: settings.heartbeat ?? given.heartbeat ?? DEFAULT_HEARTBEAT,
    largestFrame: given.largestFrame,
    connectTimeout: given.connectTimeout ?? CONNECT_TIMEOUT,
    settings,
  };
}
