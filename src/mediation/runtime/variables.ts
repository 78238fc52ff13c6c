// The variables of a run, counted in its memory budget. Forks share one map until one of them writes.
import type { Lease } from '../../proxy/memory/budget.js';
import { sizeOf, type Value } from '../../expressions/values.js';
import { copyOfMap } from './copy-of-map.js';

/** Variables as they were at one moment. */
export interface FrozenVariables {
  readonly values: ReadonlyMap<string, Value>;
  readonly bytes: number;
}

export const NO_VARIABLES: FrozenVariables = { values: new Map(), bytes: 0 };

export class Variables {
  #values: ReadonlyMap<string, Value>;
  #bytes: number;
  /** The same map as `#values` while nobody else has it, and so it may be changed in place. */
  #unshared: Map<string, Value> | undefined;

  constructor(
    { values, bytes }: FrozenVariables,
    private readonly memory: Lease | undefined,
  ) {
    this.#values = values;
    this.#bytes = bytes;
  }

  /** For reading now. Use `freeze` for what must not change later. */
  get current(): ReadonlyMap<string, Value> {
    return this.#values;
  }

  /** About how much memory the values take. */
  get bytes(): number {
    return this.#bytes;
  }

  get(name: string): Value {
    return this.#values.get(name);
  }

  set(name: string, value: Value): void {
    this.#count(sizeOf(value) - sizeOf(this.get(name)));
    this.#writable().set(name, value);
  }

  delete(name: string): void {
    if (!this.#values.has(name)) return;
    this.#count(-sizeOf(this.get(name)));
    this.#writable().delete(name);
  }

  freeze(): FrozenVariables {
    this.#unshared = undefined;
    return { values: this.#values, bytes: this.#bytes };
  }

  replaceWith({ values, bytes }: FrozenVariables): void {
    this.#count(bytes - this.#bytes);
    this.#values = values;
    this.#unshared = undefined;
  }

  #writable(): Map<string, Value> {
    this.#unshared ??= copyOfMap(this.#values);
    this.#values = this.#unshared;
    return this.#unshared;
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    this.memory?.add(bytes);
  }
}
