import { BusyMap } from '../../../../proxy/busy-map.js';
import type { Link } from './link.js';
import { sendConfirmed, type Outgoing } from './outgoing.js';
import { Transactor } from './transactor.js';

/** Each is a socket and two threads at the broker. Further destinations share one more. */
const MOST_LANES = 15;
/** Uncommitted messages take up the queue's memory at the broker, which counts a kilobyte more for each. */
const BATCH_BYTES = 256 * 1024;
const MESSAGE_OVERHEAD = 1024;
/** How long a queue at which a transaction failed gets its messages one by one. */
const WARY_FOR = 600_000;
const MOST_WARY = 1000;

export interface Links {
  open(): Link;
  /** Ends a link without ending the connection. */
  drop(link: Link): void;
}

interface Lane {
  link: Link;
  transactor?: Transactor;
}

/**
 * Sends the messages that can make the broker wait. ActiveMQ stops reading a socket while a send on it waits for the disk or
 * for a full store, so a destination has a link to itself for as long as it has messages unconfirmed. Those that come
 * while the broker is writing go together in one transaction, and so cost one write to its disk.
 */
export class Lanes {
  readonly #idle: Lane[] = [];
  #count = 0;
  #shared: Link | undefined;
  /** The messages that wait their turn, for each destination that is being sent to. */
  readonly #waiting = new BusyMap<string, Outgoing[]>();
  readonly #waryUntil = new Map<string, number>();

  constructor(private readonly links: Links) {}

  send(outgoing: Outgoing): void {
    const key = `${outgoing.destination.type}:${outgoing.destination.name}`;
    const waiting = this.#waiting.get(key);
    if (waiting) return void waiting.push(outgoing);
    const queue = [outgoing];
    this.#waiting.set(key, queue);
    setImmediate(() => void this.#drain(key, queue));
  }

  async #drain(key: string, waiting: Outgoing[]): Promise<void> {
    const lane = this.#takeLane();
    while (waiting.length > 0) {
      const batch = nextBatch(waiting);
      if (lane && batch.length > 1 && batch.every(fitsTransaction) && (await this.#transact(key, lane, batch)))
        continue;
      const link = lane?.link ?? (this.#shared ??= this.links.open());
      const send = (outgoing: Outgoing) =>
        new Promise((resolve) => sendConfirmed(link, outgoing, (refusal) => resolve(outgoing.settle(refusal))));
      await Promise.all(batch.map(send));
    }
    this.#waiting.take(key);
    if (lane) this.#idle.push(lane);
  }

  #takeLane(): Lane | undefined {
    if (this.#idle.length > 0 || this.#count >= MOST_LANES) return this.#idle.pop();
    this.#count++;
    return { link: this.links.open() };
  }

  /** False if the batch must be sent one by one, which tells each message's own fate. */
  async #transact(key: string, lane: Lane, batch: readonly Outgoing[]): Promise<boolean> {
    if (performance.now() < (this.#waryUntil.get(key) ?? 0)) return false;
    if (await (lane.transactor ??= new Transactor(lane.link)).store(batch)) return true;
    if (this.#waryUntil.size >= MOST_WARY) this.#waryUntil.clear();
    this.#waryUntil.set(key, performance.now() + WARY_FOR);
    this.links.drop(lane.link);
    [lane.link, lane.transactor] = [this.links.open(), undefined];
    return false;
  }
}

function nextBatch(waiting: Outgoing[]): Outgoing[] {
  let bytes = 0;
  const excess = waiting.findIndex(({ message }) => (bytes += message.body.length + MESSAGE_OVERHEAD) > BATCH_BYTES);
  return waiting.splice(0, excess < 0 ? waiting.length : Math.max(1, excess));
}

/** The scheduler takes a message only after the commit, and so could fail for one of a batch. */
const fitsTransaction = ({ message }: Outgoing) => message.persistent && !message.delay && !message.instructions;
