// The steps of a path into JSON. Unlike those of RFC 9535, they may hold any formula, and start at any value.
import { isObject, type Json } from '../../formats/json.js';
import type { Scene } from '../../scene.js';
import { LIGHT, needWorkerIf } from '../../workers/workload.js';
import { decimal, whole } from './numbers.js';
import {
  containerOf,
  ifAny,
  isContainer,
  nothing,
  Numeral,
  spelled,
  termOfJson,
  type Formula,
  type Term,
} from './terms.js';

export interface PathStep {
  /** It can match several values, so the path gives an array. */
  readonly isPlural: boolean;
  select(parent: Json, scene: Scene, item: Term): Json[];
}

const childrenOf = (parent: Json): Json[] => (isContainer(parent) ? Object.values(parent) : []);

function member(parent: Json, key: Term): Json[] {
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

export const everyChild: PathStep = { isPlural: true, select: childrenOf };

/** A value and everything in it, for `..`. */
export const descent: PathStep = {
  isPlural: true,
  select(parent) {
    const all: Json[] = [];
    const visit = (value: Json): void =>
      void (isContainer(value) && all.push(value) && childrenOf(value).forEach(visit));
    visit(parent);
    return all;
  },
};

export const members = (keys: readonly Formula[]): PathStep => ({
  isPlural: keys.length > 1,
  select: (parent, scene, item) => keys.flatMap((key) => member(parent, key(scene, item))),
});

export const slice = (bounds: readonly (Formula | undefined)[]): PathStep => ({
  isPlural: true,
  select(parent, scene, item) {
    const [from, to, stride = 1] = bounds.map((bound) => bound && Number(spelled(bound(scene, item))));
    return Array.isArray(parent) ? parent.slice(from, to).filter((_, at) => at % stride === 0) : [];
  },
});

/** Tests each item of an array, or else the value itself. After `..` the items come by themselves. */
export const filter = (test: Formula, isAfterDescent: boolean): PathStep => ({
  isPlural: true,
  select: (parent, scene) =>
    (Array.isArray(parent) ? (isAfterDescent ? parent.filter((one) => !isContainer(one)) : parent) : [parent]).filter(
      (one) => test(scene, termOfJson(one)) === true,
    ),
});

export function follow(start: Formula, steps: readonly PathStep[]): Formula {
  if (steps.length === 0) return start;
  const isPlural = steps.some((step) => step.isPlural);
  return (scene, item) => {
    let found: Json[] = [containerOf(start(scene, item), scene) ?? nothing()];
    for (const step of steps) {
      found = found.flatMap((parent) => step.select(parent, scene, item));
      needWorkerIf(found.length > LIGHT.nodes);
    }
    return isPlural ? found : found.length > 0 ? termOfJson(found[0] as Json) : nothing();
  };
}

const itemsOf = (term: Term) => (Array.isArray(term) && term.length > 0 ? term : nothing());

function numbersIn(term: Term): number[] {
  const numbers = itemsOf(term)
    .map(termOfJson)
    .flatMap((one) => (one instanceof Numeral ? one.value : []));
  return numbers.length > 0 ? numbers : nothing();
}

const sum = (numbers: number[]) => numbers.reduce((total, one) => total + one);
const mean = (numbers: number[]) => sum(numbers) / numbers.length;
const count = (term: Term) => whole(Object.keys(isContainer(term) ? term : nothing()).length);

/** What may end a path, as in `$.prices.sum()`. */
export const PATH_FUNCTIONS: Record<string, (term: Term) => Term> = {
  length: count,
  size: count,
  keys: (term) => Object.keys(isContainer(term) ? term : nothing()),
  first: (term) => termOfJson(itemsOf(term)[0] as Json),
  last: (term) => termOfJson(itemsOf(term).at(-1) as Json),
  min: (term) => decimal(numbersIn(term).reduce((least, one) => Math.min(least, one))),
  max: (term) => decimal(numbersIn(term).reduce((most, one) => Math.max(most, one))),
  sum: (term) => decimal(sum(numbersIn(term))),
  avg: (term) => decimal(mean(numbersIn(term))),
  stddev(term) {
    const numbers = numbersIn(term);
    return decimal(Math.sqrt(mean(numbers.map((one) => one ** 2)) - mean(numbers) ** 2));
  },
};

/** In a filter, a path by itself asks whether there is such a value. */
export const asTest =
  (formula: Formula): Formula =>
  (scene, item) =>
    ifAny(() => formula(scene, item)) !== undefined;
