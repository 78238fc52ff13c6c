// The grammar of a Java ObjectOutputStream, from the Java Object Serialization Specification, and how to write it.
import { Fault } from '../../../../../proxy/fault.js';
import { toModifiedUtf8 } from '../../modified-utf8.js';

export const STREAM_HEADER = Buffer.from('aced0005', 'hex');
export const FIRST_HANDLE = 0x7e0000;

export const TAG = {
  null: 0x70,
  reference: 0x71,
  classDescription: 0x72,
  object: 0x73,
  string: 0x74,
  array: 0x75,
  block: 0x77,
  endOfBlocks: 0x78,
  longBlock: 0x7a,
  enum: 0x7e,
} as const;

export const FLAG = { writesMore: 1, serializable: 2, externalizable: 4 } as const;

/** The bytes of each primitive type. A field of any other type holds an object. */
export const FIELD_WIDTHS = new Map(Object.entries({ B: 1, Z: 1, C: 2, S: 2, I: 4, F: 4, J: 8, D: 8 }));

export function int(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeInt32BE(value);
  return bytes;
}

/** Throws a Fault for text that is too long for Java to read. */
export function text(value: string): Buffer {
  const bytes = toModifiedUtf8(Buffer.from(value));
  if (bytes.length > 0xffff) throw new Fault('headers-too-large', 'not-sent', "a header is over Java's 65535 bytes");
  return Buffer.concat([int(bytes.length).subarray(2), bytes]);
}

/** Primitives, as one block. */
export const block = (parts: readonly Buffer[]): Buffer[] => [
  Buffer.of(TAG.longBlock),
  int(parts.reduce((sum, { length }) => sum + length, 0)),
  ...parts,
];

/** An object whose class has no serializable ancestor. Java wants its flags listed before its strings. */
export function flatObject(className: string, version: bigint, fields: Record<string, boolean | string>): Buffer {
  const entries = Object.entries(fields);
  const string = (value: string) => [Buffer.of(TAG.string), text(value)];
  const versionBytes = Buffer.allocUnsafe(8);
  versionBytes.writeBigInt64BE(version);
  return Buffer.concat([
    Buffer.of(TAG.object, TAG.classDescription),
    text(className),
    versionBytes,
    Buffer.of(FLAG.serializable, 0, entries.length),
    ...entries.flatMap(([name, value]) =>
      typeof value === 'boolean'
        ? [Buffer.from('Z'), text(name)]
        : [Buffer.from('L'), text(name), ...string('Ljava/lang/String;')],
    ),
    Buffer.of(TAG.endOfBlocks, TAG.null),
    ...entries.flatMap(([, value]) => (typeof value === 'boolean' ? [Buffer.of(Number(value))] : string(value))),
  ]);
}
