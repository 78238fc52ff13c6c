import { BusyMap } from './busy-map.js';
import type { Exchange } from './exchange.js';

/** The exchanges that something has begun and not finished, for whoever must wait for them or end them. */
export class InProgress {
  readonly #exchanges = new BusyMap<Exchange, true>();
  #waiting: (() => void)[] = [];

  add(exchange: Exchange): void {
    this.#exchanges.set(exchange, true);
  }

  delete(exchange: Exchange): void {
    this.#exchanges.take(exchange);
    if (this.#exchanges.size > 0 || this.#waiting.length === 0) return;
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  idle(): Promise<void> {
    return this.#exchanges.size === 0 ? Promise.resolve() : new Promise((resolve) => this.#waiting.push(resolve));
  }

  abortAll(): void {
    for (const [exchange] of this.#exchanges.entries()) exchange.abort('shutdown');
  }
}
