// Counts letters by the reason for what happened to them.

const MOST_REASONS = 20;

/** A reason may quote its letter, so only the first few are kept apart. */
export class Tally {
  readonly #counts = new Map<string, number>();

  add(reason: string): void {
    const key = this.#counts.has(reason) || this.#counts.size < MOST_REASONS ? reason : 'other reasons';
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
  }

  counts(): Record<string, number> {
    return Object.fromEntries(this.#counts);
  }
}
