import { Pool, type Dispatcher } from 'undici';
import type { HttpTarget } from '../../config/schema/http-endpoints.js';
import type { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import type { Handler } from '../../proxy/handler.js';
import type { Message } from '../../proxy/message.js';
import { tlsOptionsFor } from '../tls-options.js';
import { Backend, CONNECT_TIMEOUT, connectionFault, IDLE_CONNECTION_TIMEOUT, statusFault } from './backend.js';
import { decompress } from './body.js';
import { readHeaders } from './headers.js';

interface Response {
  readonly status: number;
  readonly rawHeaders: string[];
  readonly body: Buffer;
}

/**
 * Calls an HTTP backend with the whole request, and returns its whole response. Redirects are replies like any other.
 */
export function httpOutbound(target: HttpTarget, maxBody: number): { handler: Handler; close: () => Promise<void> } {
  const backend = new Backend(target);
  const pool = new Pool(backend.url.origin, {
    connect: { ...tlsOptionsFor(backend.url.hostname, target.tls), timeout: CONNECT_TIMEOUT },
    keepAliveTimeout: IDLE_CONNECTION_TIMEOUT,
    // The exchange's deadline is the only one.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  // The reply may go onto a queue as text, so it is not asked for compressed.
  const isLeftOut = (name: string) => name === 'accept-encoding';

  const handler: Handler = async (request, exchange) => {
    const method = target.method ?? request.http?.method ?? 'POST';
    if (!/^[A-Z-]+$/.test(method) || method === 'CONNECT') {
      throw new Fault('bad-request', 'not-sent', `${JSON.stringify(method)} is not a method that can be passed on`);
    }
    const headers = backend.headersFor(request, isLeftOut);
    const path = backend.pathFor(request.http);
    // undici must not repeat a request by itself, since only the proxy knows whether that is safe.
    const options = {
      method,
      path,
      headers,
      body: request.body,
      idempotent: false,
      servername: target.tls?.servername,
    };
    const isOneWay = target.oneWay || exchange.oneWay;
    const response = await dispatch(pool, options, exchange, isOneWay ? undefined : maxBody);
    if (!isOneWay) return [await replyOf(response, maxBody)];
    const fault = statusFault(response.status, headerIn(response.rawHeaders, 'retry-after'));
    if (fault) throw fault;
    return [];
  };
  return { handler, close: () => pool.destroy() };
}

/** With no `maxBody`, the response's body is read and thrown away. */
function dispatch(
  pool: Pool,
  options: Dispatcher.DispatchOptions,
  exchange: Exchange,
  maxBody?: number,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    const awaited = 'reply from the backend';
    if (exchange.aborted) return reject(exchange.abortFault('not-sent', awaited));
    let abortRequest: ((reason: Error) => void) | undefined;
    let fault: Fault | undefined;
    let status = 0;
    let rawHeaders: string[] = [];
    const chunks: Buffer[] = [];
    let length = 0;
    const fail = (reason: Fault) => {
      reject((fault ??= reason));
      abortRequest?.(reason);
    };
    exchange.onAbort(() => fail(exchange.abortFault(status ? 'sent' : abortRequest ? 'unknown' : 'not-sent', awaited)));
    pool.dispatch(options, {
      // Called just before the request is written, so one that has been reported as not sent never is.
      onConnect: (abort) => (fault ? abort(fault) : (abortRequest = abort)),
      onHeaders: (statusCode, headers) => {
        if (statusCode >= 200) [status, rawHeaders] = [statusCode, headers.map((part) => part.toString('latin1'))];
        return true;
      },
      onData: (chunk) => {
        if (maxBody === undefined) return true;
        chunks.push(chunk);
        if ((length += chunk.length) > maxBody)
          fail(new Fault('bad-reply', 'sent', `the reply is over the limit of ${maxBody} bytes`));
        return true;
      },
      onComplete: () => {
        abortRequest = undefined;
        resolve({
          status,
          rawHeaders,
          body: chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, length),
        });
      },
      onError: (error) => reject((fault ??= connectionFault(error, abortRequest !== undefined, options.method))),
    });
  });
}

const headerIn = (rawHeaders: readonly string[], name: string) =>
  rawHeaders.find((_value, at) => at % 2 === 1 && rawHeaders[at - 1]?.toLowerCase() === name);

async function replyOf({ status, rawHeaders, body }: Response, maxBody: number): Promise<Message> {
  const contentEncoding = headerIn(rawHeaders, 'content-encoding');
  const headers = readHeaders(rawHeaders, (name) => name === 'content-encoding');
  try {
    const plain = contentEncoding === undefined ? body : await decompress(body, contentEncoding, maxBody);
    return { body: plain, kind: 'bytes', contentType: headerIn(rawHeaders, 'content-type'), headers, status };
  } catch (error) {
    throw new Fault('bad-reply', 'sent', Fault.from(error).message);
  }
}
