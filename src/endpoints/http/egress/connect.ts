// Connections through an outbound proxy. HTTPS goes in a tunnel. Plain HTTP is handed to the proxy with its whole URL,
// because most proxies open tunnels only to port 443.
import { once } from 'node:events';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import net, { type Socket } from 'node:net';
import tls from 'node:tls';
import type { ClientTls } from '../../../config/schema/security.js';
import { bareHost } from '../../bare-host.js';
import { tlsOptionsFor } from '../../tls-options.js';
import { CONNECT_TIMEOUT } from '../outbound/backend.js';
import { portOf, type Via } from './proxy-choice.js';

/** Whether requests name their whole URL, and carry the proxy's login. */
export const isForwarded = (target: URL, via: Via | undefined): via is Via =>
  via !== undefined && target.protocol === 'http:';

/** A socket that is ready for requests to `target`, with any TLS handshake done. */
export async function connectTo(
  target: URL,
  settings: ClientTls | undefined,
  via: Via | undefined,
  timeout = CONNECT_TIMEOUT,
): Promise<Socket> {
  const signal = AbortSignal.timeout(timeout);
  if (!via) return open(target, settings, signal);
  const socket = await open(via.url, via.tls, signal);
  if (target.protocol === 'http:') return socket;
  try {
    await tunnel(socket, target, via, signal);
    return await open(target, settings, signal, socket);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

async function open(url: URL, settings: ClientTls | undefined, signal: AbortSignal, over?: Socket): Promise<Socket> {
  const address = { host: bareHost(url), port: portOf(url) };
  const isSecure = url.protocol === 'https:';
  const socket = isSecure
    ? tls.connect({ ...address, ...tlsOptionsFor(url.hostname, settings), socket: over })
    : net.connect(address);
  try {
    await once(socket, isSecure ? 'secureConnect' : 'connect', { signal });
    return socket.setNoDelay();
  } catch (error) {
    socket.destroy();
    throw signal.aborted ? timedOut(url) : error;
  }
}

async function tunnel(socket: Socket, target: URL, via: Via, signal: AbortSignal): Promise<void> {
  const path = `${target.hostname}:${portOf(target)}`;
  const headers = { Host: path, Connection: 'keep-alive', ...via.headers };
  const request = http.request({ method: 'CONNECT', path, headers, createConnection: () => socket });
  // The socket may fail after the wait has been given up.
  request.on('error', () => undefined).end();
  const [{ statusCode = 0 }] = (await once(request, 'connect', { signal }).catch((error: unknown) => {
    throw signal.aborted ? timedOut(via.url) : error;
  })) as [IncomingMessage];
  if (statusCode >= 300) {
    throw Object.assign(new Error(`the outbound proxy answered ${statusCode}`), { code: `PROXY_${statusCode}` });
  }
}

const timedOut = ({ host }: URL) => Object.assign(new Error(`no answer from ${host} in time`), { code: 'ETIMEDOUT' });

/** For the libraries that use Node's own client: an agent that reaches one origin through a proxy. */
export function agentVia(
  target: URL,
  settings: ClientTls | undefined,
  via: Via,
  options: http.AgentOptions,
): http.Agent {
  const agent = new (target.protocol === 'https:' ? https : http).Agent(options) as http.Agent & {
    addRequest(request: ClientRequest, options: unknown): void;
  };
  agent.createConnection = (_options, done) => {
    connectTo(target, settings, via).then(
      (socket) => done?.(null, socket),
      (error: Error) => done?.(error, undefined as never),
    );
    return undefined;
  };
  if (!isForwarded(target, via)) return agent;
  const addRequest = agent.addRequest.bind(agent);
  agent.addRequest = (request, requestOptions) => {
    request.path = target.origin + request.path;
    for (const [name, value] of Object.entries(via.headers)) request.setHeader(name, value);
    addRequest(request, requestOptions);
  };
  return agent;
}
