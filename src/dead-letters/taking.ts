// Chooses dead letters and takes them off their queue, for a replay or a discard.
import type { Connection, ReceivedMessage } from '../endpoints/jms/connection.js';
import { reasonOf } from '../proxy/fault.js';
import { Letter } from './letter.js';
import { memoryGap, memoryTakenBy, readQueue, toldLength, WIDEST_WINDOW } from './reading.js';
import { Tally } from './tally.js';

/** Which letters are meant. With no ids, it is every one that passes the other tests. */
export interface Selection {
  /** Keys or message ids, each of which chooses one letter. Identical letters share a key, which is then repeated. */
  readonly ids?: readonly string[];
  /** An id may also be a request id, which chooses every letter that has it. */
  readonly byRequestId?: boolean;
  readonly search?: string;
  /** For a queue that proxies share: whether a letter is this proxy's to take. */
  isOwn?(letter: Letter): boolean;
  /** Other proxies' letters may be in the way. */
  readonly isShared?: boolean;
  readonly limit?: number;
  /** Stops the work once the letters on their way are done. */
  readonly signal?: AbortSignal;
}

/** What is done with the letters that are chosen. */
export interface Action {
  /** True for a letter that this action has itself caused, which is left alone. */
  isEcho?(letter: Letter): boolean;
  /** Why this letter cannot be taken. */
  refusalOf?(letter: Letter): string | undefined;
  /** The letter is removed once this resolves. If it rejects, the letter stays. */
  take(letter: Letter): Promise<void>;
}

interface Taken {
  readonly count: number;
  /** How many letters were chosen and not taken, for each reason. They are still on the queue. */
  readonly left: Record<string, number>;
  /** The ids that chose no letter. */
  readonly missing: readonly string[];
  /** Those of `missing` that are request ids, where such an id chooses nothing. */
  readonly requestIds: readonly string[];
  /** The broker may not have removed the letters that were taken, since it never confirmed that. */
  readonly isUnconfirmed: boolean;
  /** Why it ended before every letter had been looked at. */
  readonly stoppedBy: string | undefined;
  /** Why the broker may not have shown every letter. */
  readonly gap: string | undefined;
}

/** Letters that are passed over stay unacknowledged until the end, so a wider window is needed to get past many. */
const NARROW_WINDOW = 200;
/** Beyond this much on its way, the rest waits for another pass. */
const MOST_BYTES_ON_THEIR_WAY = 64 * 2 ** 20;
const AT_ONCE = 200;

/** Takes the chosen letters off a queue, each only once its action has succeeded, and leaves all others there. */
export class Taking {
  #count = 0;
  #started = 0;
  #ended = 0;
  /** Letters that wait for their turn, by their place among those that were started. */
  readonly #waiting = new Map<number, () => void>();
  #left = new Tally();
  #gap: string | undefined;
  /** How many more letters each id may choose. */
  readonly #ids = new Map<string, number>();
  /** The ids that have chosen a letter. */
  readonly #found = new Set<string>();
  /** The ids that are the request id of a letter. */
  readonly #requestIds = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly queue: string,
    private readonly selection: Selection,
    private readonly action: Action,
  ) {
    for (const id of selection.ids ?? []) addTo(this.#ids, id, 1);
  }

  /** Never rejects: a report of half the work is worth more than an error. */
  async run(): Promise<Taken> {
    let isUnconfirmed = false;
    const stoppedBy = await this.#passes().catch((error: unknown) => {
      isUnconfirmed = this.#started > 0;
      return reasonOf(error);
    });
    const sawAll = !stoppedBy && this.#started !== this.selection.limit;
    const missing = sawAll ? [...this.#ids.keys()].filter((id) => !this.#found.has(id)) : [];
    const requestIds = missing.filter((id) => this.#requestIds.has(id));
    return {
      count: this.#count,
      left: this.#left.counts(),
      missing,
      requestIds,
      isUnconfirmed,
      stoppedBy,
      gap: this.#gap,
    };
  }

  async #passes(): Promise<string | undefined> {
    const { search, isShared } = this.selection;
    const passesMany = this.#ids.size > 0 || Boolean(search) || isShared === true;
    // Where a broker reorders what is given back, several narrow passes would change the order of the letters.
    const startsWide = passesMany || this.connection.traits?.scanning?.reordersReturns;
    for (let prefetch = startsWide ? WIDEST_WINDOW : NARROW_WINDOW; ; prefetch = WIDEST_WINDOW) {
      const before = this.#count;
      const end = await this.#pass(prefetch);
      if (this.selection.signal?.aborted) return 'it was interrupted';
      if (end === 'reached') return undefined;
      if (prefetch === WIDEST_WINDOW && this.#count === before)
        return `not every letter on ${this.queue} could be reached`;
    }
  }

  async #pass(prefetch: number): Promise<'reached' | 'short'> {
    const { connection, queue, selection, action } = this;
    const length = await toldLength(connection, queue);
    if (length === 0) return 'reached';
    const unused = new Map([...this.#ids].filter(([, count]) => count > 0));
    let seen = 0;
    let held = 0;
    let heldBytes = 0;
    let onTheirWay = 0;
    let isOverfull = false;
    let hasMetEcho = false;
    this.#left = new Tally();
    const onMessage = (received: ReceivedMessage) => {
      const letter = new Letter(received);
      seen = seen + 1;
      held = held + 1;
      heldBytes += memoryTakenBy(received);
      if (action.isEcho?.(letter)) return void (hasMetEcho = true);
      const id = this.#choose(letter, unused);
      if (id === false) return undefined;
      const refusal = action.refusalOf?.(letter);
      if (refusal) return void this.#left.add(refusal);
      const bytes = received.body.length;
      isOverfull = prefetch > NARROW_WINDOW && onTheirWay > MOST_BYTES_ON_THEIR_WAY;
      if (isOverfull) return undefined;
      onTheirWay += bytes;
      return this.#take(letter, id).then((wasTaken) => {
        onTheirWay -= bytes;
        if (!wasTaken) return;
        held--;
        heldBytes -= memoryTakenBy(received);
      });
    };
    const isAtLimit = () => this.#started >= (selection.limit ?? Infinity);
    // An action that has echoes listens on for them.
    const hasAll = () => this.#ids.size > 0 && unused.size === 0;
    const hasEnough = () =>
      isOverfull || isAtLimit() || Boolean(selection.signal?.aborted) || (hasAll() && !action.isEcho);
    await readQueue(connection, queue, { prefetch }, { onMessage, hasEnough, length });
    if (isOverfull) return 'short';
    // An echo comes behind all that were there at the start.
    if (isAtLimit() || hasAll() || hasMetEcho) return 'reached';
    if (length !== undefined) return seen < length ? 'short' : 'reached';
    if (held >= prefetch) return 'short';
    this.#gap = memoryGap(connection, heldBytes);
    return 'reached';
  }

  /** False if the letter is not chosen. Otherwise the key or message id that it uses up, if one. */
  #choose(letter: Letter, unused: Map<string, number>): string | undefined | false {
    const { search, byRequestId } = this.selection;
    if (this.selection.isOwn?.(letter) === false || (search && !letter.holds(search))) return false;
    if (this.#ids.size === 0) return undefined;
    const id = [letter.key, letter.received.messageId].find((one) => one && unused.has(one));
    if (id) {
      this.#found.add(id);
      if (addTo(unused, id, -1) === 0) unused.delete(id);
      return id;
    }
    const requestId = letter.parked?.note.requestId;
    if (requestId === undefined || !this.#ids.has(requestId)) return false;
    this.#requestIds.add(requestId);
    if (!byRequestId) return false;
    this.#found.add(requestId);
    return undefined;
  }

  async #take(letter: Letter, id: string | undefined): Promise<boolean> {
    const place = ++this.#started;
    if (place > this.#ended + AT_ONCE) await new Promise<void>((resolve) => this.#waiting.set(place, resolve));
    try {
      if (this.selection.signal?.aborted) return false;
      await this.action.take(letter);
    } catch (error) {
      this.#left.add(reasonOf(error));
      return false;
    } finally {
      const next = ++this.#ended + AT_ONCE;
      this.#waiting.get(next)?.();
      this.#waiting.delete(next);
    }
    letter.received.ack();
    if (id) addTo(this.#ids, id, -1);
    this.#count++;
    return true;
  }
}

/** Gives the new count. */
function addTo(counts: Map<string, number>, id: string, change: number): number {
  const count = (counts.get(id) ?? 0) + change;
  counts.set(id, count);
  return count;
}

const firstOf = (ids: readonly string[]) =>
  ids.slice(0, 3).join(', ') + (ids.length > 3 ? ` and ${ids.length - 3} more` : '');

/** What went wrong, a sentence each. */
export function problemsOf({ left, missing, requestIds, stoppedBy, gap }: Taken, queue: string): string[] {
  const problems = Object.entries(left).map(([reason, count]) => `left ${count} on ${queue}: ${reason}`);
  const unknown = missing.filter((id) => !requestIds.includes(id));
  if (unknown.length > 0) problems.push(`not found on ${queue}, or held by another reader: ${firstOf(unknown)}`);
  if (requestIds.length > 0) {
    problems.push(`several letters may share a request id, so name each by its message id: ${firstOf(requestIds)}`);
  }
  if (stoppedBy) problems.push(`stopped early, and the rest are still on ${queue}: ${stoppedBy}`);
  if (gap) problems.push(`there may be more on ${queue}: ${gap}`);
  return problems;
}
