// Keeps track of the calls in progress.
import type { Exchange } from './exchange.js';
import { Roster, type Entry } from './roster.js';

/** The exchanges that something has begun and not finished, for whoever must wait for them or end them. */
export class InProgress extends Roster<Exchange> {
  readonly #waiting: (() => void)[] = [];

  override remove(entry: Entry<Exchange>): void {
    super.remove(entry);
    if (this.size > 0 || this.#waiting.length === 0) return;
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  idle(): Promise<void> {
    return this.size === 0 ? Promise.resolve() : new Promise((resolve) => this.#waiting.push(resolve));
  }

  abortAll(): void {
    for (const exchange of this.items()) exchange.abort('shutdown');
  }
}
