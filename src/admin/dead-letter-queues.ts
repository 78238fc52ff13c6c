// Opens a proxy's dead-letter queue for the admin port, and says whose each letter is.
import { brokerNameIn } from '../config/broker-name.js';
import { brokerSourceOf } from '../config/endpoint-summary.js';
import { deadLetterQueueOf, destinationOf } from '../config/messaging/destinations.js';
import type { Letter } from '../dead-letters/letter.js';
import type { Connection } from '../endpoints/jms/connection.js';
import { sourceLabel } from '../endpoints/jms/parking.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import { Holdings } from '../proxy/usage-pool.js';
import type { ProxyView } from './view.js';

/** A proxy's dead-letter queue, while it is open. */
export interface OpenQueue {
  readonly connection: Connection;
  readonly queue: string;
  readonly isShared: boolean;
  /** The proxy that a letter belongs to. One from another system or a proxy that is gone has none. */
  ownerOf(this: void, letter: Letter): string | undefined;
}

/** Opens dead-letter queues, each for one operation at a time: a reader hides the letters that it holds from another. */
export class DeadLetterQueues {
  readonly #lastTurns = new Map<string, Promise<unknown>>();

  /** On a connection of its own, whose closing gives back whatever was looked at and left. */
  use<Result>(
    { context }: ProxyView,
    signal: AbortSignal,
    work: (open: OpenQueue) => Promise<Result>,
  ): Promise<Result> {
    const { name, definition, brokers, config } = context;
    const from = brokerSourceOf(definition.from);
    if (!from) throw new Fault('not-found', 'not-sent', 'a proxy on HTTP or a schedule has no dead letters');
    const placeOf = (source: typeof from) =>
      JSON.stringify([config.brokers[brokerNameIn(config, source)]?.url, deadLetterQueueOf(source)]);
    const place = placeOf(from);
    const sharers = Object.entries(config.proxies).flatMap(([proxy, other]) => {
      const source = brokerSourceOf(other.from);
      return source && placeOf(source) === place ? [{ proxy, source: sourceLabel(destinationOf(source)) }] : [];
    });
    // A letter goes by its source, so that it outlasts a renaming. Among proxies with one source, its note decides.
    const ownerOf = ({ parked }: Letter) => {
      const candidates = sharers.filter(({ source }) => source === parked?.note.source).map(({ proxy }) => proxy);
      return [parked?.note.proxy, name].find((one) => one && candidates.includes(one)) ?? candidates[0];
    };
    const run = async () => {
      if (signal.aborted) throw new Fault('cancelled', 'not-sent', 'the caller left');
      const held = new Holdings();
      try {
        const broker = brokers.take(config, from, held);
        const connection = await broker.open().catch((error: unknown) => {
          throw new Fault('broker-down', 'not-sent', `broker "${broker.name}" cannot be reached: ${reasonOf(error)}`);
        });
        held.add(() => connection.close());
        return await work({ connection, queue: deadLetterQueueOf(from), isShared: sharers.length > 1, ownerOf });
      } finally {
        await held.release();
      }
    };
    const result = (this.#lastTurns.get(place) ?? Promise.resolve()).then(run);
    this.#lastTurns.set(place, result.then(ignore, ignore));
    return result;
  }
}

const ignore = () => undefined;
