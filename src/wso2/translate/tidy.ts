// Shortens translated definitions without changing what they do.
import type { Mapping } from './translation.js';

/** The condition under which steps go on after a `gather`. */
export const HAS_GATHERED = '$var.gathered > 0';

/** Keys whose empty value says something, or must be there. */
const KEPT_EMPTY = /^(proxies|keepHeaders|onFault|cases|steps|settings|(target|sequence)\d+)$/;
const MERGED = ['setHeader', 'setVariable', 'set'];

const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Leaves out what says nothing, and joins neighbouring steps of one kind. It works in place, to keep their origins. */
export function tidy<Part>(part: Part): Part {
  if (typeof part !== 'object' || part === null) return part;
  Object.values(part).forEach(tidy);
  if (Array.isArray(part)) {
    flattenGathering(part);
    for (let at = part.length - 1; at > 0; at--) if (merge(part[at - 1], part[at])) part.splice(at, 1);
    return part;
  }
  const isCase = 'then' in part && !('if' in part);
  for (const [key, value] of Object.entries(part) as [string, unknown][]) {
    const isEmpty = typeof value === 'object' && value !== null && Object.keys(value).length === 0;
    if (value === undefined || (isEmpty && !KEPT_EMPTY.test(key) && !isCase)) Reflect.deleteProperty(part, key);
  }
  return part;
}

/** Lifts the steps after a `gather` out of the test for its results, or drops the test where nothing is gathered. */
function flattenGathering(steps: unknown[]): void {
  const [fork, test] = [steps.at(-2), steps.at(-1)];
  if (!isMapping(fork) || !isMapping(test) || test.if !== HAS_GATHERED || !('else' in test)) return;
  const [after = [], otherwise = []] = [test.then, test.else] as unknown[][];
  steps.splice(-1, 1, ...(fork.gather ? [{ if: '$var.gathered = 0', then: otherwise }, ...after] : otherwise));
}

function merge(earlier: unknown, later: unknown): boolean {
  if (!isMapping(earlier) || !isMapping(later)) return false;
  const kind = MERGED.find((key) => key in earlier && key in later);
  const [one, other] = [earlier[kind ?? ''], later[kind ?? '']];
  // A name that is set twice, or a number as a name, would change the order.
  if (!isMapping(one) || !isMapping(other) || Object.keys(other).some((name) => name in one || /^\d+$/.test(name)))
    return false;
  Object.assign(one, other);
  return true;
}
