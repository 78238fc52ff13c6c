import { unescape } from 'node:querystring';
import type { BrokerSettings } from '../../config/schema/brokers.js';
import { tlsOptionsFor } from '../tls-options.js';
import type { ConnectOptions } from './connection.js';
import { SCHEMES } from './protocols.js';

/** What an adapter needs to reach one of a broker's URLs. */
export function connectOptionsOf(written: string, settings: BrokerSettings): Omit<ConnectOptions, 'signal'> {
  const url = new URL(written);
  const { port = 0, secure } = SCHEMES[url.protocol.slice(0, -1)] ?? {};
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const username = settings.username ?? (unescape(url.username) || undefined);
  const password = settings.password ?? (unescape(url.password) || undefined);
  url.username = url.password = url.search = '';
  return {
    url,
    host,
    port: url.port ? Number(url.port) : port,
    tls: secure ? tlsOptionsFor(host, settings.tls) : undefined,
    username,
    password,
    heartbeat: settings.heartbeat,
    acceptEmptyMessages: settings.emptyMessages === 'accept',
    amqpPeersOnly: settings.amqpPeersOnly,
  };
}
