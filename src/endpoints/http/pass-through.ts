import { once } from 'node:events';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { createRequire } from 'node:module';
import { PassThrough, Readable } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import type HttpProxy from 'http-proxy';
import type { HttpTarget } from '../../config/schema/http-endpoints.js';
import { REQUEST_ID_HEADER } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import type { Handler, Layer } from '../../proxy/handler.js';
import { emptyRecord, type Message } from '../../proxy/message.js';
import { tlsOptionsFor } from '../tls-options.js';
import { Backend, connectionFault, IDLE_CONNECTION_TIMEOUT } from './backend.js';
import { hasBody, tooLarge } from './body.js';
import { readHeaders, writeHeaders } from './headers.js';
import type { HttpCall } from './http-call.js';
import type { CallServer } from './inbound.js';
import { isCorsOverride, writeHead } from './respond.js';

export interface PassThroughParts {
  readonly maxBody: number;
  /** Sees a request with no body, and a reply with only a status. It may repeat the call. */
  readonly layer: Layer;
}

const NO_BODY = Buffer.alloc(0);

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

/**
 * HTTP to HTTP with both bodies streamed: the one use of http-proxy. Once the response has begun, the timeout
 * applies only to silence, so a long download is not cut off. Its faults are closed here: it leaks the upstream socket
 * when the caller leaves, hangs on a body that was already read, leaves the caller waiting when the backend breaks off,
 * and sends the chunked body of a DELETE or OPTIONS unframed, for the backend to run as another request.
 */
export function passThrough(target: HttpTarget, { maxBody, layer }: PassThroughParts) {
  const backend = new Backend(target);
  const { protocol, hostname, host, port } = backend.url;
  const agentOptions = { keepAlive: true, timeout: IDLE_CONNECTION_TIMEOUT, noDelay: true };
  const isSecure = protocol === 'https:';
  const agent = isSecure
    ? new https.Agent({ ...agentOptions, ...tlsOptionsFor(hostname, target.tls) })
    : new http.Agent(agentOptions);
  const proxy = loadHttpProxy().createProxyServer({
    agent,
    ignorePath: true,
    selfHandleResponse: true,
    method: target.method,
  });
  const attempts = new WeakMap<
    IncomingMessage,
    { onRequest(upstream: ClientRequest): void; onResponse(answer: IncomingMessage): void }
  >();
  proxy.on('proxyReq', (upstream, request) => attempts.get(request)?.onRequest(upstream));
  proxy.on('proxyRes', (answer, request) => attempts.get(request)?.onResponse(answer));

  function attempt(call: HttpCall, path: string, head: Message, body?: Readable) {
    const { request, response, exchange } = call;
    const callersHeaders = request.headers;
    const { 'transfer-encoding': chunking, 'content-length': declared, 'content-encoding': encoding } = callersHeaders;
    return new Promise<readonly Message[]>((resolve, reject) => {
      let upstream: ClientRequest | undefined;
      let isConnected = false;
      let isOver = false;
      const fail = (fault: Fault) => {
        isOver = true;
        reject(fault);
        upstream?.destroy();
      };
      const delivery = () => (isConnected ? 'unknown' : 'not-sent');
      const abandon = () => fail(exchange.abortFault(delivery(), 'reply from the backend'));
      if (exchange.aborted) return abandon();
      exchange.onAbort(abandon);
      response.once('close', () => response.writableFinished || upstream?.destroy());
      // The body is taken from the caller only once there is a connection, so that until then the call can be repeated.
      const feed = new PassThrough();
      const onConnected = () => {
        isConnected = true;
        if (!body) return void feed.end();
        let length = 0;
        body.on(
          'data',
          (chunk: Buffer) => (length += chunk.length) > maxBody && fail(tooLarge(maxBody).after('unknown')),
        );
        body.pipe(feed);
      };
      attempts.set(request, {
        onRequest: (made) => {
          upstream = made;
          // http-proxy squeezes repeated slashes, even in a query.
          made.path = path;
          for (const [name, values] of Object.entries(byName(backend.headersFor(head, () => false)))) {
            made.setHeader(name, values);
          }
          // The body passes as it came, so what describes it does too.
          if (encoding) made.setHeader('content-encoding', encoding);
          if (chunking) made.setHeader('transfer-encoding', chunking).removeHeader('content-length');
          else if (declared) made.setHeader('content-length', declared);
          const socket = made.socket as TLSSocket;
          if (isOver) made.destroy();
          else if (made.reusedSocket) onConnected();
          else socket.once(isSecure ? 'secureConnect' : 'connect', onConnected);
        },
        onResponse: (answer) => {
          const status = answer.statusCode ?? 0;
          if (status < 200)
            return fail(new Fault('bad-reply', 'sent', `the backend answered with the status ${status}`));
          exchange.finish();
          relay(answer, status, call);
          resolve([{ body: NO_BODY, kind: 'bytes', headers: {}, status }]);
        },
      });
      const options = {
        target: { protocol, host, hostname: hostname.replace(/^\[|\]$/g, ''), port },
        headers: { host },
        buffer: feed,
      };
      // http-proxy would copy every header.
      request.headers = {};
      proxy.web(request, response, options, (error) => {
        if (response.headersSent) response.destroy();
        fail(connectionFault(error, isConnected, target.method ?? call.http.method));
      });
      request.headers = callersHeaders;
    });
  }

  const serve: CallServer = async (call, read, head) => {
    const { request, response, http: details, exchange } = call;
    const path = backend.pathFor(details);
    const body = !hasBody(request) ? undefined : request.readableEnded ? Readable.from([(await read()).body]) : request;
    let hasStartedBody = false;
    body?.once('resume', () => (hasStartedBody = true));
    let lastFault: Fault | undefined;
    const stream: Handler = async (message) => {
      if (hasStartedBody && lastFault) throw lastFault;
      return attempt(call, path, message, body).catch((fault: Fault) => Promise.reject((lastFault = fault)));
    };
    await layer(stream)(head(), exchange);
    exchange.onAbort(() => response.destroy());
    if (!response.destroyed) await once(response, 'close');
  };
  return { serve, close: () => Promise.resolve(agent.destroy()) };
}

function relay(answer: IncomingMessage, status: number, { response, exchange }: HttpCall): void {
  const isDropped = (name: string) => name === 'x-request-id' || isCorsOverride(name, response);
  const headers = writeHeaders(readHeaders(answer.rawHeaders, isDropped), () => false);
  const { 'content-type': type, 'content-length': length } = answer.headers;
  headers.push(REQUEST_ID_HEADER, exchange.id);
  if (type !== undefined) headers.push('Content-Type', type);
  if (length !== undefined) headers.push('Content-Length', length);
  writeHead(response, status, headers);
  if (length === undefined) response.flushHeaders();
  response.setTimeout(exchange.timeout, () => response.destroy());
  answer.on('error', () => response.destroy()).pipe(response);
}

/** The form that Node takes, from a flat list. */
function byName(raw: readonly string[]): Record<string, string[]> {
  const headers = emptyRecord<string[]>();
  for (let at = 0; at < raw.length; at += 2) (headers[raw[at] as string] ??= []).push(raw[at + 1] as string);
  return headers;
}
