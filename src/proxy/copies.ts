// Sends the copies that a `tap` step makes. They outlive their calls, so their number, memory and time are bounded here.
import { CallSecrets } from './call-secrets.js';
import type { BridgeEvents } from './events.js';
import { Exchange } from './exchange.js';
import { Fault } from './fault.js';
import type { Handler } from './handler.js';
import type { InProgress } from './in-progress.js';
import { Lease, type Budget } from './memory/budget.js';
import type { Message } from './message.js';

/** For each tap. A copy to an HTTP target takes a connection. */
const MOST_IN_PROGRESS = 1000;
/** The part of a memory budget that copies may hold. The rest stays for calls, however long a tap's target hangs. */
const SHARE_OF_BUDGET = 1 / 4;

/** The bytes that copies hold of each budget, a proxy's or a bridge's. */
const heldByCopies = new WeakMap<Budget, number>();

export interface Copy {
  /** The call that it is a copy of. */
  readonly call: Exchange;
  /** Where its tap is written. */
  readonly step: string | undefined;
  readonly bytes: number;
  /** In place of the proxy's. */
  readonly timeout: number | undefined;
  /** Makes the request. It is called at once, unless the copy is dropped. */
  requestIn(exchange: Exchange): Promise<Message>;
}

export interface CopiesParts {
  readonly proxy: string;
  readonly handler: Handler;
  readonly timeout: number;
  readonly budget: Budget;
  readonly events: BridgeEvents;
  /** All of the proxy's copies. It waits for them before it lets go of their targets. */
  readonly inProgress: InProgress;
}

/** The copies of one tap. */
export class Copies {
  #count = 0;
  /** The proxy's, and its bridge's. */
  readonly #budgets: readonly Budget[];

  constructor(private readonly parts: CopiesParts) {
    const { budget } = parts;
    this.#budgets = budget.bridge ? [budget, budget.bridge] : [budget];
  }

  /** Returns at once, and never throws. A `tapped` event tells what became of the copy. */
  send(copy: Copy): void {
    const { call, step, bytes, timeout = this.parts.timeout } = copy;
    const shortage = this.#shortageFor(bytes);
    if (shortage) {
      call.recording?.addLine('fault', `the copy is dropped: ${shortage}`);
      return this.#report(call, 'dropped', new Fault('overloaded', 'not-sent', shortage).with({ step }));
    }
    const exchange = new Exchange(call.id, timeout, { memory: new Lease(this.parts.budget) });
    // The call's own secrets would keep its whole request in memory.
    exchange.secrets = CallSecrets.ofAll([call.secrets]);
    exchange.recording = call.recording?.open('list', 'copy');
    exchange.spans = call.spans;
    void this.#deliver(copy.requestIn(exchange), exchange, bytes, step);
  }

  /** Why there is no room for another copy, if there is none. */
  #shortageFor(bytes: number): string | undefined {
    if (this.#count >= MOST_IN_PROGRESS) return `${MOST_IN_PROGRESS} copies are still waiting for the tap's target`;
    const isOverShare = (budget: Budget) => (heldByCopies.get(budget) ?? 0) + bytes > budget.limit * SHARE_OF_BUDGET;
    if (this.#budgets.some(isOverShare)) return 'copies may hold only a quarter of limits.maxBuffered';
    return this.parts.budget.lackingRoomFor(bytes) && 'the memory budget has no room for a copy';
  }

  async #deliver(request: Promise<Message>, exchange: Exchange, bytes: number, step: Copy['step']): Promise<void> {
    const { handler, inProgress } = this.parts;
    const entry = inProgress.add(exchange);
    this.#count++;
    this.#hold(bytes);
    exchange.memory?.add(bytes);
    try {
      await handler(await request, exchange);
      exchange.recording?.close();
      this.#report(exchange, 'sent');
    } catch (error) {
      exchange.recording?.close(Fault.from(error));
      this.#report(exchange, 'failed', Fault.from(error).with({ step }));
    } finally {
      exchange.finish();
      exchange.memory?.release();
      this.#hold(-bytes);
      this.#count--;
      inProgress.remove(entry);
    }
  }

  #hold(bytes: number): void {
    for (const budget of this.#budgets) heldByCopies.set(budget, (heldByCopies.get(budget) ?? 0) + bytes);
  }

  #report({ id: requestId, secrets }: Exchange, outcome: 'sent' | 'failed' | 'dropped', fault?: Fault): void {
    const { proxy, events } = this.parts;
    events.emit('tapped', { proxy, requestId, outcome, fault: fault && secrets.conceal(fault) });
  }
}
