// Waits until messages have stopped coming.
import { setTimeout as pause } from 'node:timers/promises';

/**
 * Finds the end of a flow of messages that nothing marks: it has ended once several checks in a row find that nothing
 * happened. Checks are counted, not time, so that a stall of this process is not taken for silence.
 */
export class Quiet {
  #quietChecks = 0;
  #wasStirred = false;
  #working = 0;

  constructor(
    private readonly checkEvery: number,
    private readonly checks: number,
  ) {}

  /** Whether work that `stir` was given is still going on. */
  get isWorking(): boolean {
    return this.#working > 0;
  }

  /** Something happened. It goes on happening until `work` has settled. */
  stir(work?: Promise<unknown>): void {
    this.#wasStirred = true;
    if (!work) return;
    this.#working++;
    void work.finally(() => {
      this.#working--;
      this.#wasStirred = true;
    });
  }

  /** Resolves once it is quiet, or sooner if `isOver` says so. */
  async wait(isOver: () => boolean, isBusy = () => false): Promise<void> {
    while (this.#quietChecks < this.checks && !isOver()) {
      await pause(this.checkEvery);
      this.#quietChecks = this.#wasStirred || this.isWorking || isBusy() ? 0 : this.#quietChecks + 1;
      this.#wasStirred = false;
    }
  }
}
