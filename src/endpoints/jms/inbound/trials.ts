// Tells a message that crashes the bridge from one that has only been delivered often.
import { createHash } from 'node:crypto';
import { Fault } from '../../../proxy/fault.js';
import type { Broker } from '../broker.js';
import type { NotesOfAttempts, ReceivedMessage } from '../connection.js';
import { AttemptNotes } from './attempt-notes.js';
import type { ConsumerPlan, Session } from './session.js';

/** Where a broker counts, a message is on trial from this delivery on. */
const SUSPECT_FROM = 3;
const MOST_REMEMBERED = 10_000;

/** What `settle` is told of a message that has been delivered before. */
export interface Trial {
  /** Present if the message must be parked untried. */
  readonly refusal?: Fault;
  /** Says that the message now only waits, so that a crash from here on is not its doing. */
  readonly pass?: () => void;
}

type Work = (trial?: Trial) => Promise<void>;

/**
 * A broker's count of deliveries proves nothing, since lost connections and clean restarts raise it too, and some
 * brokers keep none. So before a suspect runs, that is noted on the broker, and the note is erased when this process has
 * lived through the attempt. Only the notes that stay count against a message.
 */
export class Trials {
  readonly #notes: AttemptNotes;
  /** The keys of messages that this process has lived through. */
  readonly #harmless = new Set<string>();
  /** One function for each trial in progress, which passes it. */
  readonly #open = new Set<() => void>();

  constructor(
    broker: Broker,
    private readonly currentPlan: () => ConsumerPlan,
  ) {
    this.#notes = new AttemptNotes(broker, currentPlan);
  }

  /** Runs `work` for a message that has been delivered before. */
  async run(received: ReceivedMessage, session: Session, work: Work): Promise<void> {
    const { deliveryCount, attemptNotes = this.#notes } = received;
    const { deliveries } = this.currentPlan().retry;
    // With one delivery allowed, no message gets a second try, however the first ended.
    if (deliveries === 1 && deliveryCount !== undefined) return work({ refusal: this.#refusalByCount(received) });
    const firstNoted = deliveryCount === undefined ? 2 : Math.min(SUSPECT_FROM, deliveries);
    if ((deliveryCount ?? firstNoted) < firstNoted) return work();
    const key = keyOf(received, this.currentPlan());
    if (this.#harmless.has(key)) return work();

    // The deliveries before the first note are taken for crashes too.
    const crashesToPark = Math.max(1, deliveries - (firstNoted - 1));
    const count = deliveryCount ?? firstNoted + ((await attemptNotes.count(key)) ?? 0);
    const runsAlone = count >= SUSPECT_FROM || crashesToPark === 1;
    const endTurn = runsAlone ? await session.suspects.takeTurn(count) : undefined;
    try {
      if (session.isGivenUp) return;
      const notes = await attemptNotes.write(key);
      const crashes = (notes ?? 0) >= crashesToPark ? poison((notes ?? 0) + firstNoted - 1) : undefined;
      const refusal = notes === undefined ? this.#refusalByCount(received) : crashes;
      if (!refusal) return await this.#try(key, attemptNotes, session, work, endTurn);
      await work({ refusal });
      // A message that was not parked comes again, and its notes must still be there.
      if (!session.isGivenUp) attemptNotes.erase(key);
    } finally {
      endTurn?.();
    }
  }

  /** Passes the trials in progress, for a consumer that stops without waiting for them. */
  passAll(): void {
    for (const pass of this.#open) pass();
  }

  /** Resolves once the notes of passed trials are erased, as far as the broker can be reached. */
  flush(): Promise<void> {
    return this.#notes.flush();
  }

  async #try(
    key: string,
    attemptNotes: NotesOfAttempts,
    session: Session,
    work: Work,
    endTurn: (() => void) | undefined,
  ): Promise<void> {
    if (session.isGivenUp) return attemptNotes.erase(key);
    const pass = () => {
      if (!this.#open.delete(pass)) return;
      if (this.#harmless.size >= MOST_REMEMBERED) this.#harmless.clear();
      this.#harmless.add(key);
      attemptNotes.erase(key);
      endTurn?.();
    };
    this.#open.add(pass);
    await work({ pass }).finally(pass);
  }

  #refusalByCount({ deliveryCount = 1 }: ReceivedMessage): Fault | undefined {
    const { source, retry } = this.currentPlan();
    // A full batch gives back what was sent ahead, untried, and a quorum queue counts that.
    const spare = 'queue' in source && source.batches ? 1 : 0;
    return deliveryCount > retry.deliveries + spare ? poison(deliveryCount - 1) : undefined;
  }
}

function poison(unfinished: number): Fault {
  const detail = `it was delivered ${unfinished} times and never finished, and may be what stops the bridge`;
  return new Fault('poison', 'unknown', detail);
}

/**
 * A digest of what a message holds. Its id would not do: it may have none, and a copy that is put back gets a new one.
 */
function keyOf({ body, properties, type, group }: ReceivedMessage, { proxy }: ConsumerPlan): string {
  // Brokers change these from one delivery to the next.
  const names = Object.keys(properties).filter((name) => !/^(JMS|x-)/.test(name));
  const stable = names.sort().map((name) => [name, String(properties[name])]);
  return createHash('sha256')
    .update(JSON.stringify([proxy, type, group, stable]))
    .update(body)
    .digest('hex');
}
