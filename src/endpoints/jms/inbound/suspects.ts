import { setTimeout as pause } from 'node:timers/promises';
import { waitAtMost } from '../../../proxy/durations.js';

const SUSPECT_FROM = 3;
/** Time for the rest of a delivery to arrive, and for an acknowledgement to leave. */
const [GATHERING, BETWEEN] = [100, 20];
const LONGEST_TURN = 1000;

/**
 * Runs messages that keep coming back one at a time. One of them may be what kills the process, and all that were
 * delivered with it have the same count. They run first to last on one delivery and last to first on the next, so
 * that after two the killer is alone.
 */
export class Suspects {
  readonly #waiting: { readonly count: number; start(): Promise<unknown> }[] = [];
  #isRunning = false;

  /** `count` is how often the broker has delivered the message. */
  run(count: number | undefined, work: () => Promise<void>): Promise<void> {
    if (count === undefined || count < SUSPECT_FROM) return work();
    return new Promise((resolve, reject) => {
      this.#waiting.push({ count, start: () => work().then(resolve, reject) });
      if (!this.#isRunning) void this.#takeTurns();
    });
  }

  /** Starts those that wait, for a subscription that is ending. */
  releaseAll(): void {
    for (const suspect of this.#waiting.splice(0)) void suspect.start();
  }

  async #takeTurns(): Promise<void> {
    this.#isRunning = true;
    await pause(GATHERING);
    const isBackwards = Math.max(...this.#waiting.map(({ count }) => count)) % 2 === 0;
    for (let next; (next = isBackwards ? this.#waiting.pop() : this.#waiting.shift()); await pause(BETWEEN)) {
      await waitAtMost(LONGEST_TURN, next.start());
    }
    this.#isRunning = false;
  }
}
