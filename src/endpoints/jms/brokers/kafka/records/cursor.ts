// Reads the fields of records from bytes that may arrive in pieces.
import { isUtf8 } from 'node:buffer';
import type { Pieces } from './codecs.js';
import type { Field } from './record.js';

/** The most bytes that a number takes. */
export const LONGEST_VARINT = 10;

/** A reader calls `gather` for the bytes that it needs, and can then read them without waiting. */
export class Cursor {
  #at = 0;
  /** How many bytes came before those that it holds. */
  #passed = 0;

  constructor(
    private held: Buffer,
    private pieces?: Pieces,
  ) {}

  get position(): number {
    return this.#passed + this.#at;
  }

  /** Whether `gather` has anything to do for so many bytes. */
  lacks(bytes: number): boolean {
    return this.pieces !== undefined && this.held.length - this.#at < bytes;
  }

  /** Takes pieces until it holds so many bytes, or there are no more. */
  async gather(bytes: number): Promise<void> {
    const parts = this.#at < this.held.length ? [this.held.subarray(this.#at)] : [];
    for (let length = this.held.length - this.#at; this.pieces && length < bytes;) {
      const piece = await this.pieces.next();
      if (piece.done) this.pieces = undefined;
      else {
        parts.push(piece.value);
        length += piece.value.length;
      }
    }
    this.#passed += this.#at;
    this.#at = 0;
    this.held = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  }

  /** Moves on to a position, and keeps nothing that lies before it. */
  async skipTo(position: number): Promise<void> {
    while (this.lacks(position - this.position)) {
      this.#at = this.held.length;
      await this.gather(1);
    }
    this.skip(position - this.position);
  }

  skip(bytes: number): void {
    this.#advance(bytes);
  }

  freeWhatWasRead(): void {
    this.held = Buffer.from(this.held.subarray(this.#at));
    this.#passed += this.#at;
    this.#at = 0;
  }

  /** Frees what an unfinished codec holds. */
  close(): void {
    void this.pieces?.return?.();
  }

  varint(): number {
    let zigzag = 0;
    for (let scale = 1; ; scale *= 0x80) {
      const byte = this.held[this.#advance(1)] as number;
      zigzag += (byte & 0x7f) * scale;
      if (byte < 0x80) return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    }
  }

  /** A copy, since a slice would keep all that was fetched with it in memory. A length of -1 stands for null. */
  bytes(length: number): Buffer | null {
    if (length < 0) return null;
    const copy = Buffer.allocUnsafe(length);
    this.held.copy(copy, 0, this.#advance(length), this.#at);
    return copy;
  }

  field(length: number): Field {
    if (length < 0) return null;
    const start = this.#advance(length);
    const text = this.held.toString('utf8', start, this.#at);
    if (!text.includes('\uFFFD')) return text;
    const bytes = this.held.subarray(start, this.#at);
    return isUtf8(bytes) ? text : Buffer.from(bytes);
  }

  /** Gives the place at which the bytes begin. */
  #advance(bytes: number): number {
    const start = this.#at;
    this.#at += bytes;
    if (this.#at > this.held.length) throw new Error('it ends inside a record');
    return start;
  }
}
