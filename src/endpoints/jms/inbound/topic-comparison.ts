// Compares two subscriptions to one topic, so that each message is taken once and those that were dropped are counted.
import { createHash } from 'node:crypto';
import type { ReceivedMessage } from '../connection.js';

/** A paced subscription that is further behind than this has its losses counted once it is nearer. */
const MOST_POSITIONS = 20_000;

const idOf = ({ messageId, body }: ReceivedMessage) => messageId ?? createHash('sha256').update(body).digest('base64');

interface Outcomes {
  take(received: ReceivedMessage): void;
  onDropped(count: number): void;
}

/**
 * The fast subscription gets every message. The paced one began later, and may miss some. Messages are taken from the
 * fast one until a message has come on both, and from the paced one after that.
 */
export class TopicComparison {
  #hasSwitched = false;
  readonly #takenFromFast = new Set<string>();
  /** What came on the paced subscription before the switch. */
  readonly #early: ReceivedMessage[] = [];
  /** The number of each recent message among those published. */
  #positions = new Map<string, number>();
  #olderPositions = new Map<string, number>();
  #published = 0;
  #taken = 0;
  #lastFastId: string | undefined;
  #lastPacedId: string | undefined;
  /** How many of the messages up to the paced subscription's latest were not taken. */
  #missing = 0;
  #dropped = 0;

  constructor(private readonly outcomes: Outcomes) {}

  /** How many of the published messages have been neither taken nor counted as dropped. */
  get outstanding(): number {
    return this.#published - this.#taken - this.#dropped;
  }

  /** True while every message that was published has been either taken or counted as dropped. */
  get hasCaughtUp(): boolean {
    const isLevel = this.#hasSwitched && this.#lastFastId === this.#lastPacedId;
    return isLevel && this.outstanding === 0;
  }

  onFast(received: ReceivedMessage): void {
    const id = (this.#lastFastId = idOf(received));
    this.#published++;
    if (this.#hasSwitched) return this.#notePosition(id);
    this.#takenFromFast.add(id);
    this.#take(received);
    if (this.#early.some((early) => idOf(early) === id)) this.#switch();
  }

  onPaced(received: ReceivedMessage): void {
    const id = idOf(received);
    if (!this.#hasSwitched) {
      this.#early.push(received);
      if (this.#takenFromFast.has(id)) this.#switch();
      return;
    }
    this.#lastPacedId = id;
    if (this.#takenFromFast.delete(id)) return received.ack();
    this.#take(received);
    const position = this.#positions.get(id) ?? this.#olderPositions.get(id);
    if (position !== undefined) this.#countMissing(position);
  }

  #switch(): void {
    this.#hasSwitched = true;
    for (const received of this.#early.splice(0)) this.onPaced(received);
  }

  #take(received: ReceivedMessage): void {
    this.#taken++;
    this.outcomes.take(received);
  }

  #notePosition(id: string): void {
    if (id === this.#lastPacedId) return this.#countMissing(this.#published);
    if (this.#positions.size >= MOST_POSITIONS) {
      this.#olderPositions = this.#positions;
      this.#positions = new Map();
    }
    this.#positions.set(id, this.#published);
  }

  /** Two publishers' messages may reach the subscriptions in different orders, so a gap counts once it shows twice. */
  #countMissing(position: number): void {
    const missing = position - this.#taken;
    const dropped = Math.min(missing, this.#missing);
    this.#missing = missing;
    if (dropped <= this.#dropped) return;
    this.outcomes.onDropped(dropped - this.#dropped);
    this.#dropped = dropped;
  }
}
