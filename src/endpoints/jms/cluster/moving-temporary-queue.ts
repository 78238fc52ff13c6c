// A temporary queue on a connection that can move.
import type { Destination, Receiver, TemporaryQueue } from '../connection.js';
import { Follower } from './follower.js';
import type { Seat } from './seat.js';

/** How long the reply to a request with no time to live is waited for. */
const USUAL_WAIT = 10_000;

/**
 * A temporary queue cannot leave its connection, so a move opens a second with the same receiver. New requests name the
 * second. The first stays until the requests that named it have had twice their time, so late replies are still seen.
 */
export class MovingTemporaryQueue extends Follower {
  #current!: TemporaryQueue;
  readonly #open = new Set<TemporaryQueue>();
  #longestWait = 0;

  constructor(
    seat: Seat,
    private readonly receiver: Receiver,
    private readonly burst: number | undefined,
  ) {
    super(seat);
  }

  /** Resolves with the address by which its owner knows it for good. */
  async open(): Promise<Destination> {
    await this.#openOn(this.seat);
    return this.#current.address;
  }

  /** Where it is now, for a message that is about to name it. */
  use(timeToLive = USUAL_WAIT): { readonly seat: Seat; readonly address: Destination } {
    if (timeToLive > this.#longestWait) this.#longestWait = timeToLive;
    return { seat: this.seat, address: this.#current.address };
  }

  async close(): Promise<void> {
    this.stop();
    await Promise.all([...this.#open].map((queue) => queue.close()));
  }

  protected async moveTo(next: Seat): Promise<void> {
    const oldSeat = this.seat;
    const oldQueue = this.#current;
    await this.#openOn(next);
    void this.#retire(oldSeat, oldQueue);
  }

  async #openOn(seat: Seat): Promise<void> {
    const queue = await seat.subscribe(seat.connection.openTemporaryQueue(this.receiver, this.burst));
    this.#open.add(queue);
    this.#current = queue;
    this.seat = seat;
    if (this.isClosed) await queue.close();
  }

  async #retire(seat: Seat, queue: TemporaryQueue): Promise<void> {
    // Its calls have most likely ended, so if its broker stops now, that is no reason to end the calls on the new one.
    seat.dependants.delete(queue);
    await this.pause(2 * this.#longestWait);
    await queue.close();
    this.#open.delete(queue);
  }
}
