import { aMoment, Lease, type Budget } from '../../../proxy/memory.js';

const GROW_AFTER = 10_000;
const RESERVED_FOR = 1000;

/**
 * How many messages a consumer asks for at once. A broker sends that many whatever their size, so the window shrinks to
 * what fits the memory budget, and grows back when there is room. Each change takes a new subscription.
 */
export class Window {
  size: number;
  #changedAt = 0;
  #reserved: Lease | undefined;

  constructor(private readonly concurrency: number) {
    this.size = concurrency;
  }

  /** Whether a message can be taken beside those in progress. If not, the size has changed, and it must be given back. */
  admits(bytes: number, inProgress: number, budget: Budget): boolean {
    this.#reserved?.release();
    const fits = (count: number) => !budget.lackingRoomFor(bytes * count);
    const mayGrow =
      this.size < this.concurrency && performance.now() - this.#changedAt > GROW_AFTER && fits(this.size * 4);
    if (fits(1) && !mayGrow) return true;
    if (!mayGrow) this.size = Math.max(1, inProgress);
    else
      do this.size = Math.min(this.concurrency, this.size * 2);
      while (this.size < this.concurrency && fits(this.size * 4));
    this.#changedAt = performance.now();
    return false;
  }

  /** Waits for room for the message that was given back, and keeps that for it. `isWanted` may end the wait. */
  async awaitRoom(bytes: number, budgetOf: () => Budget, isWanted: () => boolean): Promise<void> {
    while (isWanted() && budgetOf().lackingRoomFor(bytes)) await aMoment();
    const reserved = (this.#reserved = new Lease(budgetOf()));
    reserved.add(bytes);
    // Another instance may get the message.
    setTimeout(() => reserved.release(), RESERVED_FOR).unref();
  }
}
