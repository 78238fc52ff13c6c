// Calls an HTTP backend over the network, on a pool of connections. A redirect is a response like any other.
import { Agent, type Dispatcher } from 'undici';
import type { Exchange } from '../../../proxy/exchange.js';
import type { Fault } from '../../../proxy/fault.js';
import { isForwarded } from '../egress/connect.js';
import { poolFor } from '../egress/pool.js';
import { proxyFor } from '../egress/proxy-choice.js';
import type { HttpCall } from '../inbound/http-call.js';
import {
  BACKEND_REPLY,
  type BackendClient,
  type ClientSettings,
  type RequestHead,
  type ResponseSink,
  type Upload,
} from './backend-client.js';
import { connectionFault, proxyLoginFault } from './backend.js';
import { Uploader } from './uploader.js';

export class NetworkClient implements BackendClient {
  readonly #pool: Dispatcher;
  #uploader: Uploader | undefined;

  constructor(private readonly settings: ClientSettings) {
    const { origin, tls, proxy } = settings;
    const poolAt = (url: URL) => poolFor(url, tls, proxyFor(url, proxy));
    // An agent drops the pool of an origin that has no connection left.
    this.#pool = origin ? poolAt(origin) : new Agent({ factory: (chosen) => poolAt(new URL(chosen)) });
  }

  send(
    { method, origin, path, headers }: RequestHead,
    body: Buffer,
    exchange: Exchange,
    sink: ResponseSink,
  ): Promise<void> {
    // undici must not repeat a request by itself, since only the proxy knows whether that is safe.
    const options = {
      origin,
      method,
      path,
      headers,
      body,
      idempotent: false,
      servername: this.settings.tls?.servername,
    };
    return new Promise((resolve, reject) => {
      if (exchange.aborted) return reject(exchange.abortFault('not-sent', BACKEND_REPLY));
      let abortRequest: ((reason: Error) => void) | undefined;
      let fault: Fault | undefined;
      let hasStarted = false;
      const fail = (reason: Fault) => {
        reject((fault ??= reason));
        abortRequest?.(reason);
      };
      exchange.onAbort(() =>
        fail(exchange.abortFault(hasStarted ? 'sent' : abortRequest ? 'unknown' : 'not-sent', BACKEND_REPLY)),
      );
      this.#pool.dispatch(options, {
        // Called just before the request is written, so one that has been reported as not sent never is.
        onConnect: (abort) => (fault ? abort(fault) : (abortRequest = abort)),
        onHeaders: (status, parts, resume) => {
          if (status === 407 && this.#isForwarded(new URL(origin))) {
            fail(proxyLoginFault());
            return false;
          }
          hasStarted = status >= 200;
          if (!hasStarted) return true;
          const rawHeaders = parts.map((part) => part.toString('latin1'));
          sink.start(status, rawHeaders, { resume, fail });
          // These have no body, whatever length they give, and undici would report that length as an error.
          if (status === 204 || status === 304) resolve();
          return true;
        },
        onData: (chunk) => sink.write(chunk),
        onComplete: () => {
          abortRequest = undefined;
          resolve();
        },
        onError: (error) => reject((fault ??= connectionFault(error, abortRequest !== undefined, method))),
      });
    });
  }

  uploadOf(call: HttpCall, maxBody: number): Upload {
    return {
      hasBegun: () => call.request.readableDidRead,
      send: (head, sink) =>
        (this.#uploader ??= new Uploader(new URL(head.origin), this.settings)).send(call, head, maxBody, sink),
    };
  }

  close(): Promise<void> {
    this.#uploader?.close();
    return this.#pool.destroy();
  }

  #isForwarded(origin: URL): boolean {
    return isForwarded(origin, proxyFor(origin, this.settings.proxy));
  }
}
