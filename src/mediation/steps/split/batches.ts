// Collects the messages of separate calls. Each call waits until its batch has been dealt with, and shares the outcome.
import { CallSecrets } from '../../../proxy/call-secrets.js';
import { Exchange } from '../../../proxy/exchange.js';
import { Fault } from '../../../proxy/fault.js';
import { Lease } from '../../../proxy/memory/budget.js';
import { followBatch } from '../../../proxy/recording/batches.js';
import { isRefusal } from '../../runtime/calls.js';
import { Run } from '../../runtime/run.js';

export interface Entry {
  /** Only calls with the same key share a batch. */
  readonly key: string;
  /** What is taken of the message. */
  readonly piece: string;
  /** How many messages, and how many characters, fill a batch that this one opens. */
  readonly enough: number;
  readonly room: number;
}

export interface Member extends Entry {
  readonly run: Run;
  readonly settle: (fault: Fault | undefined) => void;
}

export interface BatchRules {
  /** Milliseconds after its first message at which a batch goes on. */
  readonly wait: number;
  /** A batch that is refused is tried again in halves, so that a bad message fails alone. */
  readonly isolatesRefusals: boolean;
  /** Gets a copy of the first member's run, and the members in the order in which they came. */
  dealWith(run: Run, members: readonly Member[]): Promise<void>;
  /** What each member of a batch that failed is told. */
  faultForMembers(fault: Fault, run: Run, count: number): Fault;
}

class Batch {
  /** Those that still wait for an outcome. */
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
  readonly #open = new Map<string, Batch>();

  constructor(private readonly rules: BatchRules) {}

  join(run: Run, entry: Entry): Promise<void> {
    const { exchange } = run;
    if (exchange.aborted) throw exchange.abortFault('not-sent', 'place in a batch');
    const batch = this.#batchWithRoomFor(entry);
    return new Promise((resolve, reject) => {
      const member = { ...entry, run, settle: (fault?: Fault) => (fault ? reject(fault) : resolve()) };
      batch.members.add(member);
      batch.size += entry.piece.length;
      exchange.onAbort(() => this.#leave(batch, member));
      if (batch.members.size >= batch.opener.enough) this.#close(batch);
    });
  }

  #batchWithRoomFor(entry: Entry): Batch {
    const open = this.#open.get(entry.key);
    if (open && open.size + entry.piece.length <= open.opener.room) return open;
    if (open) this.#close(open);
    const timer = setTimeout(() => this.#close(batch), this.rules.wait);
    const batch = new Batch(entry, timer);
    this.#open.set(entry.key, batch);
    return batch;
  }

  #leave(batch: Batch, member: Member): void {
    if (!batch.members.delete(member)) return;
    batch.size -= member.piece.length;
    const { exchange } = member.run;
    member.settle(exchange.abortFault(batch.exchange ? 'unknown' : 'not-sent', 'outcome of its batch'));
    if (batch.members.size > 0) return;
    if (batch.exchange) batch.exchange.abort(exchange.aborted ?? 'caller-left');
    else this.#close(batch);
  }

  #close(batch: Batch): void {
    this.#open.delete(batch.opener.key);
    clearTimeout(batch.timer);
    void this.#send(batch, [...batch.members]);
  }

  /** Deals with those of `part` that still wait, and settles each of them. It never rejects. */
  async #send(batch: Batch, part: readonly Member[]): Promise<void> {
    const members = part.filter((member) => batch.members.has(member));
    const first = members[0]?.run;
    if (!first) return;
    const timeLeft = members.reduce((most, { run }) => Math.max(most, run.timeLeft()), 0);
    // The first member may leave before the batch ends, so the batch has a lease of its own.
    const memory = first.exchange.memory && new Lease(first.exchange.memory.budget);
    const exchange = (batch.exchange = new Exchange(first.exchange.id, timeLeft, { oneWay: true, memory }));
    exchange.secrets = CallSecrets.ofAll(members.map(({ run }) => run.exchange.secrets));
    followBatch(
      exchange,
      members.map(({ run }) => run.exchange),
    );
    const run = new Run(first.request, exchange, undefined, first.state);
    run.guardsErrors = first.guardsErrors;
    const actions = (run.actions = { hasActed: false });
    const fault = await this.rules.dealWith(run, members).then(
      () => undefined,
      (error: unknown) => Fault.from(error),
    );
    exchange.finish();
    memory?.release();

    if (fault && this.rules.isolatesRefusals && members.length > 1 && !actions.hasActed && blamesContent(fault)) {
      // One half after the other, so that the messages keep their order.
      const half = Math.ceil(members.length / 2);
      await this.#send(batch, members.slice(0, half));
      return this.#send(batch, members.slice(half));
    }
    const outcome = fault && this.rules.faultForMembers(fault, run, members.length);
    for (const member of members.filter((one) => batch.members.delete(one))) {
      member.run.noteReached(run.reached);
      member.settle(outcome);
    }
  }
}

/** These refuse the sender or the method, and so would refuse every part of the batch too. */
const REFUSALS_OF_SENDER = [401, 405, 407];

/** Whether a backend or a step refused a batch for what may lie in only some of its messages. */
function blamesContent(fault: Fault): boolean {
  if (isRefusal(fault)) return !REFUSALS_OF_SENDER.includes(fault.facts.backendStatus ?? 0);
  return ['bad-request', 'too-large', 'forbidden', 'not-found'].includes(fault.kind);
}
