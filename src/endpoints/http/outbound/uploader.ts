// Streams a caller's large body to a backend, through http-proxy.
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { createRequire } from 'node:module';
import { PassThrough } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import type HttpProxy from 'http-proxy';
import type { ClientTls } from '../../../config/schema/security.js';
import { Fault, tooLarge } from '../../../proxy/fault.js';
import { emptyRecord } from '../../../proxy/message.js';
import { bareHost } from '../../bare-host.js';
import { tlsOptionsFor } from '../../tls-options.js';
import { BACKEND_REPLY, type ClientSettings, type RequestHead, type ResponseSink } from './backend-client.js';
import { connectionFault, IDLE_CONNECTION_TIMEOUT, proxyLoginFault } from './backend.js';
import { agentVia, isForwarded } from '../egress/connect.js';
import { proxyFor, type Via } from '../egress/proxy-choice.js';
import type { HttpCall } from '../inbound/http-call.js';

/** http-proxy takes `util._extend` as it loads, for which Node 22 and later would print a warning into the log. */
function loadHttpProxy(): typeof HttpProxy {
  const require = createRequire(import.meta.url);
  const util = require('node:util') as { _extend: unknown };
  const original = util._extend;
  util._extend = Object.assign;
  try {
    return require('http-proxy') as typeof HttpProxy;
  } finally {
    util._extend = original;
  }
}

/** What is told of the one request that http-proxy is making for a caller. */
interface Attempt {
  onRequest(upstream: ClientRequest): void;
  onResponse(answer: IncomingMessage): void;
}

/**
 * The one use of http-proxy. Its faults are closed here: it leaks the upstream socket when the caller leaves, leaves
 * the caller waiting when the backend breaks off, and sends the chunked body of a DELETE or OPTIONS unframed, for the
 * backend to run as another request.
 */
export class Uploader {
  readonly #via: Via | undefined;
  readonly #agent: http.Agent;
  readonly #proxy: HttpProxy;
  /** By the caller's request, which is all that http-proxy's events name. */
  readonly #attempts = new WeakMap<IncomingMessage, Attempt>();

  constructor(
    private readonly origin: URL,
    { tls, proxy }: ClientSettings,
  ) {
    this.#via = proxyFor(origin, proxy);
    this.#agent = agentFor(origin, tls, this.#via);
    this.#proxy = loadHttpProxy().createProxyServer({ agent: this.#agent, ignorePath: true, selfHandleResponse: true });
    this.#proxy.on('proxyReq', (upstream, request) => this.#attempts.get(request)?.onRequest(upstream));
    this.#proxy.on('proxyRes', (answer, request) => this.#attempts.get(request)?.onResponse(answer));
  }

  /** Resolves once `sink` has had the whole response. */
  send(
    { request, response, exchange }: HttpCall,
    { method, path, headers }: RequestHead,
    maxBody: number,
    sink: ResponseSink,
  ): Promise<void> {
    const { origin } = this;
    const { protocol, host, port } = origin;
    const via = this.#via;
    const isSecure = protocol === 'https:';
    return new Promise((resolve, reject) => {
      const callersHeaders = request.headers;
      let upstream: ClientRequest | undefined;
      let isConnected = false;
      let isOver = false;
      const fail = (fault: Fault) => {
        isOver = true;
        reject(fault);
        upstream?.destroy();
      };
      const onError = (error: unknown) => fail(connectionFault(error, isConnected, method));
      const abandon = () => {
        // A backend that does not read pauses the request. Otherwise the rest of the body is the caller's to send.
        const isCallerLate = exchange.aborted === 'deadline' && isConnected && !request.complete && !request.isPaused();
        const awaited = isCallerLate ? 'whole request' : BACKEND_REPLY;
        const fault = exchange.abortFault(isConnected ? 'unknown' : 'not-sent', awaited);
        fail(isCallerLate ? new Fault('slow-request', fault.delivery, fault.message) : fault);
      };
      if (exchange.aborted) return abandon();
      exchange.onAbort(abandon);
      // The body is taken from the caller only once there is a connection, so that until then the call can be repeated.
      const feed = new PassThrough();
      const onConnected = () => {
        isConnected = true;
        let length = 0;
        request.on('data', (chunk: Buffer) => {
          length += chunk.length;
          if (length > maxBody) fail(tooLarge(maxBody).after('unknown'));
        });
        request.pipe(feed);
      };
      this.#attempts.set(request, {
        onRequest: (made) => {
          upstream = made;
          // http-proxy squeezes repeated slashes, even in a query.
          made.path = isForwarded(origin, via) ? origin.origin + path : path;
          for (const [name, values] of Object.entries(byName(headers))) made.setHeader(name, values);
          const { 'transfer-encoding': chunking, 'content-length': declared = 0 } = callersHeaders;
          if (chunking) made.setHeader('transfer-encoding', chunking).removeHeader('content-length');
          else made.setHeader('content-length', declared);
          if (isOver) made.destroy();
          // The agent of a proxy hands over only sockets that are connected.
          else if (made.reusedSocket || via) onConnected();
          else (made.socket as TLSSocket).once(isSecure ? 'secureConnect' : 'connect', onConnected);
        },
        onResponse: (answer) => {
          const status = answer.statusCode ?? 0;
          if (status === 407 && isForwarded(origin, via)) return fail(proxyLoginFault());
          if (status < 200)
            return fail(new Fault('bad-reply', 'sent', `the backend answered with the status ${status}`));
          sink.start(status, answer.rawHeaders, { resume: () => void answer.resume(), fail });
          answer
            .on('data', (chunk: Buffer) => sink.write(chunk) || answer.pause())
            .on('end', resolve)
            .on('error', onError);
        },
      });
      const options = {
        target: { protocol, host, hostname: bareHost(origin), port },
        method,
        headers: { host },
        buffer: feed,
      };
      // http-proxy would copy every header.
      request.headers = {};
      this.#proxy.web(request, response, options, onError);
      request.headers = callersHeaders;
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}

function agentFor(origin: URL, tls: ClientTls | undefined, via: Via | undefined): http.Agent {
  const options = { keepAlive: true, timeout: IDLE_CONNECTION_TIMEOUT, noDelay: true };
  if (via) return agentVia(origin, tls, via, options);
  if (origin.protocol === 'https:') return new https.Agent({ ...options, ...tlsOptionsFor(origin.hostname, tls) });
  return new http.Agent(options);
}

/** The form that Node takes, from a flat list. */
function byName(raw: readonly string[]): Record<string, string[]> {
  const headers = emptyRecord<string[]>();
  for (let at = 0; at < raw.length; at += 2) (headers[raw[at] as string] ??= []).push(raw[at + 1] as string);
  return headers;
}
