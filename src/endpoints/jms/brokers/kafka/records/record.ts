// A Kafka record, and the layout of the batches that hold records.
import { crc32c, Writer } from '@platformatic/kafka';

/** A key or a header's value. What is read is text if it is valid UTF-8. */
export type Field = string | Buffer | null;

export type Header = readonly [name: string, value: Field];

export interface KafkaRecord {
  readonly key: Field;
  /** Null in a tombstone. */
  readonly value: Buffer | null;
  readonly headers: readonly Header[];
}

export interface StoredRecord extends KafkaRecord {
  readonly offset: number;
  /** Epoch milliseconds. */
  readonly timestamp: number;
  /** Why it was not read whole, in words that follow "the record". Its `value` is then empty. */
  readonly flaw?: string;
}

/** Where each field of a batch begins. */
export const BATCH = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  checksum: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  count: 57,
  records: 61,
} as const;

/** The version of the layout, which Kafka has written since 0.11. */
export const MAGIC = 2;

/** The checksum that a batch should have. The client would copy a plain buffer before it reads it. */
export const checksumOf = (batch: Buffer): number =>
  crc32c(Writer.create().append(batch.subarray(BATCH.attributes)).dynamicBuffer);
