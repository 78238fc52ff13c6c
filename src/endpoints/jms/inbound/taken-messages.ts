// The messages that a consumer has taken from its broker and not yet settled.
import { Lease } from '../../../proxy/memory/budget.js';
import { Roster } from '../../../proxy/roster.js';
import type { ReceivedMessage } from '../connection.js';
import { WAITING_OVERHEAD } from './read-ahead.js';
import type { Session } from './session.js';
import { settle } from './settle.js';
import type { Trials } from './trials.js';
import { Turns } from './turns.js';

/** Each message counts in the memory budget, waits for its turn, and is then settled. */
export class TakenMessages {
  /** How many of them wait for their turn. */
  waiting = 0;
  #turns: Turns;
  /** Each with the session that took it, which may have ended since. */
  readonly #unsettled = new Roster<{ readonly work: Promise<void>; readonly session: Session }>();

  constructor(
    concurrency: number,
    private readonly trials: Trials,
  ) {
    this.#turns = new Turns(concurrency);
  }

  get size(): number {
    return this.#unsettled.size;
  }

  /** How many of them wait for an earlier message of their group. */
  get behindGroups(): number {
    return this.#turns.behindGroups;
  }

  /** The session of each message. */
  sessions(): Session[] {
    return this.#unsettled.items().map(({ session }) => session);
  }

  /** `onChange` is called when the message begins to wait, and when it is done. */
  add(received: ReceivedMessage, session: Session, onChange: () => void): void {
    const { group } = received;
    const turns = this.#turns;
    const turn = turns.enter(group, session);
    let hasTurn = turn === undefined;
    const memory = new Lease(session.currentPlan().budget);
    memory.add(received.body.length + (hasTurn ? 0 : WAITING_OVERHEAD));
    const expiresAt = performance.now() + (received.timeToLive ?? Infinity);
    const start = () =>
      session.isGivenUp || received.isRecalled?.()
        ? Promise.resolve()
        : settle(received, expiresAt, memory, session, this.trials);
    const end = () => {
      memory.release();
      received.release?.();
      this.#unsettled.remove(entry);
      if (hasTurn) turns.leave(group);
      onChange();
    };
    const afterWaiting = (mayStart: boolean) => {
      this.waiting--;
      hasTurn = mayStart;
      return mayStart ? start() : undefined;
    };
    if (turn) this.waiting++;
    const settled = turn ? turn.then(afterWaiting) : start();
    const work = settled.then(end, (error: unknown) => {
      session.currentPlan().log.error({ err: error }, 'a message is held after an internal error');
      end();
    });
    const entry = this.#unsettled.add({ work, session });
    if (turn) onChange();
  }

  /** Drops the messages of a session that still wait for their turn. The broker will deliver them again. */
  dropWaiting(session: Session): void {
    this.#turns.dismiss(session);
  }

  /** Puts a later consumer's messages in line behind these, under that consumer's concurrency. */
  shareTurnsWith(successor: TakenMessages): void {
    this.#turns.concurrency = successor.#turns.concurrency;
    successor.#turns = this.#turns;
  }

  /** Resolves once those that it has now are done. */
  whenSettled(): Promise<unknown> {
    return Promise.all(this.#unsettled.items().map(({ work }) => work));
  }
}
