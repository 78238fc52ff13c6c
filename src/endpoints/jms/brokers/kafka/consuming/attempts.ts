// Counts the attempts at a partition's records that ended with their process, since Kafka counts no deliveries.
import type { NotesOfAttempts } from '../../../connection.js';

/** How many offsets from the commit on are watched. A byte for each fits in the commit's note beside the finished ones. */
const WATCHED = 1000;
const HIGHEST_COUNT = 255;

/**
 * For a partition whose last owner never let go of it, and so may have died of one of its first unfinished records. An
 * attempt at one of those is counted in a commit before it begins, and the count is erased if the process lives.
 */
export class Attempts {
  /** One byte for each offset, starting at `from`. */
  readonly #counts = Buffer.alloc(WATCHED);

  constructor(
    private readonly from: number,
    /** Where the partition ended when it was taken over. No earlier owner saw a record from there on. */
    private readonly end: number,
    inherited: Buffer,
    private readonly events: { onChange(): void; save(): Promise<void> },
  ) {
    inherited.copy(this.#counts);
  }

  /** Undefined for a record that is not watched. */
  notesFor(offset: number): NotesOfAttempts | undefined {
    const index = offset - this.from;
    if (index >= WATCHED || offset >= this.end) return undefined;
    const earlier = this.#counts.readUInt8(index);
    const setCount = (count: number) => {
      this.#counts[index] = Math.min(count, HIGHEST_COUNT);
      this.events.onChange();
    };
    return {
      count: () => Promise.resolve(earlier),
      write: async () => {
        setCount(earlier + 1);
        await this.events.save();
        return earlier;
      },
      erase: () => setCount(0),
    };
  }

  /** What the next owner inherits with a commit of this offset. */
  countsFrom(offset: number): Buffer {
    const counts = this.#counts.subarray(offset - this.from);
    return counts.subarray(0, counts.findLastIndex((count) => count > 0) + 1);
  }
}
