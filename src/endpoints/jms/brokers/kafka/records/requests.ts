// The requests that carry records, in a form that leaves their batches as bytes.
import { createAPI, produceV8, Writer, type Reader } from '@platformatic/kafka';
import type { AbortedTransaction } from './decode.js';

/** These versions have neither compact lengths nor tagged fields. */
const PLAIN = [false, false] as const;
const UNKNOWN = -1;

export interface Produced {
  readonly topic: string;
  readonly partition: number;
  readonly batch: Buffer;
}

const ALL_REPLICAS = -1;

function writeProduce(batches: readonly Produced[], timeout: number): Writer {
  const topics = [...new Set(batches.map(({ topic }) => topic))];
  const writeBatch = (writer: Writer, { partition, batch }: Produced) =>
    writer.appendInt32(partition).appendBytes(batch, false);
  const writeTopic = (writer: Writer, name: string) =>
    writer.appendString(name, false).appendArray(
      batches.filter(({ topic }) => topic === name),
      writeBatch,
      ...PLAIN,
    );
  const transactionalId = null;
  return Writer.create()
    .appendString(transactionalId, false)
    .appendInt16(ALL_REPLICAS)
    .appendInt32(timeout)
    .appendArray(topics, writeTopic, ...PLAIN);
}

/** Stores batches, and is answered once every replica that is in step has them. */
export const produce = createAPI(0, 8, writeProduce, produceV8.parseResponse, ...PLAIN);

interface FetchRequest {
  readonly topic: string;
  readonly from: readonly { readonly partition: number; readonly offset: number }[];
  readonly longestWait: number;
  readonly bytesInAll: number;
  readonly bytesForEach: number;
}

export interface Fetched {
  readonly partition: number;
  readonly errorCode: number;
  /** The offset up to which every transaction has ended. */
  readonly stableEnd: number;
  readonly aborted: readonly AbortedTransaction[];
  readonly batches: Buffer | null;
}

const READ_COMMITTED = 1;

function writeFetch({ topic, from, longestWait, bytesInAll, bytesForEach }: FetchRequest): Writer {
  const writePartition = (writer: Writer, { partition, offset }: FetchRequest['from'][number]) =>
    writer
      .appendInt32(partition)
      .appendInt32(UNKNOWN) // The leader's epoch.
      .appendInt64(BigInt(offset))
      .appendInt64(BigInt(UNKNOWN)) // A replica's first offset.
      .appendInt32(bytesForEach);
  const writeTopic = (writer: Writer) =>
    writer.appendString(topic, false).appendArray([...from], writePartition, ...PLAIN);
  return Writer.create()
    .appendInt32(UNKNOWN) // A replica's id.
    .appendInt32(longestWait)
    .appendInt32(1) // The fewest bytes.
    .appendInt32(bytesInAll)
    .appendInt8(READ_COMMITTED)
    .appendInt32(0) // With the next, asks for no session.
    .appendInt32(UNKNOWN)
    .appendArray([topic], writeTopic, ...PLAIN)
    .appendInt32(0); // The topics that leave the session.
}

function readFetched(reader: Reader): Fetched {
  const partition = reader.readInt32();
  const errorCode = reader.readInt16();
  reader.skip(8); // The high watermark.
  const stableEnd = Number(reader.readInt64());
  reader.skip(8); // The first offset.
  const readAborted = () => ({ producerId: reader.readInt64(), firstOffset: Number(reader.readInt64()) });
  const aborted = reader.readArray(readAborted, ...PLAIN);
  return { partition, errorCode, stableEnd, aborted, batches: reader.readNullableBytes(false) };
}

function readFetch(_correlationId: number, _key: number, _version: number, reader: Reader) {
  reader.skip(4); // The time for which it was throttled.
  const errorCode = reader.readInt16();
  reader.skip(4); // The session.
  const readTopic = () => {
    reader.readString(false);
    return reader.readArray(readFetched, ...PLAIN);
  };
  return { errorCode, partitions: reader.readArray(readTopic, ...PLAIN).flat() };
}

/** Reads one topic. This is the first version that may be given zstd. */
export const fetch = createAPI(1, 10, writeFetch, readFetch, ...PLAIN);
