// Sends a test's HTTP requests to its bridge.
import { once } from 'node:events';
import { createServer, request as httpRequest, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { Bridge } from '../../bridge/bridge.js';
import { ownPortOf } from '../../bridge/own-ports.js';
import type { RunningProxy } from '../../bridge/running-proxy.js';
import { trustedProxiesOf } from '../../bridge/trusted-proxies.js';
import { issuersOf } from '../../config/logins.js';
import type { CallerAuth } from '../../config/schema/security.js';
import { escapeFor } from '../../endpoints/http/outbound/backend.js';
import { Dispatcher } from '../../endpoints/http/inbound/dispatcher.js';
import { headerIn } from '../../endpoints/http/headers.js';
import { Routes } from '../../endpoints/http/routes.js';
import { signatureHeaders } from '../../endpoints/http/signatures.js';
import { OWN_HOST, ownPorts } from '../fence.js';
import { TestMistake, type HttpRequest, type Observed } from '../suite.js';
import { headersIn, rawHeadersOf } from './http.js';
import { callerToken } from './issuers.js';

const LARGEST_HEADERS = 2 ** 26;

const portOf = (server: Server) => (server.address() as AddressInfo).port;

/** Calls a bridge's HTTP proxies, through a free loopback port in the place of each that is configured. */
export class Caller {
  readonly #servers = new Map<number, Promise<Server>>();

  constructor(private readonly bridge: Bridge) {}

  async call(request: HttpRequest): Promise<Observed> {
    const { method, body, port: configured = this.bridge.config.http.port } = request;
    const path = escapeFor(/[^\x21-\x7e]/gu, request.path);
    const headers = rawHeadersOf(request);
    // A client gives no length for a GET with no body.
    if (body.length === 0 && /^(GET|HEAD)$/.test(method)) headers.length -= 2;
    if (headerIn(headers, 'host') === undefined) headers.push('Host', `localhost:${configured}`);
    if (request.claims || request.isSigned)
      headers.push(...(await this.#credentialsFor(request, headers, this.#authFor(configured, method, path))));
    if (!this.#servers.has(configured)) this.#servers.set(configured, this.#open(configured));
    const port = portOf(await (this.#servers.get(configured) as Promise<Server>));
    const sent = httpRequest({
      host: OWN_HOST,
      port,
      method,
      path,
      headers,
      agent: false,
      maxHeaderSize: LARGEST_HEADERS,
    });
    // A refusal may close the connection before the whole body has been written.
    sent.on('error', () => undefined).end(body);
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    return {
      body: await buffer(response),
      headers: headersIn(response.rawHeaders),
      facts: { status: response.statusCode },
    };
  }

  async close(): Promise<void> {
    for (const server of await Promise.all(this.#servers.values())) {
      ownPorts.delete(portOf(server));
      server.close().closeAllConnections();
    }
  }

  #proxiesOn(port: number): RunningProxy[] {
    return [...this.bridge.proxies.values()].filter(
      (proxy) => (ownPortOf(proxy) ?? this.bridge.config.http.port) === port,
    );
  }

  async #open(configured: number): Promise<Server> {
    const dispatcher = new Dispatcher();
    const routes = this.#proxiesOn(configured).flatMap(({ http }) => http?.routes ?? []);
    dispatcher.configure(routes, await trustedProxiesOf(this.bridge.config));
    const server = createServer((request, response) => dispatcher.handle(request, response));
    await once(server.listen(0, OWN_HOST), 'listening');
    ownPorts.add(portOf(server));
    return server;
  }

  /** The token and the signature that the request asks for, as a flat list of headers. */
  async #credentialsFor(request: HttpRequest, headers: string[], auth: CallerAuth | undefined): Promise<string[]> {
    const { method, path, claims, isSigned, body } = request;
    const credentials: string[] = [];
    if (claims) {
      if (!auth?.jwt)
        throw new TestMistake(`the request has a token, but no proxy with auth.jwt serves ${method} ${path}`);
      credentials.push('Authorization', `Bearer ${await callerToken(claims, issuersOf(auth))}`);
    }
    if (isSigned) {
      if (!auth?.hmac)
        throw new TestMistake(`the request is signed, but no proxy with auth.hmac serves ${method} ${path}`);
      const id = headerIn(headers, 'webhook-id') ?? 'msg_test';
      const signature = Object.entries(signatureHeaders(auth.hmac, id, body));
      credentials.push(...signature.filter(([name]) => headerIn(headers, name.toLowerCase()) === undefined).flat());
    }
    return credentials;
  }

  #authFor(port: number, method: string, path: string): CallerAuth | undefined {
    const routes = this.#proxiesOn(port).flatMap(({ http, context }) =>
      (http?.routes ?? []).map((route) => ({ ...route, served: context.definition.from })),
    );
    const match = new Routes(routes).match(method, path);
    return match && 'served' in match && 'http' in match.served ? match.served.auth : undefined;
  }
}
