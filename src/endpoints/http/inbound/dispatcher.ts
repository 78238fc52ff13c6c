// The middleware that finds the proxy for each HTTP request.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { requestIdOf } from '../../../proxy/exchange.js';
import { Fault } from '../../../proxy/fault.js';
import type { Headers, Message } from '../../../proxy/message.js';
import type { CorsPolicy } from '../guards/cors.js';
import { proxyReports } from './caller-address.js';
import type { HttpInbound } from './http-inbound.js';
import { respondWithFault } from './respond.js';
import type { TrustedProxies } from './trusted-proxies.js';
import { Routes, type Route } from '../routes.js';

export interface HttpProxy {
  readonly name: string;
  readonly inbound: HttpInbound;
  readonly cors?: CorsPolicy;
}

/** Is told of each request before it is answered. `proxy` is absent for one that reaches none. */
export type RequestWatcher = (request: IncomingMessage, response: ServerResponse, proxy?: string) => void;

/** Sends each request to its proxy. A reload swaps the routes between two requests. */
export class Dispatcher {
  #routes = new Routes<HttpProxy>([]);
  #trustedProxies: TrustedProxies | undefined;
  isStopping = false;

  constructor(private readonly watch?: RequestWatcher) {}

  configure(routes: readonly Route<HttpProxy>[], trustedProxies: TrustedProxies | undefined): void {
    this.#routes = new Routes(routes);
    this.#trustedProxies = trustedProxies;
  }

  /** Express middleware. With no `next`, a path that no proxy serves gets 404. */
  readonly handle = (request: IncomingMessage, response: ServerResponse, next?: () => void): void => {
    const { method = 'GET', url = '/' } = request;
    try {
      if (this.#trustedProxies) proxyReports.set(request, this.#trustedProxies.reportOn(request));
      const asked = method === 'OPTIONS' ? request.headers['access-control-request-method'] : undefined;
      const preflighted = asked === undefined ? undefined : this.#routes.match(asked, url);
      if (preflighted && 'served' in preflighted && preflighted.served.cors) {
        this.watch?.(request, response, preflighted.served.name);
        return preflighted.served.cors.answerPreflight(request, response);
      }
      const match = this.#routes.match(method, url);
      if (match && 'served' in match) {
        if (this.isStopping) throw new Fault('cancelled', 'not-sent', 'the bridge is stopping');
        match.served.cors?.allow(request, response);
        this.watch?.(request, response, match.served.name);
        return void match.served.inbound.handle(request, response, match.http);
      }
      if (next) return next();
      if (!match) throw new Fault('not-found', 'not-sent', 'no proxy serves this path');
      response.setHeader('Allow', match.allowed.join(', '));
      throw new Fault('method-not-allowed', 'not-sent', `this path takes ${match.allowed.join(', ')}`);
    } catch (error) {
      this.watch?.(request, response);
      // The head alone shows whether the caller needs a SOAP fault.
      const headers = request.headers as Headers;
      const contentType = request.headers['content-type'];
      const head: Message = { body: Buffer.alloc(0), kind: 'bytes', contentType, headers };
      respondWithFault(response, Fault.from(error), requestIdOf(headers), head);
    }
  };
}
