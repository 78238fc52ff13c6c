// Which records of one partition are finished, and so what may be committed.

/** How far reading may run ahead of the oldest unfinished record. A bit for each fits Kafka's 4,096 bytes of note. */
const WINDOW = 16_000;

/**
 * Records finish in any order, and the committed offset is that of the oldest unfinished one. The commit's note has a
 * bit for each later record that is finished, so that the partition's next owner does not run those again.
 */
export class Progress {
  /** In the order of their offsets. */
  readonly #unfinished = new Set<number>();
  #oldest: number | undefined;
  /** The offset after the last that was seen. */
  #next: number;
  /** The note of the commit that it started from. */
  readonly #inherited: { readonly from: number; readonly bits: Buffer };
  /** The record that is too far ahead. */
  #waiting: { readonly offset: number; readonly resolve: () => void } | undefined;

  constructor(offset: number, finished: Buffer) {
    this.#next = offset;
    this.#inherited = { from: offset, bits: finished };
  }

  /** False for a record that an earlier owner finished. A promise for one that is too far ahead. */
  admits(offset: number): boolean | Promise<void> {
    if (this.#wasFinishedBefore(offset)) return false;
    if (this.#isInWindow(offset)) return true;
    return new Promise((resolve) => (this.#waiting = { offset, resolve }));
  }

  stopWaiting(): void {
    this.#waiting?.resolve();
    this.#waiting = undefined;
  }

  begin(offset: number): void {
    this.#unfinished.add(offset);
    this.#oldest ??= offset;
    this.#next = offset + 1;
  }

  finish(offset: number): void {
    this.#unfinished.delete(offset);
    if (offset !== this.#oldest) return;
    [this.#oldest] = this.#unfinished;
    if (this.#waiting && this.#isInWindow(this.#waiting.offset)) this.stopWaiting();
  }

  /** Notes that no record before `offset` is yet to begin. Returns whether that is news. */
  pass(offset: number): boolean {
    if (offset <= this.#next) return false;
    this.#next = offset;
    return true;
  }

  toCommit(): { offset: number; finished: Buffer } {
    const offset = this.#oldest ?? this.#next;
    const known = Math.max(this.#next, this.#inherited.from + 8 * this.#inherited.bits.length);
    const count = Math.min(known - offset, WINDOW);
    const bits = Buffer.alloc(Math.ceil(count / 8));
    let length = 0;
    for (let index = 0; index < count; index++) {
      const later = offset + index;
      if (later < this.#next ? this.#unfinished.has(later) : !this.#wasFinishedBefore(later)) continue;
      bits[index >> 3] = (bits[index >> 3] ?? 0) | (1 << (index & 7));
      length = (index >> 3) + 1;
    }
    return { offset, finished: bits.subarray(0, length) };
  }

  #isInWindow(offset: number): boolean {
    return offset - (this.#oldest ?? offset) < WINDOW;
  }

  #wasFinishedBefore(offset: number): boolean {
    const { from, bits } = this.#inherited;
    const index = offset - from;
    return index < 8 * bits.length && ((bits[index >> 3] ?? 0) & (1 << (index & 7))) !== 0;
  }
}
