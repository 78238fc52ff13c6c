// Matches a bridge's outgoing calls to a test's stubs.
import { setTimeout as pause } from 'node:timers/promises';
import type { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import type { Answer, Call, Stage, Stub } from '../suite.js';

/** No finite `retry.attempts` is higher, so more tries than this would go on until the deadline. */
export const MOST_TRIES = 100;

/** The stubs of one test, and what they have been sent. */
export class Stubs {
  /** The calls that nothing took. */
  readonly missed: Call[] = [];
  /** Set when a stub with `times` has answered, after which trying again may end otherwise. */
  mayChange = false;
  readonly #received = new Map<Stub, Call[]>();
  readonly #tries = new WeakMap<Exchange, number>();

  constructor(
    private readonly stubs: readonly Stub[],
    private readonly stage: Stage,
  ) {
    for (const stub of stubs) this.#received.set(stub, []);
  }

  receivedBy(stub: Stub): Call[] {
    return this.#received.get(stub) ?? [];
  }

  /** The first stub that takes the call, which then counts as received. */
  take(call: Call): Stub | undefined {
    const stub = this.stubs.find((one) => this.receivedBy(one).length < (one.times ?? Infinity) && one.takes(call));
    if (stub) this.receivedBy(stub).push(call);
    this.mayChange ||= stub?.times !== undefined;
    return stub;
  }

  /** Notes a call that has no stub, and gives a fault that is not tried again. */
  miss(call: Call): Fault {
    this.missed.push(call);
    return new Fault('refused', 'not-sent', 'the test has no stub for this target');
  }

  /** Resolves after the stub's delay. One that the call would not live to see is a timeout, at once. */
  async answer(stub: Stub, call: Call, exchange?: Exchange): Promise<Answer> {
    const answer = await stub.answer(call, this.stage);
    if (!exchange) return answer;
    const tries = (this.#tries.get(exchange) ?? 0) + 1;
    this.#tries.set(exchange, tries);
    if (tries > MOST_TRIES || (answer.delay ?? 0) >= exchange.remaining()) return { fault: 'timeout' };
    if (answer.delay) await pause(answer.delay, undefined, { ref: false });
    return answer;
  }
}
