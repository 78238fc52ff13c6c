// The rules by which a formula computes. Replyway's own are in plain.ts, and another product's can be registered.
import type { FunctionTable, Method } from './functions.js';
import type { Term } from './terms.js';

export type Operator = (left: Term, right: Term) => Term;

export interface Dialect {
  /**
   * A value that is missing, or of the wrong type, leaves the whole formula without a value. Otherwise a missing value is
   * passed on, and a wrong type fails the call.
   */
  readonly givesUp: boolean;
  /** `and` and `or` leave their right side alone once the left one decides. */
  readonly stopsEarly: boolean;
  /** Arithmetic and comparisons, by their signs. */
  readonly operators: Readonly<Record<string, Operator>>;
  /** The same inside the filter of a path. */
  readonly filterOperators: Readonly<Record<string, Operator>>;
  negate(this: void, term: Term): Term;
  readonly functions: FunctionTable;
  /** What may end a path, as in `$.prices.sum()`. */
  readonly methods: Readonly<Record<string, Method>>;
}

const loaders = new Map<string, () => Promise<Dialect>>();

/** Makes `name(…)` compute what is inside it by these rules. They are loaded with the first formula that uses them. */
export const registerDialect = (name: string, load: () => Promise<Dialect>): void => void loaders.set(name, load);

export const isDialect = (name: string): boolean => loaders.has(name);

export const loadDialect = (name: string): Promise<Dialect> => (loaders.get(name) as () => Promise<Dialect>)();
