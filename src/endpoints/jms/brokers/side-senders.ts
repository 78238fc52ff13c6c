// Further connections for the messages that can make ActiveMQ wait, where a protocol has only one socket.
import { setMaxListeners } from 'node:events';
import { connectWithin } from '../connect-within.js';
import type { BrokerMessage, ConnectOptions, Connection, Destination, Sending } from '../connection.js';
import { canBlockItsSocket, scheduleOf } from './activemq.js';

/** The most further connections. Each costs the broker a socket and two threads. */
const MOST_SIDES = 32;
/** How long a broker that refused a connection is not asked for another for the same destination. */
const ASK_AGAIN_AFTER = 1000;
/** A connection that was used this lately passes to another destination as it is, since logging in is slow. */
const REUSE_WITHIN = 10_000;

export interface SideSendersParts {
  readonly options: ConnectOptions;
  /** Opens a connection that sends everything itself. */
  readonly connect: (options: ConnectOptions) => Promise<Connection>;
  readonly sendOnMain: (destination: Destination, message: BrokerMessage) => Promise<void>;
  readonly onLost: (reason: Error) => void;
}

interface Side {
  /** Resolves with nothing if the broker refuses it. Its messages then go on the main connection. */
  readonly opening: Promise<Connection | undefined>;
  refusedAt?: number;
  unconfirmed: number;
  usedAt: number;
}

/**
 * ActiveMQ stops reading a socket while a send on it waits for a full store, which would hold up every other message and
 * every acknowledgement. It also makes one producer of a STOMP connection, and `auditNetworkProducers` drops the messages
 * of one producer that arrive out of order. So each destination has a connection of its own for such messages.
 */
export class SideSenders {
  readonly #sides = new Map<string, Side>();
  readonly #closing = new AbortController();

  constructor(private readonly parts: SideSendersParts) {
    setMaxListeners(MOST_SIDES, this.#closing.signal);
  }

  /**
   * Whether a message goes on a further connection. A request cannot: only the main one knows its reply queue and ids.
   */
  takes(destination: Destination, message: BrokerMessage): boolean {
    if (message.replyTo !== undefined || destination.type === 'temporary-queue') return false;
    return canBlockItsSocket(destination, message) && !this.#closing.signal.aborted;
  }

  /** It gives no message id, since that would lack the main connection's prefix. */
  send(destination: Destination, message: BrokerMessage): Sending {
    return { messageId: undefined, confirmed: this.#send(destination, message) };
  }

  async #send(destination: Destination, message: BrokerMessage): Promise<void> {
    const isLater = scheduleOf(message) !== undefined;
    const side = this.#sideFor(`${destination.type}:${message.priority ?? ''}:${isLater}:${destination.name}`);
    if (!side) return this.parts.sendOnMain(destination, message);
    side.unconfirmed++;
    try {
      const connection = await side.opening;
      await (connection?.send(destination, message).confirmed ?? this.parts.sendOnMain(destination, message));
    } finally {
      side.unconfirmed--;
      side.usedAt = performance.now();
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([...this.#sides].map(([key, side]) => this.#close(key, side)));
  }

  /** Undefined while every connection that may be opened is busy. */
  #sideFor(key: string): Side | undefined {
    const own = this.#sides.get(key);
    const mayAskAgain = own?.unconfirmed === 0 && performance.now() - (own.refusedAt ?? Infinity) > ASK_AGAIN_AFTER;
    if (own && !mayAskAgain) return own;
    const side = own || this.#sides.size < MOST_SIDES ? this.#open() : this.#takeLeastUsed();
    if (side) this.#sides.set(key, side);
    return side;
  }

  #takeLeastUsed(): Side | undefined {
    const idle = [...this.#sides].filter(([, side]) => side.unconfirmed === 0);
    const [oldest] = idle.sort(([, one], [, other]) => one.usedAt - other.usedAt);
    if (!oldest) return undefined;
    const [key, side] = oldest;
    this.#sides.delete(key);
    if (performance.now() - side.usedAt < REUSE_WITHIN) return side;
    void this.#close(key, side);
    return this.#open();
  }

  #open(): Side {
    const side: Side = { opening: this.#connect(), unconfirmed: 0, usedAt: 0 };
    void side.opening.then(async (connection) => {
      if (!connection) return void (side.refusedAt = performance.now());
      const reason = await connection.lost;
      if ([...this.#sides.values()].includes(side)) this.parts.onLost(reason);
    });
    return side;
  }

  #connect(): Promise<Connection | undefined> {
    const { options, connect } = this.parts;
    // A client id may be in use on only one connection.
    const connectAsSide = (signal: AbortSignal) => connect({ ...options, clientId: undefined, signal });
    return connectWithin(options.connectTimeout, this.#closing.signal, connectAsSide).catch(() => undefined);
  }

  async #close(key: string, side: Side): Promise<void> {
    this.#sides.delete(key);
    await (await side.opening)?.close();
  }
}
