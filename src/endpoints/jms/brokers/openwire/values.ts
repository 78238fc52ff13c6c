// Reads and writes the typed values in OpenWire's properties, maps and streams.
import { MAX_DEPTH } from '../../../../formats/limits.js';
import { emptyRecord, NativeValue, TypedNumber } from '../../../../proxy/message.js';
import { MOST_VALUES, floatingNumber, jsonOf, typedNumber, type BodyValue } from '../../body-values.js';
import type { PropertyValue } from '../../connection.js';
import { Malformed, Reader } from './reader.js';
import { TAG } from './types.js';
import type { Writer } from './writer.js';

/** From this many characters on, Java writes a string with a longer length. */
const LONG_STRING = 8191;

/** Reads the tagged values of properties, maps and streams. Their number and depth are bounded. */
export class ValueReader extends Reader {
  #count = 0;

  value(depth = 0): BodyValue {
    if (++this.#count > MOST_VALUES) throw new Malformed(`there are over ${MOST_VALUES} values`);
    if (depth > MAX_DEPTH) throw new Malformed(`values are nested over ${MAX_DEPTH} deep`);
    const { buffer } = this;
    const tag = this.byte();
    switch (tag) {
      case TAG.string:
        return this.text();
      case TAG.int:
        return this.int();
      case TAG.boolean:
        return this.boolean();
      case TAG.null:
        return null;
      case TAG.byte:
        return new TypedNumber('byte', String(buffer.readInt8(this.skip(1))));
      case TAG.short:
        return new TypedNumber('short', String(buffer.readInt16BE(this.skip(2))));
      case TAG.long:
        return new TypedNumber('long', String(buffer.readBigInt64BE(this.skip(8))));
      case TAG.float:
        return floatingNumber('float', buffer.readFloatBE(this.skip(4)));
      case TAG.double:
        return floatingNumber('double', buffer.readDoubleBE(this.skip(8)));
      case TAG.char:
        return String.fromCharCode(this.unsignedShort());
      case TAG.longString: {
        const length = this.int();
        return length < 0 ? null : this.text(length);
      }
      case TAG.bytes:
        return this.bytes(this.int());
      case TAG.map:
        return this.map(depth + 1);
      case TAG.list: {
        const list: BodyValue[] = [];
        for (let left = this.int(); left > 0; left--) list.push(this.value(depth + 1));
        return list;
      }
      default:
        throw new Malformed(`${tag} is not a type of value`);
    }
  }

  map(depth = 0): Map<string, BodyValue> {
    const map = new Map<string, BodyValue>();
    for (let left = this.int(); left > 0; left--) map.set(this.text(), this.value(depth));
    return map;
  }

  stream(): BodyValue[] {
    const values: BodyValue[] = [];
    while (this.at < this.end) values.push(this.value());
    return values;
  }

  /** A null is left out, since JMS reads a missing property as null. */
  properties(): Record<string, PropertyValue> {
    const properties = emptyRecord<PropertyValue>();
    for (let left = this.int(); left > 0; left--) {
      const name = this.text();
      const start = this.at;
      const value = this.value();
      if (value === null) continue;
      const isPlain = typeof value === 'object' ? value instanceof TypedNumber : this.buffer[start] !== TAG.char;
      properties[name] = isPlain
        ? (value as PropertyValue)
        : new NativeValue(textOf(value), this.buffer.subarray(start, this.at));
    }
    return properties;
  }
}

const textOf = (value: BodyValue) =>
  typeof value === 'string' ? value : Buffer.isBuffer(value) ? value.toString('base64') : jsonOf(value);

export function writeValue(writer: Writer, value: PropertyValue | null): void {
  if (typeof value === 'string') {
    // Java writes the values of properties and maps in modified UTF-8, but reads them as real UTF-8.
    if (value.length < LONG_STRING) writer.byte(TAG.string).text(value, true);
    else writer.byte(TAG.longString).sized(() => writer.characters(value, true));
  } else if (typeof value === 'boolean') writer.byte(TAG.boolean).boolean(value);
  else if (typeof value === 'number' && (value | 0) === value) writer.byte(TAG.int).int(value);
  else if (value === null) writer.byte(TAG.null);
  else if (!(value instanceof NativeValue)) writeNumber(writer, typedNumber(value));
  else if (value.encoded) writer.bytes(value.encoded);
  else writeValue(writer, String(value));
}

const EIGHT_BYTES = Buffer.alloc(8);

function writeNumber(writer: Writer, { type, digits }: TypedNumber): void {
  writer.byte(TAG[type]);
  if (type === 'byte' || type === 'short' || type === 'int') return void writer[type](Number(digits));
  const length =
    type === 'long'
      ? EIGHT_BYTES.writeBigInt64BE(BigInt(digits))
      : EIGHT_BYTES[type === 'float' ? 'writeFloatBE' : 'writeDoubleBE'](Number(digits));
  writer.bytes(EIGHT_BYTES.subarray(0, length));
}

export function writeMap(writer: Writer, entries: ReadonlyMap<string, PropertyValue | null>): void {
  writer.int(entries.size);
  for (const [name, value] of entries) writeValue(writer.text(name), value);
}
