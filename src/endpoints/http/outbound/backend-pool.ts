import { Agent, type Dispatcher } from 'undici';
import type { HttpTarget } from '../../../config/schema/http-endpoints.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { Fault } from '../../../proxy/fault.js';
import type { Message } from '../../../proxy/message.js';
import { Backend, connectionFault, proxyLoginFault, type HttpLink } from './backend.js';
import { isForwarded } from '../egress/connect.js';
import { poolFor } from '../egress/pool.js';
import { proxyFor } from '../egress/proxy-choice.js';
import { standInFor, type StandIn, type WholeAnswer } from '../egress/stand-in.js';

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
  readonly standIn: StandIn | undefined;
  private readonly target: HttpTarget;
  readonly #pool: Dispatcher;

  constructor(link: HttpLink) {
    const { tls, proxy } = (this.target = link.target);
    const { origin } = (this.backend = new Backend(link));
    this.standIn = standInFor(proxy);
    const poolAt = (url: URL) => poolFor(url, tls, proxyFor(url, proxy));
    // An agent drops the pool of an origin that has no connection left.
    this.#pool = origin ? poolAt(origin) : new Agent({ factory: (chosen) => poolAt(new URL(chosen)) });
  }

  /** Sends a whole request, and resolves once `sink` has had the whole response. `headers` is a flat list. */
  call(request: Message, headers: string[], exchange: Exchange, sink: ResponseSink): Promise<void> {
    const method = this.target.method ?? request.http?.method ?? 'POST';
    if (!/^[A-Z-]+$/.test(method) || method === 'CONNECT') {
      throw new Fault('bad-request', 'not-sent', `${JSON.stringify(method)} is not a method that can be passed on`);
    }
    const [{ origin, path }, servername] = [this.backend.placeFor(request), this.target.tls?.servername];
    // undici must not repeat a request by itself, since only the proxy knows whether that is safe.
    const options = { origin, method, path, headers, body: request.body, idempotent: false, servername };
    if (this.standIn) return this.standIn.call(options, exchange).then((response) => pour(response, sink));
    return dispatch(this.#pool, options, exchange, sink, this.#isForwarded);
  }

  readonly #isForwarded = (origin: string | URL = '') => {
    const url = new URL(origin);
    return isForwarded(url, proxyFor(url, this.target.proxy));
  };

  readonly close = (): Promise<void> => this.#pool.destroy();
}

function pour({ status, headers, body }: WholeAnswer, sink: ResponseSink): Promise<void> {
  return new Promise((resolve, reject) => {
    sink.start(status, headers, { resume: () => undefined, fail: reject });
    if (body.length > 0) sink.write(body);
    resolve();
  });
}

function dispatch(
  pool: Dispatcher,
  options: Dispatcher.DispatchOptions,
  exchange: Exchange,
  sink: ResponseSink,
  isForwardedTo: (origin?: string | URL) => boolean,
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
        if (status === 407 && isForwardedTo(options.origin)) {
          fail(proxyLoginFault());
          return false;
        }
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
