// Counts the records that a subscriber holds against its prefetch.

/** Partitions that wait for room get it in turn, so that a long backlog on one starves no other. */
export class Credit {
  #held = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(private limit: number) {}

  /** Takes room for one record. Gives a promise if that has to wait. */
  take(): Promise<void> | undefined {
    if (this.#held >= this.limit) return new Promise((resolve) => this.#waiting.push(resolve));
    this.#held++;
    return undefined;
  }

  giveBack(): void {
    this.#held--;
    this.#serveWaiting();
  }

  setLimit(limit: number): void {
    this.limit = limit;
    this.#serveWaiting();
  }

  #serveWaiting(): void {
    while (this.#held < this.limit && this.#waiting.length > 0) {
      this.#held++;
      this.#waiting.shift()?.();
    }
  }
}
