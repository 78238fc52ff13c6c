// Text that outlives a call. All proxies of a bridge share it, until the bridge stops.
import { Fault } from '../../proxy/fault.js';

const MOST_NAMES = 10_000;
const MOST_CHARACTERS = 16 * 2 ** 20;
/** A call that has written more than this share of the room loses its values before any other call does. */
const HEAVY_SHARE = 0.01;

/** A part of a longer string would keep all of that one in memory. */
const copyOf = (text: string) => Buffer.from(text, 'utf16le').toString('utf16le');

/** Some of the names, oldest first, and the room that they take. */
class Tally {
  readonly names = new Set<string>();
  characters = 0;

  /** Of the room for names or the room for characters, whichever it takes more of. */
  get share(): number {
    return Math.max(this.names.size / MOST_NAMES, this.characters / MOST_CHARACTERS);
  }

  hasRoomFor(characters: number): boolean {
    return this.names.size < MOST_NAMES && this.characters + characters <= MOST_CHARACTERS;
  }
}

interface Entry {
  readonly name: string;
  readonly value: string;
  /** All that the same call wrote. Undefined for a fixed name. */
  readonly writer: Tally | undefined;
}

const sizeOf = ({ name, value }: Entry) => name.length + value.length;

/**
 * A name that is fixed in the configuration is never evicted, since steps may rely on it. Callers can make up any
 * number of computed names, so those make room for each other.
 */
export class Remembered {
  readonly #entries = new Map<string, Entry>();
  readonly #all = new Tally();
  readonly #fixed = new Tally();
  /** The least recently used comes first. */
  readonly #computed = new Tally();
  readonly #writers = new WeakMap<object, Tally>();
  readonly #heavyWriters = new Set<Tally>();

  get(name: string): string | undefined {
    const entry = this.#entries.get(name);
    if (entry?.writer) {
      this.#computed.names.delete(name);
      this.#computed.names.add(entry.name);
    }
    return entry?.value;
  }

  /** `computedBy` is the call that made the name up, and undefined for a fixed name. Gives how many were evicted. */
  set(name: string, value: string, computedBy: object | undefined): number {
    const old = this.#entries.get(name);
    const isFixed = !computedBy || (old !== undefined && !old.writer);
    const entry = { name: copyOf(name), value: copyOf(value), writer: isFixed ? undefined : this.#tallyOf(computedBy) };
    this.forget(name);
    if (!this.#fixed.hasRoomFor(sizeOf(entry))) {
      if (old) this.#add(old);
      const limit = `${MOST_NAMES} names and ${MOST_CHARACTERS} characters`;
      throw new Fault('internal', 'not-sent', `the bridge remembers at most ${limit}, and has no room for this value`);
    }
    let evicted = 0;
    for (; !this.#all.hasRoomFor(sizeOf(entry)); evicted++) this.forget(this.#nextToEvict());
    this.#add(entry);
    return evicted;
  }

  forget(name: string): void {
    const entry = this.#entries.get(name);
    if (!entry) return;
    this.#entries.delete(name);
    for (const tally of this.#talliesOf(entry)) {
      tally.names.delete(name);
      tally.characters -= sizeOf(entry);
    }
    if (entry.writer && entry.writer.share <= HEAVY_SHARE) this.#heavyWriters.delete(entry.writer);
  }

  #add(entry: Entry): void {
    this.#entries.set(entry.name, entry);
    for (const tally of this.#talliesOf(entry)) {
      tally.names.add(entry.name);
      tally.characters += sizeOf(entry);
    }
    if (entry.writer && entry.writer.share > HEAVY_SHARE) this.#heavyWriters.add(entry.writer);
  }

  #talliesOf({ writer }: Entry): Tally[] {
    return writer ? [this.#all, this.#computed, writer] : [this.#all, this.#fixed];
  }

  #tallyOf(call: object): Tally {
    const tally = this.#writers.get(call) ?? new Tally();
    this.#writers.set(call, tally);
    return tally;
  }

  /** The oldest name of the call that wrote the most, if any wrote much, and otherwise the least recently used. */
  #nextToEvict(): string {
    let heaviest: Tally | undefined;
    for (const writer of this.#heavyWriters) if (!heaviest || writer.share > heaviest.share) heaviest = writer;
    const [name] = (heaviest ?? this.#computed).names;
    return name as string;
  }
}
