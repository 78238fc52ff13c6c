// Writes a batch of records. The client's writer makes a buffer for every field, and cannot repeat a header's name.
import { BATCH, checksumOf, MAGIC, type Field, type KafkaRecord } from './record.js';

/** Lets Kafka tell a batch that is sent again from a new one. */
export interface BatchStamp {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly sequence: number;
}

/** A record with its `sizeOf`. */
export interface SizedRecord {
  readonly record: KafkaRecord;
  readonly size: number;
}

/** A record's attributes and its distance from the batch's time are each one byte of 0. */
const ZEROS = 2;

const lengthOf = (field: Field) =>
  field === null ? -1 : typeof field === 'string' ? Buffer.byteLength(field) : field.length;

/** Lengths are written in zigzag form, seven bits to a byte. */
const zigzag = (value: number) => ((value << 1) ^ (value >> 31)) >>> 0;

function sizeOfVarint(value: number): number {
  let size = 1;
  for (let rest = zigzag(value); rest > 0x7f; rest >>>= 7) size++;
  return size;
}

function sizeOfField(field: Field): number {
  const length = lengthOf(field);
  return sizeOfVarint(length) + Math.max(length, 0);
}

/** The bytes that a record's key, value and headers take. */
export function sizeOf({ key, value, headers }: KafkaRecord): number {
  let size = sizeOfField(key) + sizeOfField(value) + sizeOfVarint(headers.length);
  for (const [name, content] of headers) size += sizeOfField(name) + sizeOfField(content);
  return size;
}

/** Each of these two gives the position after what it wrote. */
function writeVarint(batch: Buffer, start: number, value: number): number {
  let at = start;
  let rest = zigzag(value);
  for (; rest > 0x7f; rest >>>= 7) batch[at++] = (rest & 0x7f) | 0x80;
  batch[at] = rest;
  return at + 1;
}

function writeField(batch: Buffer, start: number, field: Field): number {
  const at = writeVarint(batch, start, lengthOf(field));
  if (field === null) return at;
  return at + (typeof field === 'string' ? batch.write(field, at) : field.copy(batch, at));
}

export function encodeBatch(records: readonly SizedRecord[], stamp: BatchStamp): Buffer {
  const lengths = records.map(({ size }, index) => ZEROS + sizeOfVarint(index) + size);
  const total = lengths.reduce<number>((sum, length) => sum + sizeOfVarint(length) + length, BATCH.records);
  const batch = Buffer.allocUnsafe(total).fill(0, 0, BATCH.records);

  let at: number = BATCH.records;
  records.forEach(({ record: { key, value, headers } }, index) => {
    at = writeVarint(batch, at, lengths[index] as number);
    at = batch.writeUInt16BE(0, at);
    at = writeVarint(batch, at, index);
    at = writeField(batch, at, key);
    at = writeField(batch, at, value);
    at = writeVarint(batch, at, headers.length);
    for (const [name, content] of headers) at = writeField(batch, writeField(batch, at, name), content);
  });

  const now = BigInt(Date.now());
  batch.writeInt32BE(total - BATCH.leaderEpoch, BATCH.length);
  batch.writeInt32BE(-1, BATCH.leaderEpoch);
  batch.writeInt8(MAGIC, BATCH.magic);
  batch.writeInt32BE(records.length - 1, BATCH.lastOffsetDelta);
  batch.writeBigInt64BE(now, BATCH.baseTimestamp);
  batch.writeBigInt64BE(now, BATCH.maxTimestamp);
  batch.writeBigInt64BE(stamp.producerId, BATCH.producerId);
  batch.writeInt16BE(stamp.producerEpoch, BATCH.producerEpoch);
  batch.writeInt32BE(stamp.sequence, BATCH.baseSequence);
  batch.writeInt32BE(records.length, BATCH.count);
  batch.writeUInt32BE(checksumOf(batch), BATCH.checksum);
  return batch;
}
