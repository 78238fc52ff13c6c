// The server behind one port.
import { once } from 'node:events';
import http, { type RequestListener, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import type { ServerTls } from '../../../config/schema/security.js';
import { awaitsContinue } from './http-inbound.js';

export interface ListenerSettings {
  readonly host: string;
  readonly port: number;
  readonly tls?: ServerTls;
  readonly headersTimeout?: number;
}

/** Whoever a listener serves. */
export interface ListenerUser {
  readonly onRequest: RequestListener;
  readonly onConnection?: (socket: Socket) => void;
}

/** Longer than the minute that load balancers keep an idle connection, so that we never close one as they reuse it. */
const KEEP_ALIVE = 75_000;
const BACKLOG = 16_384;

const secureOptions = (tls: ServerTls) => ({ ...tls, requestCert: tls.ca !== undefined, rejectUnauthorized: true });

/** An HTTP or HTTPS server that can stop without cutting off a response. */
export class Listener {
  readonly #server: http.Server | https.Server;
  #keepsConnections = true;

  private constructor(
    public settings: ListenerSettings,
    { onRequest, onConnection }: ListenerUser,
  ) {
    const { tls, headersTimeout = 5000 } = settings;
    const options: http.ServerOptions = {
      headersTimeout,
      // Each proxy's own timeout bounds the reading of a body.
      requestTimeout: 0,
      keepAliveTimeout: KEEP_ALIVE,
      connectionsCheckingInterval: Math.min(1000, headersTimeout),
    };
    const serve: RequestListener = (request, response) => {
      if (!this.#keepsConnections) response.setHeader('Connection', 'close');
      onRequest(request, response);
    };
    this.#server = tls
      ? https.createServer({ ...options, ...secureOptions(tls), handshakeTimeout: headersTimeout }, serve)
      : http.createServer(options, serve);
    // A request that will be refused is refused before its body is sent.
    this.#server.on('checkContinue', (request: http.IncomingMessage, response: ServerResponse) => {
      awaitsContinue.add(request);
      serve(request, response);
    });
    if (onConnection) this.#server.on(tls ? 'secureConnection' : 'connection', onConnection);
  }

  /** `section` is the key in the configuration, for the error. */
  static async open(section: string, settings: ListenerSettings, user: ListenerUser): Promise<Listener> {
    const listener = new Listener(settings, user);
    const { host, port } = settings;
    try {
      await once(listener.#server.listen({ host, port, backlog: BACKLOG }), 'listening');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const why = code === 'EADDRINUSE' ? 'the port is in use' : code;
      throw new Error(`cannot listen on ${host}:${port}: ${why}; change ${section}.host or ${section}.port`, {
        cause: error,
      });
    }
    return listener;
  }

  /** Undefined once it has stopped accepting. */
  get url(): string | undefined {
    if (!this.#server.listening) return undefined;
    const { address, family, port } = this.#server.address() as AddressInfo;
    return `${this.settings.tls ? 'https' : 'http'}://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  }

  /** Whether `update` can apply these settings. The rest are fixed when the port is bound. */
  canBecome(next: ListenerSettings): boolean {
    const fixed = ({ host, port, tls }: ListenerSettings) => JSON.stringify([host, port, !tls, !tls?.ca]);
    return fixed(next) === fixed(this.settings);
  }

  /** New connections get the new certificate. */
  update(next: ListenerSettings): void {
    this.settings = next;
    this.#server.headersTimeout = next.headersTimeout ?? this.#server.headersTimeout;
    if (next.tls) (this.#server as https.Server).setSecureContext(next.tls);
  }

  /** Closes each connection after its next response, so that its caller goes back to the load balancer. */
  stopKeepingConnections(): void {
    this.#keepsConnections = false;
  }

  /** Accepts no more connections, and closes those that are idle. */
  stopAccepting(): void {
    this.stopKeepingConnections();
    if (this.#server.listening) this.#server.close();
  }

  close(): void {
    this.stopAccepting();
    this.#server.closeAllConnections();
  }
}
