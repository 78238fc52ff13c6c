import type { Limits } from '../../config/schema/proxies.js';
import { Fault } from '../../proxy/fault.js';

/** What one proxy holds for its HTTP callers, from a request's first byte until its response has left. */
export class Capacity {
  #requests = 0;
  #bytes = 0;

  constructor(private readonly limits: Limits) {}

  /** Counts a request in, or throws. */
  enter(): void {
    if (this.#requests >= this.limits.maxInFlight) {
      throw new Fault('overloaded', 'not-sent', `${this.limits.maxInFlight} requests are already in progress`);
    }
    this.assertRoom(0);
    this.#requests++;
  }

  assertRoom(bytes: number): void {
    if (this.#bytes + bytes > this.limits.maxBuffered) {
      throw new Fault(
        'overloaded',
        'not-sent',
        `requests in progress already hold the ${this.limits.maxBuffered} bytes allowed`,
      );
    }
  }

  hold(bytes: number): void {
    this.#bytes += bytes;
  }

  leave(heldBytes: number): void {
    this.#requests--;
    this.#bytes -= heldBytes;
  }
}
