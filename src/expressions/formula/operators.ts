// The operators that every dialect builds in the same way, from its own ideas of order and equality.
import type { Operator } from './dialects.js';
import { isContainer, needs, Numeral, termOfJson, textOf, type Term } from './terms.js';

/** `order` gives a negative number, zero or a positive one. */
export const orderings = (order: (left: Term, right: Term) => number): Record<string, Operator> => ({
  '<': (left, right) => order(left, right) < 0,
  '<=': (left, right) => order(left, right) <= 0,
  '>': (left, right) => order(left, right) > 0,
  '>=': (left, right) => order(left, right) >= 0,
});

const itemsOf = (term: Term) => (Array.isArray(term) ? term.map(termOfJson) : needs('an array', term));
const sizeOf = (term: Term) => (isContainer(term) ? Object.keys(term) : textOf(term)).length;

/** The further operators of a filter. */
export function listOperators(areAlike: (left: Term, right: Term) => boolean): Record<string, Operator> {
  const isIn = (term: Term, list: Term) => itemsOf(list).some((item) => areAlike(term, item));
  return {
    in: isIn,
    nin: (left, right) => !isIn(left, right),
    subsetof: (left, right) => itemsOf(left).every((item) => isIn(item, right)),
    anyof: (left, right) => itemsOf(left).some((item) => isIn(item, right)),
    noneof: (left, right) => !itemsOf(left).some((item) => isIn(item, right)),
    contains: (left, right) => (Array.isArray(left) ? isIn(right, left) : textOf(left).includes(textOf(right))),
    size: (left, right) => sizeOf(left) === (right instanceof Numeral ? right.value : needs('a number', right)),
    empty: (left, right) => (sizeOf(left) === 0) === right,
  };
}
