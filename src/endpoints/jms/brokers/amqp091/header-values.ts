// Reads and writes the values of AMQP headers. amqplib's own reader forgets a number's type, and rounds a long.
import type { ChannelModel } from 'amqplib';
import { MAX_DEPTH } from '../../../../formats/limits.js';
import { emptyRecord, NativeValue, TypedNumber } from '../../../../proxy/message.js';
import { floatingNumber, jsonOf, typedNumber, type BodyValue } from '../../body-values.js';
import type { PropertyValue } from '../../connection.js';

/** A message's headers, as a connection gives them after `readHeadersExactly`. */
export type ExactHeaders = Readonly<Record<string, PropertyValue | null>>;

/** A header of a type that JMS lacks, such as bytes or a table. It shows as text, and keeps its type on RabbitMQ. */
export class AmqpValue extends NativeValue {
  constructor(
    text: string,
    /** What amqplib writes as the same value. */
    readonly field: unknown,
    /** How many bytes that takes. */
    readonly size: number,
  ) {
    super(text);
  }
}

/** What amqplib writes as this value, in its own type. */
export function fieldOf(value: PropertyValue | null): unknown {
  if (value instanceof AmqpValue) return value.field;
  if (value instanceof NativeValue) return String(value);
  if (typeof value !== 'number' && !(value instanceof TypedNumber)) return value;
  const { type, digits } = typedNumber(value);
  // RabbitMQ has no NaN and no infinity.
  if (!Number.isFinite(Number(digits))) return digits;
  if (type !== 'long') return { '!': type, value: Number(digits) };
  const long = BigInt(digits);
  return BigInt.asIntN(64, long) === long ? { '!': type, value: long } : digits;
}

/** One value, as Replyway shows it and as amqplib writes it. */
interface Read {
  readonly shown: BodyValue;
  readonly field: unknown;
}

/** Reads a header table that amqplib has already found to be well formed. */
class TableReader {
  constructor(
    private readonly bytes: Buffer,
    private at: number,
  ) {}

  headers(): ExactHeaders {
    const headers = emptyRecord<PropertyValue | null>();
    for (const end = this.#endOfContainer(); this.at < end;) {
      const name = this.#name();
      const start = this.at;
      const scalar = this.#scalar();
      if (scalar !== undefined) {
        headers[name] = scalar;
        continue;
      }
      const { shown, field } = this.#value(0);
      const text = Buffer.isBuffer(shown) ? shown.toString('base64') : jsonOf(shown);
      headers[name] = new AmqpValue(text, field, this.at - start);
    }
    return headers;
  }

  /** Reads a value that JMS has too, or else reads nothing. Java has no unsigned numbers, so those are widened. */
  #scalar(): string | number | boolean | TypedNumber | null | undefined {
    const { bytes } = this;
    switch (this.#tag()) {
      case 'S':
        return this.#sized().toString();
      case 't':
        return bytes[this.#skip(1)] !== 0;
      case 'V':
        return null;
      case 'I':
        return bytes.readInt32BE(this.#skip(4));
      case 'u':
        return bytes.readUInt16BE(this.#skip(2));
      case 'b':
        return new TypedNumber('byte', String(bytes.readInt8(this.#skip(1))));
      case 'B':
        return new TypedNumber('short', String(bytes.readUInt8(this.#skip(1))));
      case 's':
        return new TypedNumber('short', String(bytes.readInt16BE(this.#skip(2))));
      case 'i':
        return new TypedNumber('long', String(bytes.readUInt32BE(this.#skip(4))));
      case 'l':
      case 'L':
        return new TypedNumber('long', String(bytes.readBigInt64BE(this.#skip(8))));
      case 'f':
        return floatingNumber('float', bytes.readFloatBE(this.#skip(4)));
      case 'd':
        return floatingNumber('double', bytes.readDoubleBE(this.#skip(8)));
      default:
        this.at--;
        return undefined;
    }
  }

  #value(depth: number): Read {
    const scalar = this.#scalar();
    if (scalar !== undefined) return { shown: scalar, field: fieldOf(scalar) };
    const tag = this.#tag();
    if (tag === 'T') return this.#timestamp();
    if (tag === 'D') return this.#decimal();
    if (tag === 'A' && depth < MAX_DEPTH) return this.#list(depth + 1);
    if (tag === 'F' && depth < MAX_DEPTH) return this.#table(depth + 1);
    // A copy, since a slice would keep all that was read with it in memory.
    const bytes = Buffer.from(this.#sized());
    return { shown: bytes, field: bytes };
  }

  #timestamp(): Read {
    const seconds = this.bytes.readBigUInt64BE(this.#skip(8));
    return { shown: new TypedNumber('long', String(seconds)), field: { '!': 'timestamp', value: seconds } };
  }

  #decimal(): Read {
    const places = this.bytes.readUInt8(this.#skip(1));
    const digits = this.bytes.readUInt32BE(this.#skip(4));
    // The Java client writes a negative one with a sign, which amqplib takes for a digit.
    return { shown: Number(`${digits | 0}e-${places}`), field: { '!': 'decimal', value: { places, digits } } };
  }

  #list(depth: number): Read {
    const items: Read[] = [];
    for (const end = this.#endOfContainer(); this.at < end;) items.push(this.#value(depth));
    return { shown: items.map(({ shown }) => shown), field: items.map(({ field }) => field) };
  }

  #table(depth: number): Read {
    const shown = new Map<string, BodyValue>();
    const fields = emptyRecord<unknown>();
    for (const end = this.#endOfContainer(); this.at < end;) {
      const name = this.#name();
      const entry = this.#value(depth);
      shown.set(name, entry.shown);
      fields[name] = entry.field;
    }
    return { shown, field: { '!': 'table', value: fields } };
  }

  #tag(): string {
    return String.fromCharCode(this.bytes.readUInt8(this.#skip(1)));
  }

  #name(): string {
    const length = this.bytes.readUInt8(this.#skip(1));
    return this.bytes.toString('utf8', this.#skip(length), this.at);
  }

  #sized(): Buffer {
    const length = this.bytes.readUInt32BE(this.#skip(4));
    return this.bytes.subarray(this.#skip(length), this.at);
  }

  #endOfContainer(): number {
    const length = this.bytes.readUInt32BE(this.#skip(4));
    return this.at + length;
  }

  /** Gives the position of the bytes that it passes. */
  #skip(length: number): number {
    this.at += length;
    return this.at - length;
  }
}

/** What this file relies on in amqplib 2.4. `recvFrame` calls itself until `unparsed` starts with a whole frame. */
interface FrameSource {
  readonly unparsed: { readonly bytes: Buffer };
  recvFrame: () => false | { readonly fields?: { headers?: Record<string, unknown> } };
}

/** The layout of the frame that holds a message's properties. */
const PROPERTIES_FRAME = { sizeAt: 3, bytesBesidePayload: 8, flagsAt: 19, fieldsAt: 21 };
/** The flags of the content type and the content encoding, which come before the headers. */
const FLAGS_OF_EARLIER_FIELDS = [0x8000, 0x4000];

const isExact = (value: unknown) => typeof value === 'string' || typeof value === 'boolean';

const startsWithWholeFrame = (bytes: Buffer) =>
  bytes.length >= PROPERTIES_FRAME.bytesBesidePayload &&
  bytes.length >= PROPERTIES_FRAME.bytesBesidePayload + bytes.readUInt32BE(PROPERTIES_FRAME.sizeAt);

function headersIn(frame: Buffer): ExactHeaders {
  const flags = frame.readUInt16BE(PROPERTIES_FRAME.flagsAt);
  let at = PROPERTIES_FRAME.fieldsAt;
  for (const flag of FLAGS_OF_EARLIER_FIELDS) if (flags & flag) at += 1 + frame.readUInt8(at);
  return new TableReader(frame, at).headers();
}

/** Gives every message that arrives on this connection `ExactHeaders`. */
export function readHeadersExactly(model: ChannelModel): void {
  const source = model.connection as unknown as FrameSource;
  const nextFrame = source.recvFrame.bind(source);
  source.recvFrame = () => {
    const { bytes } = source.unparsed;
    const frame = nextFrame();
    const fields = frame ? frame.fields : undefined;
    if (fields?.headers && startsWithWholeFrame(bytes) && !Object.values(fields.headers).every(isExact)) {
      fields.headers = headersIn(bytes);
    }
    return frame;
  };
}
