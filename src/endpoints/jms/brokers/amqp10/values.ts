import rhea from 'rhea';
import { Fault } from '../../../../proxy/fault.js';
import { TypedNumber } from '../../../../proxy/message.js';
import type { PropertyValue } from '../../connection.js';

/** A value as rhea reads and writes it, before it drops the type. */
export interface Typed {
  readonly type: { readonly name: string };
  readonly value: unknown;
  readonly descriptor?: Typed;
}

type Wrap = (value: unknown) => Typed;

/** rhea's declarations leave these out. */
export const types = rhea.types as unknown as Record<
  `wrap_${'string' | 'boolean' | 'byte' | 'short' | 'int' | 'long' | 'ulong' | 'float' | 'double' | 'uuid' | 'binary' | 'symbol' | 'ubyte' | 'uint' | 'timestamp'}`,
  Wrap
> & {
  Map32: Wrap;
  Null(): Typed;
  Reader: new (bytes: Buffer) => {
    readonly buffer: Buffer;
    readonly position: number;
    remaining(): number;
    read(): Typed;
    read_fixed_width(type: Typed['type']): unknown;
  };
  Writer: new (buffer: Buffer) => {
    buffer: Buffer;
    position: number;
    ensure(length: number): void;
    write(value: Typed): void;
    write_uint(value: number, width: number): void;
    write_bytes(bytes: Buffer): void;
    toBuffer(): Buffer;
  };
  is_map(value: Typed): boolean;
};

/** rhea rounds the longs just beyond 2^53, and keeps only larger ones as bytes. */
export class ExactReader extends types.Reader {
  override read_fixed_width(type: Typed['type']): unknown {
    const value = super.read_fixed_width(type);
    const isRounded = typeof value === 'number' && !Number.isSafeInteger(value) && /^(Long|Ulong)$/.test(type.name);
    return isRounded ? this.buffer.subarray(this.position - 8, this.position) : value;
  }
}

const NUMBER_TYPES: Record<string, TypedNumber['type']> = {
  Byte: 'byte',
  Short: 'short',
  Ubyte: 'short',
  Ushort: 'int',
  Int: 'int',
  SmallInt: 'int',
  Float: 'float',
  Double: 'double',
};

export function entriesOf({ value }: Typed): [string, Typed][] {
  const items = Array.isArray(value) ? (value as Typed[]) : [];
  return items.flatMap((key, index) => (index % 2 ? [] : [[String(key.value), items[index + 1] as Typed]]));
}

/** A JMS property for an AMQP value: a number keeps its type, binary is base64, and a list or map is JSON. */
export function propertyOf(typed: Typed): PropertyValue | undefined {
  const { type, value } = typed;
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  if (value === null || value === undefined) return undefined;
  if (type.name === 'Boolean') return value !== 0;
  if (type.name === 'CharUTF32') return String.fromCodePoint(value as number);
  if (type.name === 'Uuid') return rhea.uuid_to_string(value as Buffer);
  if (Array.isArray(value)) return jsonOf(typed);
  if (value instanceof Date) return new TypedNumber('long', String(value.getTime()));
  if (typeof value === 'number') return new TypedNumber(NUMBER_TYPES[type.name] ?? 'long', digitsOf(value, type.name));
  const bytes = value as Buffer;
  if (type.name === 'Long') return new TypedNumber('long', String(bytes.readBigInt64BE()));
  return type.name === 'Ulong' ? String(bytes.readBigUInt64BE()) : bytes.toString('base64');
}

/** The shortest digits that give the same float back: 0.1, not 0.10000000149. */
function digitsOf(value: number, typeName: string): string {
  for (let precision = 1; typeName === 'Float' && precision < 10; precision++) {
    const shorter = Number(value.toPrecision(precision));
    if (Math.fround(shorter) === value) return String(shorter);
  }
  return String(value);
}

/** Written by hand because JSON.stringify would round a long. */
export function jsonOf(typed: Typed): string {
  if (types.is_map(typed)) {
    return `{${entriesOf(typed)
      .map(([key, item]) => `${JSON.stringify(key)}:${jsonOf(item)}`)
      .join(',')}}`;
  }
  if (Array.isArray(typed.value)) return `[${(typed.value as Typed[]).map(jsonOf).join(',')}]`;
  const value = propertyOf(typed) ?? null;
  if (!(value instanceof TypedNumber)) return JSON.stringify(value);
  return Number.isFinite(Number(value.digits)) ? value.digits : JSON.stringify(value.digits);
}

export function typedOf(value: PropertyValue): Typed {
  if (typeof value === 'string') return types.wrap_string(value);
  if (typeof value === 'boolean') return types.wrap_boolean(value);
  if (typeof value === 'number') {
    return types[(value | 0) === value ? 'wrap_int' : Number.isSafeInteger(value) ? 'wrap_long' : 'wrap_double'](value);
  }
  if (value.type !== 'long') return types[`wrap_${value.type}`](Number(value.digits));
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value.digits));
  return types.wrap_long(bytes);
}

/** The entries of a MapMessage, from a flat JSON object. */
export function mapOf(json: Buffer): Typed {
  const refuse = (why: string) =>
    new Fault('bad-request', 'not-sent', `a MapMessage needs a flat JSON object, but ${why}`);
  let object: unknown;
  try {
    object = JSON.parse(json.toString());
  } catch {
    throw refuse('the body is not JSON');
  }
  if (typeof object !== 'object' || object === null || Array.isArray(object)) throw refuse('the body is no object');
  const items = Object.entries(object).flatMap(([key, value]: [string, unknown]) => {
    if (value === null) return [types.wrap_string(key), types.Null()];
    if (typeof value === 'object') throw refuse(`${JSON.stringify(key)} is nested`);
    if (Number.isInteger(value) && !Number.isSafeInteger(value))
      throw refuse(`${JSON.stringify(key)} would be rounded`);
    return [types.wrap_string(key), typedOf(value as PropertyValue)];
  });
  return types.Map32(items);
}

/** An id as JMS shows it, from which `typedIdOf` gives back the type that its sender will match on. */
export function idOf(typed: Typed | undefined): string | undefined {
  const value = typed && propertyOf(typed);
  if (!typed || value === undefined || value === '') return undefined;
  if (typeof typed.value === 'string') return typed.value;
  if (typed.type.name === 'Uuid') return `ID:AMQP_UUID:${String(value)}`;
  if (typed.type.name.startsWith('Vbin'))
    return `ID:AMQP_BINARY:${(typed.value as Buffer).toString('hex').toUpperCase()}`;
  return `ID:AMQP_ULONG:${String(value)}`;
}

export function typedIdOf(id: string): Typed {
  if (!id.startsWith('ID:AMQP_')) return types.wrap_string(id);
  const [, uuid, binary, ulong] =
    /^ID:AMQP_(?:UUID:([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})|BINARY:((?:[\dA-F]{2})+)|ULONG:(\d{1,19}))$/.exec(
      id,
    ) ?? [];
  if (uuid) return types.wrap_uuid(rhea.string_to_uuid(uuid));
  if (binary) return types.wrap_binary(Buffer.from(binary, 'hex'));
  return ulong
    ? types.wrap_ulong(Buffer.from(BigInt(ulong).toString(16).padStart(16, '0'), 'hex'))
    : types.wrap_string(id);
}
