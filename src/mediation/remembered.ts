import { Fault } from '../proxy/fault.js';

const MOST_NAMES = 10_000;
const MOST_CHARACTERS = 16 * 2 ** 20;

/** A part of a longer string would keep all of that one in memory. */
const copyOf = (text: string) => Buffer.from(text, 'utf16le').toString('utf16le');

/** Text that outlives a call. All proxies of a bridge share it, until the bridge stops. */
export class Remembered {
  readonly #values = new Map<string, string>();
  #characters = 0;

  get(name: string): string | undefined {
    return this.#values.get(name);
  }

  /** Undefined forgets the name. Nothing is evicted to make room, since a step may rely on any of it. */
  set(name: string, value: string | undefined): void {
    const sizeWith = (text: string | undefined) => (text === undefined ? 0 : name.length + text.length);
    const characters = this.#characters - sizeWith(this.#values.get(name)) + sizeWith(value);
    const isNew = value !== undefined && !this.#values.has(name);
    if (characters > MOST_CHARACTERS || (isNew && this.#values.size >= MOST_NAMES)) {
      const limit = `${MOST_NAMES} names and ${MOST_CHARACTERS} characters`;
      throw new Fault('internal', 'not-sent', `the bridge remembers at most ${limit}, and has no room for this value`);
    }
    this.#characters = characters;
    if (value === undefined) this.#values.delete(name);
    else this.#values.set(copyOf(name), copyOf(value));
  }
}
