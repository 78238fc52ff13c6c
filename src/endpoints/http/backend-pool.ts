import type { Socket } from 'node:net';
import { buildConnector, Pool, type Dispatcher } from 'undici';
import type { HttpTarget } from '../../config/schema/http-endpoints.js';
import type { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import type { Message } from '../../proxy/message.js';
import { tlsOptionsFor } from '../tls-options.js';
import { Backend, CONNECT_TIMEOUT, connectionFault, IDLE_CONNECTION_TIMEOUT } from './backend.js';

/** What a sink can do to the response that it is getting. */
export interface Tap {
  resume(this: void): void;
  fail(this: void, fault: Fault): void;
}

/** Takes a backend's response as it comes. */
export interface ResponseSink {
  start(status: number, rawHeaders: string[], tap: Tap): void;
  /** False stops the reading until the tap is resumed. */
  write(chunk: Buffer): boolean;
}

/** The connections to one HTTP target. Redirects are responses like any other. */
export class BackendPool {
  readonly backend: Backend;
  readonly #pool: Pool;

  constructor(private readonly target: HttpTarget) {
    const { url } = (this.backend = new Backend(target));
    const connect = buildConnector({ ...tlsOptionsFor(url.hostname, target.tls), timeout: CONNECT_TIMEOUT });
    this.#pool = new Pool(url.origin, {
      connect: (options, done) =>
        connect(options, (...outcome) => {
          if (outcome[1]) tolerateContinue(outcome[1]);
          done(...outcome);
        }),
      keepAliveTimeout: IDLE_CONNECTION_TIMEOUT,
      // The exchange's deadline is the only one.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }

  /** Sends a whole request, and resolves once `sink` has had the whole response. `headers` is a flat list. */
  call(request: Message, headers: string[], exchange: Exchange, sink: ResponseSink): Promise<void> {
    const method = this.target.method ?? request.http?.method ?? 'POST';
    if (!/^[A-Z-]+$/.test(method) || method === 'CONNECT') {
      throw new Fault('bad-request', 'not-sent', `${JSON.stringify(method)} is not a method that can be passed on`);
    }
    const [path, servername] = [this.backend.pathFor(request.http), this.target.tls?.servername];
    // undici must not repeat a request by itself, since only the proxy knows whether that is safe.
    const options = { method, path, headers, body: request.body, idempotent: false, servername };
    return dispatch(this.#pool, options, exchange, sink);
  }

  readonly close = (): Promise<void> => this.#pool.destroy();
}

/** IIS sends `100 Continue` unasked, and undici then drops the connection. It passes over a 102. */
function tolerateContinue(socket: Socket): void {
  const read = socket.read.bind(socket);
  let answered = 0;
  socket.read = (size) => {
    const chunk = read(size) as Buffer | null;
    const startsResponse = chunk && answered !== (answered = socket.bytesWritten);
    if (startsResponse && chunk[9] === 0x31 && chunk.toString('latin1', 0, 12) === 'HTTP/1.1 100') chunk.write('2', 11);
    return chunk;
  };
}

function dispatch(
  pool: Pool,
  options: Dispatcher.DispatchOptions,
  exchange: Exchange,
  sink: ResponseSink,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const awaited = 'reply from the backend';
    if (exchange.aborted) return reject(exchange.abortFault('not-sent', awaited));
    let abortRequest: ((reason: Error) => void) | undefined;
    let fault: Fault | undefined;
    let hasStarted = false;
    const fail = (reason: Fault) => {
      reject((fault ??= reason));
      abortRequest?.(reason);
    };
    exchange.onAbort(() =>
      fail(exchange.abortFault(hasStarted ? 'sent' : abortRequest ? 'unknown' : 'not-sent', awaited)),
    );
    pool.dispatch(options, {
      // Called just before the request is written, so one that has been reported as not sent never is.
      onConnect: (abort) => (fault ? abort(fault) : (abortRequest = abort)),
      onHeaders: (status, headers, resume) => {
        hasStarted = status >= 200;
        if (hasStarted)
          sink.start(
            status,
            headers.map((part) => part.toString('latin1')),
            { resume, fail },
          );
        // These have no body, whatever length they give, and undici would report that length as an error.
        if (status === 204 || status === 304) resolve();
        return true;
      },
      onData: (chunk) => sink.write(chunk),
      onComplete: () => {
        abortRequest = undefined;
        resolve();
      },
      onError: (error) => reject((fault ??= connectionFault(error, abortRequest !== undefined, options.method))),
    });
  });
}
