// Collects the messages of separate calls. Each call waits until its batch has been dealt with, and shares the outcome.
import { Exchange } from '../proxy/exchange.js';
import { Fault, further } from '../proxy/fault.js';
import type { Run } from './run.js';

export interface Entry {
  /** What is taken of the message. */
  readonly piece: string;
  /** How many messages, and how many characters, fill a batch that this one opens. */
  readonly enough: number;
  readonly room: number;
}

interface Member extends Entry {
  readonly run: Run;
  readonly settle: (fault: Fault | undefined) => void;
}

class Batch {
  readonly members = new Set<Member>();
  size = 0;
  /** Set once it has closed. It is the batch's own, so that no one caller can cancel the work of all. */
  exchange: Exchange | undefined;

  constructor(
    readonly opener: Entry,
    readonly timer: NodeJS.Timeout,
  ) {}
}

export class Batches {
  #open: Batch | undefined;

  /** `dealWith` gets a copy of the first member's run, and the pieces in the order in which they came. */
  constructor(
    private readonly wait: number,
    private readonly dealWith: (run: Run, pieces: string[]) => Promise<void>,
  ) {}

  join(run: Run, entry: Entry): Promise<void> {
    const { exchange } = run;
    if (exchange.aborted) throw exchange.abortFault('not-sent', 'place in a batch');
    if (this.#open && this.#open.size + entry.piece.length > this.#open.opener.room) this.#close();
    const batch = (this.#open ??= new Batch(
      entry,
      setTimeout(() => this.#close(), this.wait),
    ));
    return new Promise((resolve, reject) => {
      const member = { ...entry, run, settle: (fault?: Fault) => (fault ? reject(fault) : resolve()) };
      batch.members.add(member);
      batch.size += entry.piece.length;
      exchange.onAbort(() => this.#leave(batch, member));
      if (batch.members.size >= batch.opener.enough) this.#close();
    });
  }

  #leave(batch: Batch, member: Member): void {
    if (!batch.members.delete(member)) return;
    batch.size -= member.piece.length;
    const { exchange } = member.run;
    member.settle(exchange.abortFault(batch.exchange ? 'unknown' : 'not-sent', 'outcome of its batch'));
    if (batch.members.size > 0) return;
    if (batch.exchange) batch.exchange.abort(exchange.aborted ?? 'caller-left');
    else this.#close();
  }

  #close(): void {
    const batch = this.#open as Batch;
    this.#open = undefined;
    clearTimeout(batch.timer);
    const members = [...batch.members];
    const first = members[0]?.run;
    if (!first) return;
    const timeLeft = members.reduce((most, { run }) => Math.max(most, run.timeLeft()), 0);
    const exchange = (batch.exchange = new Exchange(first.exchange.id, timeLeft, { oneWay: true }));
    const settle = (fault?: Fault) => {
      exchange.finish();
      for (const member of batch.members) {
        member.run.exchange.reached = further(member.run.exchange.reached, exchange.reached);
        member.settle(fault);
      }
      batch.members.clear();
    };
    this.dealWith(
      first.copyFor(exchange),
      members.map(({ piece }) => piece),
    ).then(
      () => settle(),
      (error: unknown) => settle(Fault.from(error)),
    );
  }
}
