// Writes a line for each HTTP request, where `log.access` asks for that.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import type { Config } from '../config/schema/index.js';
import { callerAddressOf, plainAddress } from '../endpoints/http/inbound/caller-address.js';
import { onUnreadRequest } from '../endpoints/http/inbound/unread-requests.js';
import { requestIdOf, traceIdOf } from '../proxy/exchange.js';
import type { Headers } from '../proxy/message.js';
import { PathConcealer } from './logged-path.js';
import { statusSent } from './response-counts.js';

const MESSAGE = 'access';

/** The access log of one configuration. */
export class AccessLog {
  readonly #paths: PathConcealer;
  /** Has a level of its own, so that `log.level: warn` does not undo `log.access`. */
  readonly #lines: Logger;

  constructor(
    config: Config,
    private readonly log: Logger,
  ) {
    this.#paths = new PathConcealer(config);
    this.#lines = log.child({}, { level: 'info' });
  }

  /** Call it before the request is served. The line is written once the response has ended, or its connection has. */
  follow(request: IncomingMessage & { baseUrl?: string }, response: ServerResponse, proxy?: string): void {
    const startedAt = performance.now();
    const headers = request.headers as Headers;
    // In a user's app, routes start below the path at which the bridge is mounted.
    const { url = '', baseUrl: mount = '' } = request;
    // A socket that has closed no longer has an address.
    const caller = callerAddressOf(request);
    // The id is chosen here, as if the caller had sent it, so that the line and the call have the same one.
    const requestId = (request.headers['x-request-id'] = requestIdOf(headers));
    let isWhole = false;
    response.once('finish', () => (isWhole = !response.req.socket.destroyed));
    response.once('close', () =>
      this.#write({
        method: request.method,
        path: (mount && this.#paths.pathOf(mount, headers)) + this.#paths.pathOf(url, headers),
        status: statusSent(response),
        caller,
        milliseconds: Math.round((performance.now() - startedAt) * 10) / 10,
        proxy,
        requestId,
        traceId: traceIdOf(headers),
        incomplete: isWhole ? undefined : true,
      }),
    );
  }

  /** The line of a request that Node could not read has no method or path, and its caller is the peer. */
  followConnection(socket: Socket): void {
    const caller = socket.remoteAddress && plainAddress(socket.remoteAddress);
    onUnreadRequest(socket, (request) => this.#write({ ...request, caller }));
  }

  #write(fields: object): void {
    if (this.log.level !== 'silent') this.#lines.info(fields, MESSAGE);
  }
}
