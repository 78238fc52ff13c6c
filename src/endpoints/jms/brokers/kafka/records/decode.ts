// Reads the records that were fetched from a partition. The client's reader unpacks them all at once, with no limit.
import { unpack } from './codecs.js';
import { Cursor, LONGEST_VARINT } from './cursor.js';
import { BATCH, checksumOf, MAGIC, type Header, type StoredRecord } from './record.js';

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
}

const ATTRIBUTES = { codec: 0x07, hasBrokerTime: 0x08, isTransactional: 0x10, isControl: 0x20 };
const NOTHING = Buffer.alloc(0);
/** About how many bytes of records are unpacked ahead of their use. */
const BYTES_AT_ONCE = 128 * 2 ** 10;
/** The most that is kept of the key, and of the headers, of a record that is too large. */
const LARGEST_OUTLINE = 64 * 2 ** 10;
const LARGE_RECORD = 2 ** 20;
/** A header of two bytes takes a hundred in memory. */
const MOST_HEADERS = 10_000;

/** Leave to unpack a large record, which lasts until its reader asks for more. */
interface Leave {
  take(): Promise<void> | undefined;
  giveBack(): void;
}

const int64At = (batch: Buffer, at: number) => batch.readInt32BE(at) * 2 ** 32 + batch.readUInt32BE(at + 4);

export const offsetAfter = (batch: Buffer): number =>
  int64At(batch, BATCH.baseOffset) + batch.readInt32BE(BATCH.lastOffsetDelta) + 1;

/** The whole batches in a response, which may end with a part of one. Throws for a batch that cannot be read. */
export function batchesIn(fetched: Buffer): Buffer[] {
  const batches: Buffer[] = [];
  for (let at = 0; at + BATCH.leaderEpoch <= fetched.length;) {
    const end = at + BATCH.leaderEpoch + fetched.readUInt32BE(at + BATCH.length);
    if (end > fetched.length) break;
    const batch = fetched.subarray(at, end);
    if (batch[BATCH.magic] !== MAGIC) throw new Error('it is in the format of Kafka 0.10 or earlier');
    if (checksumOf(batch) !== batch.readUInt32BE(BATCH.checksum)) throw new Error('its checksum is wrong');
    batches.push(batch);
    at = end;
  }
  return batches;
}

/** Leaves out the batches of aborted transactions, and the markers that end transactions. */
export function committedAmong(batches: readonly Buffer[], aborted: readonly AbortedTransaction[]): Buffer[] {
  const ahead = aborted.toSorted((one, other) => other.firstOffset - one.firstOffset);
  const aborting = new Set<bigint>();
  return batches.filter((batch) => {
    const attributes = batch.readInt16BE(BATCH.attributes);
    if (!(attributes & (ATTRIBUTES.isTransactional | ATTRIBUTES.isControl))) return true;
    while ((ahead.at(-1)?.firstOffset ?? Infinity) < offsetAfter(batch)) {
      aborting.add((ahead.pop() as AbortedTransaction).producerId);
    }
    const producerId = batch.readBigInt64BE(BATCH.producerId);
    if (!(attributes & ATTRIBUTES.isControl)) return !aborting.has(producerId);
    aborting.delete(producerId);
    return false;
  });
}

/** Gives the records of these batches, some at a time. A compressed one of more than `largest` bytes has no value. */
export async function* recordsIn(
  batches: readonly Buffer[],
  largest: number,
  leave: Leave,
): AsyncGenerator<StoredRecord[]> {
  let records: StoredRecord[] = [];
  let bytes = 0;
  for (const batch of batches) {
    const codec = batch.readInt16BE(BATCH.attributes) & ATTRIBUTES.codec;
    const content = batch.subarray(BATCH.records);
    const cursor = codec ? new Cursor(NOTHING, unpack(codec, content)) : new Cursor(content);
    try {
      for (let left = batch.readInt32BE(BATCH.count); left > 0; left--) {
        if (cursor.lacks(LONGEST_VARINT)) await cursor.gather(LONGEST_VARINT);
        const length = cursor.varint();
        if (codec && length > largest) records.push(await readOutline(cursor, batch, length));
        else if (codec && length > LARGE_RECORD) {
          yield records.splice(0);
          yield* readLargeRecord(cursor, batch, length, leave);
        } else {
          if (cursor.lacks(length)) await cursor.gather(length);
          records.push(readRecord(cursor, batch, length));
        }
        bytes += length;
        if (bytes < BYTES_AT_ONCE) continue;
        yield records;
        records = [];
        bytes = 0;
      }
    } finally {
      cursor.close();
    }
  }
  yield records;
}

/** A record begins with an unused byte, and its distances from the batch's time and offset. */
function readPlace(cursor: Cursor, batch: Buffer): Pick<StoredRecord, 'offset' | 'timestamp'> {
  cursor.varint();
  const ownTime = int64At(batch, BATCH.baseTimestamp) + cursor.varint();
  const hasBrokerTime = batch.readInt16BE(BATCH.attributes) & ATTRIBUTES.hasBrokerTime;
  return {
    timestamp: hasBrokerTime ? int64At(batch, BATCH.maxTimestamp) : ownTime,
    offset: int64At(batch, BATCH.baseOffset) + cursor.varint(),
  };
}

/** Undefined if there are too many. */
function readHeaders(cursor: Cursor): Header[] | undefined {
  const count = cursor.varint();
  if (count > MOST_HEADERS) return undefined;
  const headers: Header[] = [];
  while (headers.length < count) headers.push([String(cursor.field(cursor.varint())), cursor.field(cursor.varint())]);
  return headers;
}

function readRecord(cursor: Cursor, batch: Buffer, length: number): StoredRecord {
  const end = cursor.position + length;
  const { offset, timestamp } = readPlace(cursor, batch);
  const key = cursor.field(cursor.varint());
  const value = cursor.bytes(cursor.varint());
  const headers = readHeaders(cursor);
  if (headers) return { offset, timestamp, key, value, headers };
  cursor.skip(end - cursor.position);
  return { offset, timestamp, key, value: NOTHING, headers: [], flaw: `has more than ${MOST_HEADERS} headers` };
}

async function* readLargeRecord(
  cursor: Cursor,
  batch: Buffer,
  length: number,
  leave: Leave,
): AsyncGenerator<StoredRecord[]> {
  await leave.take();
  try {
    await cursor.gather(length);
    const record = readRecord(cursor, batch, length);
    cursor.freeWhatWasRead();
    yield [record];
  } finally {
    leave.giveBack();
  }
}

/** Passes over a record's value. The key and the headers are kept, so that its sender can be told. */
async function readOutline(cursor: Cursor, batch: Buffer, length: number): Promise<StoredRecord> {
  const end = cursor.position + length;
  await cursor.gather(LARGEST_OUTLINE + 5 * LONGEST_VARINT);
  const flaw = `expands to ${length} bytes, which is too much to unpack`;
  let outline: StoredRecord = { ...readPlace(cursor, batch), key: null, value: NOTHING, headers: [], flaw };
  const keyLength = cursor.varint();
  if (keyLength <= LARGEST_OUTLINE) {
    outline = { ...outline, key: cursor.field(keyLength) };
    const valueLength = Math.max(cursor.varint(), 0);
    await cursor.skipTo(cursor.position + valueLength);
    if (end - cursor.position <= LARGEST_OUTLINE) {
      await cursor.gather(end - cursor.position);
      outline = { ...outline, headers: readHeaders(cursor) ?? [] };
    }
  }
  await cursor.skipTo(end);
  return outline;
}
