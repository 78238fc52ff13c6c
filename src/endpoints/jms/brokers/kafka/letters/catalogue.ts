// Which records of a topic are letters that have not been removed.
import { Fault } from '../../../../../proxy/fault.js';
import { FAILOVER_TIME, type Cluster } from '../cluster.js';
import { textOf } from '../fields.js';
import { messageIdOf } from '../mapping.js';
import { edgeOffsets } from '../offsets.js';
import type { StoredRecord } from '../records/record.js';
import { Scanner } from './scanner.js';

/** Each takes about 100 bytes. Any further letters are only counted. */
const MOST_LETTERS = 500_000;

/** A letter's id is its record's key. Another system's record may have none, and then goes by its place. */
export const letterIdOf = (topic: string, partition: number, { key, offset }: StoredRecord): string =>
  textOf(key) ?? messageIdOf(topic, partition, offset);

/** The letters of one partition, as of the records from `earliest` to just before `next`. */
export class Shelf {
  /** By the letters' ids, oldest first. */
  readonly offsets = new Map<string, number>();
  uncatalogued = 0;
  next: number;

  constructor(readonly earliest: number) {
    this.next = earliest;
  }

  note(id: string, { offset, value }: StoredRecord): void {
    this.offsets.delete(id);
    this.next = offset + 1;
    if (value === null) return;
    if (this.offsets.size < MOST_LETTERS) this.offsets.set(id, offset);
    else this.uncatalogued++;
  }
}

/** It keeps what it has learned, so that counting again reads only what was written since. */
export class Catalogue {
  readonly #shelves = new Map<number, Shelf>();
  #lastUpdate: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
  ) {}

  /** The shelves by their partitions, with all that was stored before this call. */
  update(): Promise<ReadonlyMap<number, Shelf>> {
    const updating = this.#lastUpdate.then(() => this.#readOn());
    this.#lastUpdate = updating.catch(() => undefined);
    return updating;
  }

  async #readOn(): Promise<ReadonlyMap<number, Shelf>> {
    const { cluster, topic } = this;
    const [starts, ends] = await Promise.all([
      edgeOffsets(cluster, topic, 'earliest'),
      edgeOffsets(cluster, topic, 'end'),
    ]);
    const scanner = new Scanner(cluster, topic, Infinity);
    const stalled = () => scanner.close(new Fault('broker-down', 'not-sent', `Kafka does not deliver topic ${topic}`));
    const timer = setTimeout(stalled, FAILOVER_TIME).unref();
    try {
      for (const [partition, earliest] of [...starts].sort(([one], [other]) => one - other)) {
        const end = ends.get(partition) ?? earliest;
        const shelf = this.#shelfOf(partition, earliest, end);
        shelf.next = await scanner.read(partition, shelf.next, end, {
          onRecord: (record) => shelf.note(letterIdOf(topic, partition, record), record),
          onPassed: () => timer.refresh(),
        });
      }
    } finally {
      clearTimeout(timer);
      scanner.close();
    }
    return this.#shelves;
  }

  /** A partition is read anew if records were deleted from it, or its topic was made again. */
  #shelfOf(partition: number, earliest: number, end: number): Shelf {
    const known = this.#shelves.get(partition);
    const shelf = known?.earliest === earliest && known.next <= end ? known : new Shelf(earliest);
    this.#shelves.set(partition, shelf);
    return shelf;
  }
}
