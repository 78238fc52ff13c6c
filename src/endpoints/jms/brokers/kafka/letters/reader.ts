// A subscription that shows a topic's letters as a queue would: oldest first, and an acknowledgement removes one.
import { Fault } from '../../../../../proxy/fault.js';
import type { ConsumeOptions, Receiver, Subscription } from '../../../connection.js';
import type { Cluster } from '../cluster.js';
import type { Convention } from '../conventions.js';
import { fromRecord } from '../mapping.js';
import type { Producer } from '../producing/producer.js';
import type { StoredRecord } from '../records/record.js';
import { letterIdOf, type Shelf } from './catalogue.js';
import type { TopicLock } from './lock.js';
import { removalOf } from './records.js';
import { Scanner } from './scanner.js';

/** What a connection has, for working on letters. */
export interface LetterTools {
  readonly cluster: Cluster;
  readonly producer: Producer;
  readonly convention: Convention;
}

export class LetterReader implements Subscription {
  readonly #scanner: Scanner;
  readonly #removals = new Set<Promise<void>>();
  #isClosing = false;
  #hasFailed = false;

  constructor(
    private readonly tools: LetterTools,
    shelves: ReadonlyMap<number, Shelf>,
    private readonly options: ConsumeOptions,
    private readonly receiver: Receiver,
    /** Held by a reader that removes letters, until it closes. */
    private readonly lock?: TopicLock,
  ) {
    this.#scanner = new Scanner(tools.cluster, options.source.name, options.browse ? Infinity : options.prefetch);
    this.#read(shelves).catch((error: unknown) => this.#isClosing || this.#fail(error));
    void lock?.lost.then(this.#scanner.close);
  }

  /** Resolves once Kafka has every removal, or `onEnded` has been told that it has not. */
  async close(): Promise<void> {
    this.#isClosing = true;
    this.#scanner.close();
    await Promise.all(this.#removals);
    await this.lock?.release();
  }

  async #read(shelves: ReadonlyMap<number, Shelf>): Promise<void> {
    const stretches = Array.from(shelves, ([partition, { offsets, next }]) => ({
      partition,
      wanted: new Set(offsets.values()),
      end: next,
    }));
    for (const { partition, wanted, end } of stretches) {
      const [first = end] = wanted;
      await this.#scanner.read(partition, first, end, {
        admits: (offset) => wanted.has(offset),
        onRecord: (record, giveBack) => this.#deliver(partition, record, giveBack),
      });
    }
    this.receiver.onDrained?.();
    if (this.options.browse) return;
    // A replay listens on, for letters that come back.
    const listening = stretches.map(({ partition, end }) =>
      this.#scanner.read(partition, end, Infinity, {
        onRecord: (record, giveBack) =>
          record.value === null ? giveBack() : this.#deliver(partition, record, giveBack),
      }),
    );
    await Promise.all(listening);
  }

  #deliver(partition: number, record: StoredRecord, giveBack: () => void): void {
    const { source, browse } = this.options;
    const { producer, convention } = this.tools;
    const messageId = letterIdOf(source.name, partition, record);
    let isRemoved = false;
    const ack = () => {
      if (browse || isRemoved || this.#isClosing) return;
      isRemoved = true;
      const removing = producer
        .send(source.name, removalOf(record.key ?? messageId), { partition })
        .confirmed.then(giveBack, (error: unknown) => this.#fail(error))
        .finally(() => this.#removals.delete(removing));
      this.#removals.add(removing);
    };
    const received = fromRecord(record, { source, partition }, convention, { ack });
    this.receiver.onMessage({ ...received, messageId });
  }

  #fail(error: unknown): void {
    if (this.#hasFailed) return;
    this.#hasFailed = true;
    this.#scanner.close();
    this.receiver.onEnded(Fault.from(error));
  }
}
