// Lets a retry wait for the send that an earlier attempt gave up on, where it would otherwise send a copy.
import { isDeepStrictEqual } from 'node:util';
import type { Exchange } from '../../../proxy/exchange.js';
import { BROKER_CONFIRMATION } from '../../../proxy/fault.js';
import type { Destination, Draft } from '../connection.js';

interface Send {
  readonly to: Destination;
  readonly message: Draft;
  readonly confirmed: Promise<void>;
}

/** Each attempt has less of the time to live left, so that is not compared. */
const contentOf = (to: Destination, message: Draft) => ({ to, ...message, timeToLive: undefined });

/**
 * A send cannot be taken back: a full queue still gets it once it has room. If every attempt sent its own copy, the
 * copies would take that room, and the latest attempt would time out behind them.
 */
export class UnconfirmedSends {
  readonly #byRetriedMessage = new WeakMap<object, Send[]>();

  constructor(private readonly send: (to: Destination, message: Draft) => Promise<void>) {}

  /** Resolves once the broker has confirmed this message, whichever attempt sent it. */
  deliver(to: Destination, message: Draft, exchange: Exchange): Promise<void> {
    const earlier = this.#takeEarlier(to, message, exchange);
    return earlier ? this.#waitOrSendAgain(earlier, message, exchange) : this.#sendAndWait(to, message, exchange);
  }

  #sendAndWait(to: Destination, message: Draft, exchange: Exchange): Promise<void> {
    return this.#waitFor({ to, message, confirmed: this.send(to, message) }, exchange);
  }

  async #waitOrSendAgain(earlier: Send, message: Draft, exchange: Exchange): Promise<void> {
    try {
      await this.#waitFor(earlier, exchange);
    } catch (error) {
      if (exchange.aborted) throw error;
      // This attempt is not over, so it is the earlier send that has failed.
      await this.#sendAndWait(earlier.to, message, exchange);
    }
  }

  async #waitFor(send: Send, exchange: Exchange): Promise<void> {
    try {
      await exchange.race(send.confirmed, 'unknown', BROKER_CONFIRMATION);
    } catch (error) {
      const { retried } = exchange.options;
      if (retried && exchange.aborted) {
        this.#byRetriedMessage.set(retried, [...(this.#byRetriedMessage.get(retried) ?? []), send]);
      }
      throw error;
    }
  }

  /** Steps can make several messages of one, so only an equal message counts, and only once. */
  #takeEarlier(to: Destination, message: Draft, { options: { retried } }: Exchange): Send | undefined {
    const sends = retried && this.#byRetriedMessage.get(retried);
    if (!sends) return undefined;
    const content = contentOf(to, message);
    const index = sends.findIndex((send) => isDeepStrictEqual(contentOf(send.to, send.message), content));
    return index < 0 ? undefined : sends.splice(index, 1)[0];
  }
}
