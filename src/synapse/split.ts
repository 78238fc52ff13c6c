// A mediator that copies a message. Each copy is a branch of `parallel` or `forEach`, and may go on past the mediator.
import type { State } from './flow.js';
import type { Tag } from './tag.js';
import type { Mapping, Step } from './translation.js';

/** The condition under which steps go on after a `gather`. */
export const HAS_GATHERED = '$var.gathered > 0';

let count = 0;

export class Split {
  /** The aggregate mediator that its copies reach, and whether only those that failed do. */
  aggregate: Tag | undefined;
  isGathered = false;
  /** What follows once the copies are gathered. */
  readonly after: Step[] = [];
  readonly #serial = ++count;

  constructor(
    /** `open` copies go on to an aggregate. The mediator of `closed` ones gathers them itself. */
    readonly kind: 'open' | 'closed' | 'parent',
    readonly step: Mapping,
    /** Of the message that was copied. */
    readonly state: State,
    readonly id?: string,
  ) {}

  /** This and the splits around it, from the inside. */
  get chain(): Split[] {
    return [this, ...(this.state.split?.chain ?? [])];
  }

  /** States are compared as JSON. */
  toJSON(): number {
    return this.#serial;
  }
}
