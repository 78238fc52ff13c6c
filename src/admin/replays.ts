// Keeps track of what becomes of dead letters after they are replayed.
import { randomUUID } from 'node:crypto';
import type { BridgeEventMap, BridgeEvents } from '../proxy/events.js';

type State = 'waiting' | 'succeeded' | 'failed' | 'parked';

/** What became of the letters of one replay, as far as this instance has seen. */
export interface ReplayOutcome {
  readonly id: string;
  readonly succeeded: number;
  readonly failed: number;
  /** Those of the failed that are dead letters again. */
  readonly parked: number;
  /** Not yet taken, still being tried, or taken by another instance. */
  readonly waiting: number;
  /** Why the last one to fail did. */
  readonly reason: string | undefined;
}

const WATCHED_FOR = 600_000;
const KEPT = 5;

/** Follows replayed letters by their request ids. The broker's taking one back does not mean that it went through. */
class ReplayWatch {
  readonly id = randomUUID();
  readonly #requests = new Map<string | undefined, { letters: number; state: State }>();
  readonly #timer = setTimeout(() => this.stop(), WATCHED_FOR).unref();
  #reason: string | undefined;

  constructor(private readonly events: BridgeEvents) {
    events.on('ended', this.#onEnded).on('retry', this.#onRetry).on('deadLetter', this.#onDeadLetter);
  }

  readonly onSending = (requestId: string | undefined): void => {
    if (!this.#requests.has(requestId)) this.#requests.set(requestId, { letters: 0, state: 'waiting' });
  };

  readonly onSent = (requestId: string | undefined): void => {
    const request = this.#requests.get(requestId);
    if (request) request.letters++;
  };

  /** Call it once every letter has been sent. It stops listening when nothing more can change. */
  outcome(): ReplayOutcome {
    const counts = { waiting: 0, succeeded: 0, failed: 0, parked: 0 };
    for (const { letters, state } of this.#requests.values()) counts[state] += letters;
    if (counts.waiting + counts.failed === 0) this.stop();
    const failed = counts.failed + counts.parked;
    return { id: this.id, ...counts, failed, reason: failed + counts.waiting > 0 ? this.#reason : undefined };
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.events.off('ended', this.#onEnded).off('retry', this.#onRetry).off('deadLetter', this.#onDeadLetter);
  }

  readonly #onEnded = ({ requestId, fault }: BridgeEventMap['ended'][0]) =>
    this.#set(requestId, fault ? 'failed' : 'succeeded', fault);
  readonly #onRetry = ({ requestId, fault }: BridgeEventMap['retry'][0]) => this.#set(requestId, 'waiting', fault);
  readonly #onDeadLetter = ({ requestId, fault }: BridgeEventMap['deadLetter'][0]) =>
    this.#set(requestId, 'parked', fault);

  #set(requestId: string, state: State, fault: Error | undefined): void {
    const request = this.#requests.get(requestId);
    if (!request || request.state === 'parked') return;
    request.state = state;
    this.#reason = fault?.message ?? this.#reason;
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
