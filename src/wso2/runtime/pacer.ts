// The line in which messages wait at a `pace` step.
import type { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';

interface Waiting {
  readonly arrivedAt: number;
  goOn(): void;
}

/** Lets at most `count` messages go on in any `period`. Only a message that goes on uses up a turn. */
export class Pacer {
  /** When each of the next `count` turns can be taken, soonest first. */
  readonly #freeAt: number[];
  readonly #line = new Set<Waiting>();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly period: number,
    private readonly count: number,
  ) {
    this.#freeAt = Array<number>(count).fill(-Infinity);
  }

  /** Resolves at the message's turn. If its exchange is aborted first, it rejects and those behind it move up. */
  awaitTurn(exchange: Exchange): Promise<void> {
    if (exchange.aborted) throw exchange.abortFault('not-sent', 'reply');
    const arrivedAt = performance.now();
    if (this.#turnOfNewcomer(arrivedAt) > exchange.deadline) {
      throw new Fault('overloaded', 'not-sent', 'its turn would come after its deadline');
    }
    return new Promise((goOn, reject) => {
      const waiting = { arrivedAt, goOn };
      this.#line.add(waiting);
      exchange.onAbort(() => {
        if (!this.#line.delete(waiting)) return;
        reject(exchange.abortFault('not-sent', 'reply'));
        if (this.#line.size === 0) clearTimeout(this.#timer);
      });
      if (this.#line.size === 1) this.#letThrough();
    });
  }

  #turnOfNewcomer(now: number): number {
    const ahead = this.#line.size;
    const firstRound = Math.max(now, this.#freeAt[ahead % this.count] as number);
    return firstRound + Math.floor(ahead / this.count) * this.period;
  }

  #letThrough(): void {
    const now = performance.now();
    for (const waiting of this.#line) {
      // The next turn counts from when this one was due, so that late timers do not slow the pace.
      const turn = Math.max(waiting.arrivedAt, this.#freeAt[0] as number);
      if (turn > now) {
        this.#timer = setTimeout(() => this.#letThrough(), turn - now);
        return;
      }
      this.#freeAt.shift();
      this.#freeAt.push(turn + this.period);
      this.#line.delete(waiting);
      waiting.goOn();
    }
  }
}
