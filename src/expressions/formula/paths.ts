// The steps of a path into JSON. Unlike those of RFC 9535, they may hold any formula, and start at any value.
import { isObject, valueAt, type Json } from '../../formats/json.js';
import { anyAsJson } from '../readings.js';
import type { Scene } from '../scene.js';
import { containerOf, isContainer, isAbsent, spelled, termOfJson, type Formula, type Term } from './terms.js';

export interface Selector {
  /** It can match several values, so the path gives an array. */
  readonly isPlural: boolean;
  select(parent: Json, scene: Scene, item: Term): Json[];
}

const childrenOf = (parent: Json): Json[] => (isContainer(parent) ? Object.values(parent) : []);

function member(parent: Json, key: Term): Json[] {
  if (isAbsent(key)) return [];
  const name = spelled(key);
  const found = Array.isArray(parent)
    ? /^-?\d+$/.test(name)
      ? parent.at(Number(name))
      : undefined
    : isObject(parent) && Object.hasOwn(parent, name)
      ? parent[name]
      : undefined;
  return found === undefined ? [] : [found];
}

export const everyChild: Selector = { isPlural: true, select: childrenOf };

/** A value and everything in it, for `..`. */
export const descent: Selector = {
  isPlural: true,
  select(parent) {
    const all: Json[] = [];
    const visit = (value: Json): void =>
      void (isContainer(value) && all.push(value) && childrenOf(value).forEach(visit));
    visit(parent);
    return all;
  },
};

export const members = (keys: readonly Formula[]): Selector => ({
  isPlural: keys.length > 1,
  select: (parent, scene, item) => keys.flatMap((key) => member(parent, key(scene, item))),
});

export const slice = (bounds: readonly (Formula | undefined)[]): Selector => ({
  isPlural: true,
  select(parent, scene, item) {
    const [from, to, stride = 1] = bounds.map((bound) => bound && Number(spelled(bound(scene, item))));
    return Array.isArray(parent) ? parent.slice(from, to).filter((_, at) => at % stride === 0) : [];
  },
});

/** Tests each item of an array, or else the value itself. After `..` the items come by themselves. */
export const filter = (test: Formula, isAfterDescent: boolean): Selector => ({
  isPlural: true,
  select: (parent, scene) =>
    (Array.isArray(parent) ? (isAfterDescent ? parent.filter((one) => !isContainer(one)) : parent) : [parent]).filter(
      (one) => test(scene, termOfJson(one)) === true,
    ),
});

/** `noMatches` is what it gives where it can match several values, and matches none. */
export function follow(start: Formula, steps: readonly Selector[], noMatches: Json[]): Formula {
  const isPlural = steps.some((step) => step.isPlural);
  return (scene, item) => {
    const container = containerOf(start(scene, item), scene);
    if (!container) return undefined;
    let found: Json[] = [container];
    for (const step of steps) found = found.flatMap((parent) => step.select(parent, scene, item));
    if (isPlural) return found.length > 0 ? found : noMatches;
    return found.length > 0 ? termOfJson(found[0] as Json) : undefined;
  };
}

/**
 * A faster way to follow `$.a.b`, the commonest path. `whole` makes the exact form of all the payload, where this needs
 * only that of what it finds.
 */
export function followNames(names: readonly string[], whole: Formula): Formula {
  return (scene, item) => {
    const { run } = scene;
    if (!run.parsedPayload && run.message.body.length === 0) return whole(scene, item);
    const document = run.parsedPayload ?? scene.read(anyAsJson);
    const found = valueAt(document.value, names);
    return found === undefined ? whole(scene, item) : termOfJson(document.exactPart(found, names));
  };
}
