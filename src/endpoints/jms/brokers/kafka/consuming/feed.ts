// Fetches the records of some partitions of a topic, no faster than they are taken.
import { setImmediate as endOfTurn } from 'node:timers/promises';
import { Fault, reasonOf } from '../../../../../proxy/fault.js';
import { REQUEST_TIMEOUT, type Cluster } from '../cluster.js';
import { labelOf, type Address, type Links } from '../links.js';
import { edgeOffsets, warnOfDeleted } from '../offsets.js';
import { batchesIn, committedAmong, offsetAfter, recordsIn } from '../records/decode.js';
import type { StoredRecord } from '../records/record.js';
import { fetch, type Fetched } from '../records/requests.js';
import { assertAccepted, faultOf, isRefusal, isTransient } from '../refusals.js';
import { Credit } from './credit.js';

/** Takes the records of one partition, in order. */
export interface PartitionReader {
  /** Gives a promise if the record must wait, and false if it is not wanted. */
  admits?(offset: number): boolean | Promise<void>;
  /** The record counts against the prefetch until `giveBack` is called, which may be done more than once. */
  onRecord(record: StoredRecord, giveBack: () => void): void;
  /** Every record before this offset has been shown. `isAtEnd` says that no later one could be read then. */
  onPassed?(offset: number, isAtEnd: boolean): void;
}

interface FeedOptions {
  readonly prefetch: number;
  /** A compressed record may expand to this, and to a few MiB anyway. */
  readonly maxBody?: () => number;
  /** The feed has closed itself. */
  onFailed(fault: Fault): void;
}

interface Position {
  readonly partition: number;
  readonly reader: PartitionReader;
  /** The next to fetch. */
  offset: number;
  /** It is being fetched, or what was fetched is being delivered. */
  isBusy: boolean;
  failures: number;
}

/** Smaller fetches cost Kafka more for each record, and larger ones are no faster. */
const BYTES_IN_ALL = 2 ** 21;
const LEAST_FOR_EACH = 2 ** 15;
const ROOM_FOR_HEADERS = 2 ** 20;
/** A record up to this size is unpacked even if it is over `maxBody`, so that its dead letter is whole. */
const ALWAYS_UNPACKED = 16 * 2 ** 20;
/** How long a node may hold a fetch while it has no records. */
const WAIT = { shortest: 4, longest: 500 };

/** Each node has one fetch under way. A partition is fetched again once all that it gave has been delivered. */
export class Feed {
  readonly #links: Links;
  readonly #credit: Credit;
  /** One partition at a time may unpack a large record, however many partitions there are. */
  readonly #largeRecords = new Credit(1);
  /** Those that gave records last come last, since only the first of a fetch is sure to get a large batch. */
  readonly #positions = new Map<number, Position>();
  readonly #fetchingFrom = new Set<string>();
  readonly #stopListening: () => void;
  /** The wait of a fetch that leaves a busy partition out, which must not be kept waiting long once it is ready. */
  #shortWait = WAIT.shortest;
  #isFetchDue = false;
  #isClosed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
    private readonly options: FeedOptions,
  ) {
    this.#links = cluster.openLinks(REQUEST_TIMEOUT);
    this.#credit = new Credit(options.prefetch);
    this.#stopListening = cluster.onRefresh(() => {
      if (!cluster.knownLeadersOf(topic))
        cluster.leadersOf(topic).catch((error: unknown) => this.#failUnlessTransient(error));
      void this.#fetchSoon();
    });
  }

  add(partition: number, offset: number, reader: PartitionReader): void {
    if (this.#isClosed) return;
    this.#positions.set(partition, { partition, reader, offset, isBusy: false, failures: 0 });
    void this.#fetchSoon();
  }

  /** Its reader gets nothing more. */
  remove(partition: number): void {
    this.#positions.delete(partition);
  }

  readonly setPrefetch = (prefetch: number): void => this.#credit.setLimit(prefetch);

  close(): void {
    this.#isClosed = true;
    this.#positions.clear();
    this.#stopListening();
    this.#links.close();
    this.#credit.setLimit(Infinity);
  }

  #isCurrent(position: Position): boolean {
    return this.#positions.get(position.partition) === position;
  }

  /** Waits for the end of this turn of the event loop, by when most of what was fetched has been delivered. */
  async #fetchSoon(): Promise<void> {
    if (this.#isFetchDue) return;
    this.#isFetchDue = true;
    await endOfTurn();
    this.#isFetchDue = false;
    const leaders = this.cluster.knownLeadersOf(this.topic) ?? [];
    const byLeader = new Map<Address, Position[]>();
    for (const position of this.#positions.values()) {
      const leader = leaders[position.partition];
      if (!leader) void this.#whileBusy(position, () => this.cluster.backOff(++position.failures));
      else if (!byLeader.get(leader)?.push(position)) byLeader.set(leader, [position]);
    }
    for (const [leader, led] of byLeader) {
      const ready = led.filter(({ isBusy }) => !isBusy);
      if (ready.length === 0 || this.#fetchingFrom.has(labelOf(leader))) continue;
      void this.#fetchFrom(leader, ready, ready.length < led.length ? this.#nextShortWait() : WAIT.longest);
    }
  }

  #nextShortWait(): number {
    const wait = this.#shortWait;
    this.#shortWait = Math.min(2 * wait, WAIT.longest);
    return wait;
  }

  async #fetchFrom(leader: Address, from: readonly Position[], longestWait: number): Promise<void> {
    const share = Math.floor(BYTES_IN_ALL / this.#positions.size);
    const bytesForEach = Math.max(LEAST_FOR_EACH, share);
    const request = { topic: this.topic, from, longestWait, bytesInAll: BYTES_IN_ALL, bytesForEach };
    this.#fetchingFrom.add(labelOf(leader));
    const answer = this.#links.ask(leader, fetch, request).finally(() => this.#fetchingFrom.delete(labelOf(leader)));
    const take = async (position: Position) => {
      try {
        const response = await answer;
        assertAccepted(response);
        const fetched = response.partitions.find(({ partition }) => partition === position.partition);
        if (fetched && this.#isCurrent(position)) await this.#take(position, fetched);
      } catch (error) {
        if (this.#isCurrent(position)) await this.#recover(position, error);
      }
    };
    await Promise.all(from.map((position) => this.#whileBusy(position, () => take(position))));
  }

  async #whileBusy(position: Position, work: () => Promise<void>): Promise<void> {
    if (position.isBusy) return;
    position.isBusy = true;
    await work().catch((error: unknown) => this.#failUnlessTransient(error));
    position.isBusy = false;
    if (!this.cluster.isClosed) void this.#fetchSoon();
  }

  async #take(position: Position, fetched: Fetched): Promise<void> {
    assertAccepted(fetched);
    position.failures = 0;
    if (fetched.batches?.length) {
      this.#positions.delete(position.partition);
      this.#positions.set(position.partition, position);
      this.#shortWait = WAIT.shortest;
      // The node's other partitions must not wait while this one's records do.
      void this.#fetchSoon();
      await this.#deliver(position, fetched.batches, fetched).catch((error: unknown) => {
        const batch = `a batch of topic ${this.topic}, partition ${position.partition}, from offset ${position.offset}`;
        throw new Fault('unreadable', 'not-sent', `${batch} cannot be read: ${reasonOf(error)}`);
      });
    }
    if (this.#isCurrent(position)) position.reader.onPassed?.(position.offset, position.offset >= fetched.stableEnd);
  }

  async #deliver(position: Position, bytes: Buffer, { aborted }: Fetched): Promise<void> {
    const { reader } = position;
    const batches = batchesIn(bytes);
    const largest = Math.max(ALWAYS_UNPACKED, (this.options.maxBody?.() ?? 0) + ROOM_FOR_HEADERS);
    for await (const records of recordsIn(committedAmong(batches, aborted), largest, this.#largeRecords)) {
      for (const record of records) {
        if (!this.#isCurrent(position)) return;
        // A fetch begins with the whole batch that holds its offset.
        const admission = record.offset >= position.offset && (reader.admits?.(record.offset) ?? true);
        if (admission === false) continue;
        if (admission !== true) await admission;
        const room = this.#credit.take();
        if (room) await room;
        if (!this.#isCurrent(position)) return this.#credit.giveBack();
        reader.onRecord(record, this.#givingBackOnce());
      }
    }
    const last = batches.at(-1);
    if (last) position.offset = Math.max(position.offset, offsetAfter(last));
  }

  #givingBackOnce(): () => void {
    let isHeld = true;
    return () => {
      if (isHeld) this.#credit.giveBack();
      isHeld = false;
    };
  }

  async #recover(position: Position, error: unknown): Promise<void> {
    if (!isRefusal(error, 'OFFSET_OUT_OF_RANGE')) {
      if (!isTransient(error)) throw faultOf(error, `topic ${this.topic}`);
      return this.cluster.backOff(++position.failures);
    }
    const { partition } = position;
    const earliest = (await edgeOffsets(this.cluster, this.topic, 'earliest', [partition])).get(partition) ?? 0;
    if (earliest <= position.offset) {
      const detail = `partition ${partition} of topic ${this.topic} now ends before offset ${position.offset}`;
      throw new Fault('refused', 'not-sent', detail);
    }
    warnOfDeleted(this.cluster, this.topic, partition, position.offset, earliest);
    position.offset = earliest;
  }

  #failUnlessTransient(error: unknown): void {
    const fault = faultOf(error, `topic ${this.topic}`);
    if (this.#isClosed || fault.kind === 'broker-down') return;
    this.close();
    this.options.onFailed(fault);
  }
}
