// How a template writes its values, so that none can change the structure of the text around it.
import { stringOf, type Value } from '../values.js';

/** Where one `{{ }}` stands in its template. */
export interface Place {
  /** The `opening` of the value before it, and the literal text since that value. */
  readonly before: string;
  readonly expression: string;
  /** The literal text up to the next value. */
  readonly after: string;
  readonly isLast: boolean;
}

export interface Writer {
  readonly write: (value: Value) => string;
  /**
   * Short text that leaves the same string, attribute or section open as all the text so far. It stands for that text
   * when the next value is met, so none is read twice.
   */
  readonly opening?: string;
}

/** Gives the way to write the value in a place. Throws where no value could stand safely. */
export type Escaping = (place: Place) => Writer;

export const asPlainText: Escaping = () => ({ write: stringOf });
