// Members of an object that get their value when they are first read.
import { setMember } from '../../formats/json.js';
import { memoize } from '../../proxy/memoize.js';

const READ = Symbol('read');

interface Lazy extends Record<string, unknown> {
  [READ](name: string): unknown;
}

/** All objects share these. V8 puts a getter among its lasting objects, so one for each call would keep that call in memory. */
const descriptorFor = memoize((name): PropertyDescriptor & ThisType<Lazy> => ({
  enumerable: true,
  configurable: true,
  get() {
    const value = this[READ](name);
    setMember(this, name, value);
    return value;
  },
  set(value: unknown) {
    setMember(this, name, value);
  },
}));

/** Gives an object these members. `read` is called at most once for each, and not for one that is set first. */
export function defineLazily(object: object, names: Iterable<string>, read: (name: string) => unknown): void {
  Object.defineProperty(object, READ, { value: read });
  for (const name of names) Object.defineProperty(object, name, descriptorFor(name));
}

/** True for a lazy member that has been neither read nor set. */
export const isUntouched = (object: object, name: string): boolean =>
  Object.getOwnPropertyDescriptor(object, name)?.get !== undefined;
