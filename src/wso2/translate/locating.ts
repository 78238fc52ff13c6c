// Finds the element of a Synapse file that a part of the translated definitions came from.
import type { Location, Path } from '../../config/problems.js';
import type { Step } from './steps.js';

/** A step that is one word, such as `respond`, is no object. So its origin is kept with its list and the step before it. */
export class WordOrigins {
  readonly #byNeighbour = new WeakMap<object, { readonly word: string; readonly location: Location }>();

  /** Notes where the last of these steps was written, if it is a word. */
  noteLast(steps: readonly Step[], location: Location): void {
    const word = steps.at(-1);
    if (typeof word !== 'string') return;
    for (const neighbour of neighboursOf(steps, steps.length - 1)) this.#byNeighbour.set(neighbour, { word, location });
  }

  /** A step's copy has the same word after it. */
  noteCopy(step: object, copy: object): void {
    const origin = this.#byNeighbour.get(step);
    if (origin) this.#byNeighbour.set(copy, origin);
  }

  at(steps: readonly unknown[], index: number): Location | undefined {
    const origins = neighboursOf(steps, index).map((neighbour) => this.#byNeighbour.get(neighbour));
    return origins.find((origin) => origin?.word === steps[index])?.location;
  }
}

function neighboursOf(steps: readonly unknown[], index: number): object[] {
  const earlier = steps.slice(0, index).findLast((step) => typeof step === 'object');
  return earlier ? [earlier, steps] : [steps];
}

interface Origins {
  readonly origins: WeakMap<object, Location>;
  readonly wordOrigins: WordOrigins;
}

/** The place of the nearest part of `path` that was written. Only a part that was written itself gets its element's name. */
export function locateIn(
  definitions: object,
  path: Path,
  { origins, wordOrigins }: Origins,
  start: Location,
): Location {
  let part: unknown = definitions;
  let location = start;
  for (const key of path) {
    const whole = part;
    part = (whole as Record<PropertyKey, unknown> | undefined)?.[key];
    const isWord = typeof part === 'string' && Array.isArray(whole);
    const own = isWord ? wordOrigins.at(whole, Number(key)) : origins.get(part as object);
    // A word that no mediator stands for, such as the `drop` at the end of a sequence, goes with the step before it.
    const near = isWord && origins.get(neighboursOf(whole, Number(key))[0] as object);
    location = own ?? { ...(near || location), element: undefined };
  }
  return location;
}
