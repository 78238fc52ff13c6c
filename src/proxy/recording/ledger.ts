// What all the sections of one recording share: the room that is left, and the secrets that have passed.
import { HIDDEN, isSecretName, partsOfCredential } from '../secrets.js';
import { Excerpt, excerptOfText } from './excerpts.js';

/** Characters of bodies and values in one trace. Beyond them, it still says which steps ran. */
const MOST_TEXT = 262_144;
/** Steps, messages, headers, changes and lines in one trace. */
const MOST_ITEMS = 2000;
/** A text this short costs no more than its item, and so is kept when there is no room for longer ones. */
const SHORT_TEXT = 120;
/** A shorter value under a secret's name is a flag, such as `hasToken: true`, and would match ordinary text. */
export const SHORTEST_FOUND_SECRET = 6;
const LONGEST_SECRET = 16_384;

const LEFT_OUT = new Excerpt('(left out, as the trace is full)');
const SECRET = new Excerpt(HIDDEN);

export class Ledger {
  /** The values of the headers and variables that have a secret's name. They are hidden wherever else they appear too. */
  readonly secrets = new Set<string>();
  #text = 0;
  #items = 0;
  #runningSections = 0;

  /** `onOver` is called when the last section has ended. */
  constructor(private readonly onOver: () => void) {}

  /** Some item was refused. */
  get hasOverflowed(): boolean {
    return this.#items > MOST_ITEMS;
  }

  /** Counts one item, and says whether there is room for it. */
  takeItem(): boolean {
    return ++this.#items <= MOST_ITEMS;
  }

  keep(text: string | Excerpt): Excerpt {
    const excerpt = typeof text === 'string' ? excerptOfText(text) : text;
    const { length } = excerpt.withMargins;
    if (length <= SHORT_TEXT) return excerpt;
    if (this.#text + length > MOST_TEXT) return LEFT_OUT;
    this.#text += length;
    return excerpt;
  }

  /** Keeps the value of a header or a variable, unless its name says that it is a secret. */
  keepValue(name: string, value: string): Excerpt {
    if (!isSecretName(name)) return this.keep(value);
    if (value.length >= SHORTEST_FOUND_SECRET && value.length <= LONGEST_SECRET) {
      for (const secret of partsOfCredential(value)) this.secrets.add(secret);
    }
    return SECRET;
  }

  noteStart(): void {
    this.#runningSections++;
  }

  noteEnd(): void {
    if (--this.#runningSections === 0) this.onOver();
  }
}
