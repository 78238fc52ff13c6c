// Keeps track of what becomes of dead letters after they are replayed.
import { randomUUID } from 'node:crypto';
import { Tally } from '../dead-letters/tally.js';
import type { BridgeEventMap, BridgeEvents } from '../proxy/events.js';

type Tried = BridgeEventMap['letterTried'][0];

/** What became of the letters of one replay, as far as this instance has seen. */
export interface ReplayOutcome {
  readonly id: string;
  readonly succeeded: number;
  readonly failed: number;
  /** Those of the failed that are dead letters again. */
  readonly parked: number;
  /** Not yet taken, still being tried, or taken by another instance. */
  readonly waiting: number;
  /** How many failed, for each reason. */
  readonly reasons: Record<string, number>;
  /** Why the last attempt at one that is still waiting failed. */
  readonly lastError: string | undefined;
  /** False once these counts will change no more. */
  readonly isFollowed: boolean;
}

interface FollowedLetter {
  state: Tried['state'];
  reason?: string;
  isConfirmed?: boolean;
}

const WATCHED_FOR = 600_000;
const KEPT = 5;

/** Follows each replayed letter by its own mark. The broker's taking one back does not mean that it went through. */
class ReplayWatch {
  readonly id = randomUUID();
  readonly #letters = new Map<string, FollowedLetter>();
  #timer: NodeJS.Timeout | undefined;
  #isFollowed = true;

  constructor(private readonly events: BridgeEvents) {
    events.on('letterTried', this.#onTried);
  }

  readonly onSending = (mark: string): void => void this.#letters.set(mark, { state: 'waiting' });

  readonly onSent = (mark: string): void => {
    const letter = this.#letters.get(mark);
    if (letter) letter.isConfirmed = true;
  };

  /** This is all that is seen of a letter that failed on another instance. */
  readonly onCameBack = (mark: string, reason: string): void => this.#set(mark, 'parked', reason);

  /** Call it once every letter has been sent. It stops listening when nothing more can change, or after a while. */
  outcome(): ReplayOutcome {
    const counts = { waiting: 0, succeeded: 0, failed: 0, parked: 0 };
    const reasons = new Tally();
    let lastError: string | undefined;
    for (const { state, reason, isConfirmed } of this.#letters.values()) {
      if (!isConfirmed) continue;
      counts[state]++;
      if (state === 'waiting') lastError = reason ?? lastError;
      else if (reason !== undefined) reasons.add(reason);
    }
    this.#timer ??= setTimeout(() => this.stop(), WATCHED_FOR).unref();
    if (counts.waiting === 0) this.stop();
    const failed = counts.failed + counts.parked;
    return { id: this.id, ...counts, failed, reasons: reasons.counts(), lastError, isFollowed: this.#isFollowed };
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#isFollowed = false;
    this.events.off('letterTried', this.#onTried);
  }

  readonly #onTried = ({ mark, state, fault }: Tried) => this.#set(mark, state, fault?.message);

  #set(mark: string, state: Tried['state'], reason: string | undefined): void {
    const letter = this.#letters.get(mark);
    if (letter && letter.state !== 'parked') Object.assign(letter, { state, reason });
  }
}

/** The last few replays. */
export class Replays {
  readonly #watches: ReplayWatch[] = [];

  constructor(private readonly events: BridgeEvents) {}

  begin(): ReplayWatch {
    const watch = new ReplayWatch(this.events);
    if (this.#watches.push(watch) > KEPT) this.#watches.shift()?.stop();
    return watch;
  }

  find(id: string): ReplayWatch | undefined {
    return this.#watches.find((watch) => watch.id === id);
  }
}
