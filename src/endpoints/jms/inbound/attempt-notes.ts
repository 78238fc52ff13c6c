// Notes on the broker that say which process has begun on which message. A note that stays shows that its process died.
import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { attemptQueueOf, type Destination } from '../../../config/messaging/destinations.js';
import { deferred } from '../../../proxy/deferred.js';
import { backoffDelay, waitAtMost } from '../../../proxy/durations.js';
import { Fault, reasonOf } from '../../../proxy/fault.js';
import type { Broker } from '../broker.js';
import { EMPTY_MESSAGE, type Connection, type ReceivedMessage } from '../connection.js';
import type { ConsumerPlan } from './session.js';
import { isAboutAnotherConsumer } from './standby.js';

const THIS_PROCESS = randomUUID();
const NOTE_LIFETIME = 24 * 3_600_000;
const END_MARK_LIFETIME = 60_000;
const MOST_NOTES = 20_000;
const VISIT_TIMEOUT = 2000;
const MOST_TRIES = 5;
const BETWEEN_TRIES = { delay: 50, maxDelay: 1000 };
/** A broker that has refused the notes is not asked again for this long. */
const REFUSAL_LASTS = 60_000;

/** For each message's key, the other processes that have a note for it. */
type Findings = ReadonlyMap<string, ReadonlySet<string>>;

const NO_FINDINGS: Findings = new Map();

/** What one visit to the queue does. Its findings are undefined where the broker refuses the notes. */
interface Visit {
  readonly toWrite: Set<string>;
  readonly findings: ReturnType<typeof deferred<Findings | undefined>>;
}

/**
 * The notes are messages on a queue of their own, so every instance sees them. A visit subscribes, writes, reads up to
 * a mark of its own, acknowledges the notes to erase, and gives the rest back. Requests that come during one visit
 * share the next.
 */
export class AttemptNotes {
  readonly #toErase = new Set<string>();
  #nextVisit: Visit | undefined;
  #lastVisit: Promise<unknown> = Promise.resolve();
  #refusedUntil = 0;

  constructor(
    private readonly broker: Broker,
    private readonly currentPlan: () => ConsumerPlan,
  ) {}

  /** How many other processes began on a message and did not finish. Undefined where no notes can be kept. */
  async count(key: string): Promise<number | undefined> {
    const findings = await this.#plannedVisit().findings.promise;
    return findings && (findings.get(key)?.size ?? 0);
  }

  /** Notes that this process begins on a message, and resolves as `count` does. */
  write(key: string): Promise<number | undefined> {
    this.#plannedVisit().toWrite.add(key);
    return this.count(key);
  }

  /** Removes every process's notes for a message. */
  erase(key: string): void {
    this.#toErase.add(key);
    this.#plannedVisit();
  }

  /** Erases what a lost connection left, and resolves when no visit is due. Never rejects. */
  async flush(): Promise<void> {
    if (this.#toErase.size > 0) this.#plannedVisit();
    await this.#lastVisit;
  }

  #plannedVisit(): Visit {
    if (this.#nextVisit) return this.#nextVisit;
    const visit: Visit = { toWrite: new Set(), findings: deferred() };
    this.#lastVisit = this.#lastVisit.then(async () => {
      this.#nextVisit = undefined;
      visit.findings.resolve(await this.#visitWithRetries(visit.toWrite));
    });
    return (this.#nextVisit = visit);
  }

  /** If the broker stays busy or away, the result is that there are no notes, so no message is parked for that. */
  async #visitWithRetries(toWrite: ReadonlySet<string>): Promise<Findings | undefined> {
    for (let tries = 1; tries <= MOST_TRIES; tries++) {
      const { connection } = this.broker;
      if (!connection?.isOpen) return NO_FINDINGS;
      if (!connection.traits || performance.now() < this.#refusedUntil) {
        this.#toErase.clear();
        return undefined;
      }
      try {
        return await this.#visit(connection, toWrite);
      } catch (error) {
        const { kind } = Fault.from(error);
        if ((kind === 'refused' || kind === 'unroutable') && !isAboutAnotherConsumer(error)) this.#onRefused(error);
        else if (connection.isOpen) await pause(backoffDelay(BETWEEN_TRIES, tries));
      }
    }
    return performance.now() < this.#refusedUntil ? undefined : NO_FINDINGS;
  }

  #onRefused(error: unknown): void {
    const { log, source } = this.currentPlan();
    this.#refusedUntil = performance.now() + REFUSAL_LASTS;
    log.warn(
      `cannot use the queue ${attemptQueueOf(source)}, so only the broker's count of deliveries shows whether a ` +
        `message crashes the bridge; let the login create, write and read that queue: ${reasonOf(error)}`,
    );
  }

  async #visit(connection: Connection, toWrite: ReadonlySet<string>): Promise<Findings> {
    // A quorum queue would drop the notes after they had been given back 20 times.
    const declare = { type: 'classic' };
    const queue: Destination = { type: 'queue', name: attemptQueueOf(this.currentPlan().source), declare };
    const send = (key: string, timeToLive: number) => {
      const properties = { replywayAttemptOf: key, replywayProcess: THIS_PROCESS };
      return connection.send(queue, { ...EMPTY_MESSAGE, properties, timeToLive }).confirmed;
    };
    const endMark = randomUUID();
    const toErase = new Set(this.#toErase).add(endMark);
    const notes: ReceivedMessage[] = [];
    const allRead = deferred<void>();
    const onMessage = (note: ReceivedMessage) => {
      notes.push(note);
      if (note.properties.replywayAttemptOf === endMark) allRead.resolve();
    };
    const options = { source: queue, prefetch: MOST_NOTES, exclusive: true, isLocal: true };
    const subscription = await connection.consume(options, { onMessage, onEnded: () => undefined });
    try {
      const written = Array.from(toWrite, (key) => send(key, NOTE_LIFETIME));
      const done = Promise.all([...written, send(endMark, END_MARK_LIFETIME), allRead.promise]);
      if ((await waitAtMost(VISIT_TIMEOUT, done)) === 'late') throw new Fault('timeout', 'unknown', 'no notes came');
      const findings = eraseAndCollect(notes, toErase);
      for (const key of toErase) this.#toErase.delete(key);
      return findings;
    } finally {
      await subscription.close();
    }
  }
}

/** Acknowledges the notes to erase, and gathers those of other processes. */
function eraseAndCollect(notes: readonly ReceivedMessage[], toErase: ReadonlySet<string>): Findings {
  const findings = new Map<string, Set<string>>();
  for (const note of notes) {
    const key = String(note.properties.replywayAttemptOf);
    const writer = String(note.properties.replywayProcess);
    if (toErase.has(key)) note.ack();
    else if (writer !== THIS_PROCESS) findings.set(key, (findings.get(key) ?? new Set<string>()).add(writer));
  }
  return findings;
}
