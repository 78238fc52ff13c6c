import { calculate, compare, decimal, numeralOf } from './numbers.js';
import { isContainer, nothing, Numeral, spelled, termOfJson, textOf, type Term } from './terms.js';

type Operator = (left: Term, right: Term) => Term;

const canonical = (term: Term) => (term instanceof Numeral && !term.isWhole ? decimal(term.value).text : spelled(term));

/** Values are equal if they are spelled alike, so 5 equals '5' and not 5.0. */
const areEqual = (left: Term, right: Term) =>
  left === null || right === null ? left === right : canonical(left) === canonical(right);

const orderings = (order: (left: Term, right: Term) => number): Record<string, Operator> => ({
  '<': (left, right) => order(left, right) < 0,
  '<=': (left, right) => order(left, right) <= 0,
  '>': (left, right) => order(left, right) > 0,
  '>=': (left, right) => order(left, right) >= 0,
});

const byValue = (left: Term, right: Term) => compare(numeralOf(left), numeralOf(right));

export const COMPARISONS: Record<string, Operator> = {
  '==': areEqual,
  '!=': (left, right) => !areEqual(left, right),
  ...orderings(byValue),
};

export function arithmetic(operator: string, left: Term, right: Term): Term {
  if (operator === '+' && !(left instanceof Numeral)) return textOf(left) + textOf(right);
  return calculate(operator, numeralOf(left), numeralOf(right));
}

const areAlike = (left: Term, right: Term) =>
  left instanceof Numeral && right instanceof Numeral ? compare(left, right) === 0 : areEqual(left, right);

const itemsOf = (term: Term) => (Array.isArray(term) ? term.map(termOfJson) : nothing());
const isIn = (term: Term, list: Term) => itemsOf(list).some((item) => areAlike(term, item));
const sizeOf = (term: Term) => (isContainer(term) ? Object.keys(term) : textOf(term)).length;

/** In the filter of a path, numbers are compared by value, text has an order, and there are further operators. */
export const FILTER_COMPARISONS: Record<string, Operator> = {
  '==': areAlike,
  '!=': (left, right) => !areAlike(left, right),
  ...orderings((left, right) =>
    typeof left === 'string' && typeof right === 'string'
      ? Number(left > right) - Number(left < right)
      : byValue(left, right),
  ),
  in: isIn,
  nin: (left, right) => !isIn(left, right),
  subsetof: (left, right) => itemsOf(left).every((item) => isIn(item, right)),
  anyof: (left, right) => itemsOf(left).some((item) => isIn(item, right)),
  noneof: (left, right) => !itemsOf(left).some((item) => isIn(item, right)),
  contains: (left, right) => (Array.isArray(left) ? isIn(right, left) : textOf(left).includes(textOf(right))),
  size: (left, right) => sizeOf(left) === numeralOf(right).value,
  empty: (left, right) => (sizeOf(left) === 0) === right,
};
