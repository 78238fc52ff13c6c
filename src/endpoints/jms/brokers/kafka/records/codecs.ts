// Unpacks a compressed batch piece by piece, so that no more of it is in memory than its reader asks for.
import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import { compressionsAlgorithms } from '@platformatic/kafka';

export type Pieces = Iterator<Buffer> | AsyncIterator<Buffer>;

type UnpackAtOnce = (packed: Buffer, options: zlib.ZlibOptions) => Buffer;
type OpenStream = (options: zlib.ZlibOptions) => Transform;

/** Node 20's types do not have these. */
const zstd = zlib as unknown as { zstdDecompressSync: UnpackAtOnce; createZstdDecompress: OpenStream };

const LARGEST_AT_ONCE = 2 ** 20;

/** A small batch is unpacked at once, since a stream costs a trip to another thread for each piece. */
async function* byZlib(packed: Buffer, atOnce: UnpackAtOnce, openStream: OpenStream): AsyncGenerator<Buffer> {
  try {
    yield atOnce(packed, { maxOutputLength: LARGEST_AT_ONCE });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') throw error;
    yield* openStream({ chunkSize: LARGEST_AT_ONCE / 4 }).end(packed) as AsyncIterable<Buffer>;
  }
}

const XERIAL_MARK = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER = 16;

/** Java writes a series of blocks. Other clients write one, which can grow only about twentyfold. */
function* bySnappy(packed: Buffer): Generator<Buffer> {
  const { snappy } = compressionsAlgorithms;
  if (!packed.subarray(0, XERIAL_MARK.length).equals(XERIAL_MARK)) {
    yield snappy.decompressSync(packed);
    return;
  }
  for (let at = XERIAL_HEADER; at < packed.length;) {
    const end = at + 4 + packed.readUInt32BE(at);
    yield snappy.decompressSync(packed.subarray(at + 4, end));
    at = end;
  }
}

const LZ4 = {
  flags: 4,
  blockSize: 5,
  header: 7,
  hasContentSize: 0x08,
  hasBlockChecksums: 0x10,
  lengthMask: 0x7fffffff,
};
/** The header of a frame with no options, for each largest size of a block. */
const PLAIN_LZ4_HEADERS = new Map(
  ['4082', '50fb', '6051', '7073']
    .map((end) => Buffer.from(`04224d1860${end}`, 'hex'))
    .map((header) => [header[LZ4.blockSize], header]),
);
const LZ4_END = Buffer.alloc(4);

/** The client unpacks only whole frames. Kafka's blocks are independent, so each is given to it as a frame. */
function* byLz4(packed: Buffer): Generator<Buffer> {
  const flags = packed.readUInt8(LZ4.flags);
  const header = PLAIN_LZ4_HEADERS.get(packed[LZ4.blockSize]);
  if (!header) throw new Error('its lz4 frame has no valid block size');
  let at = LZ4.header + (flags & LZ4.hasContentSize ? 8 : 0);
  for (let length; (length = packed.readUInt32LE(at) & LZ4.lengthMask) > 0;) {
    const block = packed.subarray(at, at + 4 + length);
    yield compressionsAlgorithms.lz4.decompressSync(Buffer.concat([header, block, LZ4_END]));
    at += block.length + (flags & LZ4.hasBlockChecksums ? 4 : 0);
  }
}

/** By their numbers in a batch's attributes. */
const CODECS: Record<number, (packed: Buffer) => Pieces> = {
  1: (packed) => byZlib(packed, zlib.gunzipSync, zlib.createGunzip),
  2: bySnappy,
  3: byLz4,
  4: (packed) => byZlib(packed, zstd.zstdDecompressSync, zstd.createZstdDecompress),
};

export function unpack(codec: number, packed: Buffer): Pieces {
  const pieces = CODECS[codec]?.(packed);
  if (!pieces) throw new Error(`it is compressed with the unknown codec ${codec}`);
  return pieces;
}
