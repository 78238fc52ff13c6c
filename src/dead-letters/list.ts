// Lists and searches dead letters.
import type { Connection } from '../endpoints/jms/connection.js';
import type { DeadLetter, Letter } from './letter.js';
import { scanQueue, type Scan } from './scan.js';

interface ListOptions {
  readonly offset?: number;
  readonly limit: number;
  /** The most characters, or bytes, of each body to give. */
  readonly bodyLength: number;
  readonly search?: string;
  /** Also gives the key of every letter that matches. */
  readonly withKeys?: boolean;
  /** Whether a letter goes back when all are replayed, so far as its proxy has a say. */
  mayReplay?(letter: Letter): boolean;
  /** For a queue that proxies share: the other proxy that a letter belongs to, if it is not this one's to show. */
  otherOwnerOf?(letter: Letter): string | undefined;
}

interface Listing {
  readonly queue: string;
  /** The letters on the queue, less those of other proxies. */
  readonly total: number;
  /** How many of those match the search. */
  readonly matching: number;
  /** How many letters each other proxy has there. */
  readonly others: Record<string, number>;
  readonly letters: readonly DeadLetter[];
  readonly keys?: readonly string[];
  /** Those of `keys` whose letters can go back to their own queue. */
  readonly replayableKeys?: readonly string[];
  readonly hasMore: boolean;
  /** Why the counts may be too low. */
  readonly gap: string | undefined;
}

class Page implements Scan {
  total = 0;
  matching = 0;
  readonly others = new Map<string, number>();
  readonly letters: DeadLetter[] = [];
  readonly keys: string[] = [];
  readonly replayableKeys: string[] = [];

  constructor(private readonly options: ListOptions) {}

  onLetter(letter: Letter): void {
    const { offset = 0, limit, bodyLength, search, withKeys } = this.options;
    const other = this.options.otherOwnerOf?.(letter);
    if (other !== undefined) return void this.others.set(other, (this.others.get(other) ?? 0) + 1);
    this.total++;
    if (search && !letter.holds(search)) return;
    if (this.matching++ >= offset && this.letters.length < limit) this.letters.push(letter.describe(bodyLength));
    if (!withKeys) return;
    const { key, obstacle, needsQueue } = letter;
    this.keys.push(key);
    if (!obstacle && !needsQueue && this.options.mayReplay?.(letter) !== false) this.replayableKeys.push(key);
  }
}

/** Counts and searches a whole queue, and shows one page of it, oldest first. */
export async function listDeadLetters(connection: Connection, queue: string, options: ListOptions): Promise<Listing> {
  const { result, gap } = await scanQueue(connection, queue, () => new Page(options));
  const { total, matching, letters, others, keys, replayableKeys } = result;
  const hasMore = (options.offset ?? 0) + letters.length < matching;
  const listing = { queue, total, matching, others: Object.fromEntries(others), letters, hasMore, gap };
  return options.withKeys ? { ...listing, keys, replayableKeys } : listing;
}

/** The first letter that `isWanted`. It stays on the queue. */
export async function findDeadLetter(
  connection: Connection,
  queue: string,
  isWanted: (letter: Letter) => boolean,
): Promise<Letter | undefined> {
  const { result } = await scanQueue(connection, queue, () => {
    const search = {
      found: undefined as Letter | undefined,
      onLetter: (letter: Letter) => void (isWanted(letter) && (search.found = letter)),
      isDone: (): boolean => search.found !== undefined,
    };
    return search;
  });
  return result.found;
}
