// Sockets to Kafka's nodes, which are opened when they are needed.
import { Connection, ResponseError, type API, type SASLOptions } from '@platformatic/kafka';
import { tlsOptionsFor } from '../../../tls-options.js';
import type { ConnectOptions } from '../../connection.js';

export interface Address {
  readonly host: string;
  readonly port: number;
}

export const labelOf = ({ host, port }: Address): string => `${host}:${port}`;

/** A link could not be opened, so the request that needed it was never written. */
export class Unreachable extends Error {}

interface Link {
  readonly connection: Connection;
  readonly opened: Promise<void>;
  /** The socket's own error, such as a TLS alert. The client tells its requests only that it closed. */
  error?: unknown;
}

/**
 * At most one socket to each node. A node answers a socket's requests one by one, so each kind of work that may wait
 * has a set of its own.
 */
export class Links {
  readonly #byNode = new Map<string, Link>();
  #isClosed = false;

  constructor(
    private readonly options: ConnectOptions,
    /** A request that takes longer ends its socket. */
    private readonly timeout: number,
    private readonly events: { onBroken(): void; onClosed(): void },
  ) {}

  /** Resolves with the response, whatever error codes it holds. Rejects if none came. */
  async ask<Arguments extends unknown[], Response>(
    node: Address,
    api: API<Arguments, Response>,
    ...request: Arguments
  ): Promise<Response> {
    if (this.#isClosed) throw new Unreachable('the connection is closed');
    const label = labelOf(node);
    const link = this.#byNode.get(label) ?? this.#open(node);
    await link.opened;
    try {
      return await api.async(link.connection, ...request);
    } catch (error) {
      if (error instanceof ResponseError) return error.response as Response;
      this.#drop(label, link);
      throw new Error(explain(link.error ?? error), { cause: error });
    }
  }

  /** Ends the sockets to all other nodes, so that no request waits on one that the cluster has given up. */
  keepOnly(labels: ReadonlySet<string>): void {
    for (const [label, link] of this.#byNode) if (!labels.has(label)) this.#drop(label, link);
  }

  /** Ends the socket to this node. The next request opens a new one. */
  drop(node: Address): void {
    const link = this.#byNode.get(labelOf(node));
    if (link) this.#drop(labelOf(node), link);
  }

  dropAll(): void {
    this.keepOnly(new Set());
  }

  close(): void {
    this.#isClosed = true;
    this.dropAll();
    this.events.onClosed();
  }

  #open(node: Address): Link {
    const { connectTimeout, tls, settings } = this.options;
    const connection = new Connection('replyway', {
      connectTimeout: Math.min(connectTimeout, this.timeout),
      requestTimeout: this.timeout,
      tls: tls && tlsOptionsFor(node.host, settings.tls),
      sasl: loginOf(this.options),
    });
    const label = labelOf(node);
    const opened = connection.connect(node.host, node.port).catch((error: unknown) => {
      this.#drop(label, link);
      throw new Unreachable(explain(error));
    });
    const link: Link = { connection, opened };
    const onEnd = (error?: unknown) => {
      link.error ??= error;
      const wasInUse = this.#byNode.get(label) === link;
      this.#drop(label, link);
      if (wasInUse) this.events.onBroken();
    };
    connection.on('error', onEnd).on('close', onEnd);
    this.#byNode.set(label, link);
    return link;
  }

  #drop(label: string, link: Link): void {
    if (this.#byNode.get(label) !== link) return;
    this.#byNode.delete(label);
    // Closing stops the client's timers, but would wait for a frozen node to read what was written.
    void link.connection.close();
    link.connection.socket?.destroy();
  }
}

export function loginOf({ username, password = '', accessToken, settings }: ConnectOptions): SASLOptions | undefined {
  if (accessToken || settings.sasl === 'oauthbearer') {
    return {
      mechanism: 'OAUTHBEARER',
      token: accessToken ?? password,
      // Kafka refuses a token with an answer that has no error code.
      authBytesValidator: (answer, done) => done(answer.length > 0 ? new Error('the token was refused') : null, answer),
    };
  }
  return username === undefined
    ? undefined
    : { mechanism: (settings.sasl ?? 'plain').toUpperCase(), username, password };
}

/** The client wraps an error in several others, and the innermost says the most. */
function explain(error: unknown): string {
  const texts: string[] = [];
  for (let inner = error; inner !== undefined;) {
    if (!(inner instanceof Error)) return [...texts, typeof inner === 'string' ? inner : 'no reason'].join(': ');
    const { serverErrorMessage, errors } = inner as { serverErrorMessage?: string; errors?: unknown[] };
    if (!errors) texts.push((serverErrorMessage ?? inner.message).replace(/\.$/, ''));
    inner = errors?.[0] ?? inner.cause;
  }
  return texts.join(': ');
}
