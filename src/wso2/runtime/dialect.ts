// The rules of WSO2's `${…}` expressions, which hold inside `wso2(…)`.
import type { Dialect, Operator } from '../../expressions/formula/dialects.js';
import {
  commonFunctions,
  COMMON_METHODS,
  type Implementation,
  type Method,
} from '../../expressions/formula/functions.js';
import { listOperators, orderings } from '../../expressions/formula/operators.js';
import {
  misfit,
  needs,
  Numeral,
  spelled,
  termOfJson,
  textOf,
  whole,
  type Term,
} from '../../expressions/formula/terms.js';
import { calculate, compare, decimal, numeralOf, roundTo } from './java-numbers.js';

const canonical = (term: Term) => (term instanceof Numeral && !term.isWhole ? decimal(term.value).text : spelled(term));

/** Values are equal if they are spelled alike, so 5 equals '5' and not 5.0. */
const areEqual = (left: Term, right: Term) =>
  left === null || right === null ? left === right : canonical(left) === canonical(right);

/** In a filter, numbers are compared by value. */
const areAlike = (left: Term, right: Term) =>
  left instanceof Numeral && right instanceof Numeral ? compare(left, right) === 0 : areEqual(left, right);

const byValue = (left: Term, right: Term) => compare(numeralOf(left), numeralOf(right));

/** In a filter, text has an order too. */
const byValueOrText = (left: Term, right: Term) =>
  typeof left === 'string' && typeof right === 'string'
    ? Number(left > right) - Number(left < right)
    : byValue(left, right);

const arithmetic =
  (operator: string): Operator =>
  (left, right) =>
    operator === '+' && !(left instanceof Numeral)
      ? textOf(left) + textOf(right)
      : calculate(operator, numeralOf(left), numeralOf(right));

const ARITHMETIC = Object.fromEntries(['+', '-', '*', '/', '%'].map((operator) => [operator, arithmetic(operator)]));

const numberOf = (term: Term) => numeralOf(term).value;
const integerOf = (term: Term) => (numeralOf(term).isWhole ? numberOf(term) : needs('a whole number', term));

function toInteger(term: Term): Numeral {
  const text = spelled(term);
  const numeral = /^[+-]?\d{1,40}$/.test(text) ? whole(BigInt(text)) : undefined;
  return numeral?.isWhole ? numeral : needs('a whole number', term);
}

function toFloat(term: Term): Numeral {
  const text = spelled(term).trim();
  return /^[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/.test(text) ? decimal(Number(text)) : needs('a number', term);
}

/** A whole number stays whole. */
const keepingType =
  (compute: (value: number) => number): Implementation =>
  (_, term) => {
    const { isWhole, value } = numeralOf(term);
    if (!isWhole) return decimal(compute(value));
    return compute(value) === value ? term : whole(compute(value));
  };

const round: Implementation = (_, term, places?) => {
  if (numeralOf(term).isWhole) return term;
  if (places === undefined) return whole(Math.round(numberOf(term)));
  return integerOf(places) > 0 ? roundTo(numberOf(term), integerOf(places)) : misfit('it needs at least one place');
};

const logarithm: Implementation = (_, term, base?) =>
  decimal(base ? Math.log(numberOf(term)) / Math.log(numberOf(base)) : Math.log10(numberOf(term)));

const subString: Implementation = (_, term, start, end?) => {
  const text = textOf(term);
  const from = integerOf(start);
  const to = end === undefined ? text.length : integerOf(end);
  return from < 0 || from > to || to > text.length ? misfit('the range is outside the text') : text.slice(from, to);
};

/** A method of the numbers in an array. Its other items are passed over. */
const ofNumbers =
  (compute: (numbers: number[]) => number): Method =>
  (term) => {
    const items = (Array.isArray(term) ? term : needs('an array', term)).map(termOfJson);
    const numbers = items.flatMap((item) => (item instanceof Numeral ? item.value : []));
    return numbers.length > 0 ? decimal(compute(numbers)) : undefined;
  };

const sum = (numbers: number[]) => numbers.reduce((total, one) => total + one);
const mean = (numbers: number[]) => sum(numbers) / numbers.length;

export const WSO2: Dialect = {
  givesUp: true,
  stopsEarly: false,
  operators: { ...ARITHMETIC, ...orderings(byValue), '==': areEqual, '!=': (left, right) => !areEqual(left, right) },
  filterOperators: {
    ...ARITHMETIC,
    ...orderings(byValueOrText),
    ...listOperators(areAlike),
    '==': areAlike,
    '!=': (left, right) => !areAlike(left, right),
  },
  negate: (term) => new Numeral(`-${numeralOf(term).text}`.replace('--', '')),
  functions: {
    ...commonFunctions({ integerOf, toInteger, toFloat, millisecondsOf: numberOf }),
    subString: { least: 2, most: 3, run: subString },
    abs: { least: 1, most: 1, run: keepingType(Math.abs) },
    ceil: { least: 1, most: 1, run: keepingType(Math.ceil) },
    floor: { least: 1, most: 1, run: keepingType(Math.floor) },
    round: { least: 1, most: 2, run: round },
    sqrt: { least: 1, most: 1, run: (_, term) => decimal(Math.sqrt(numberOf(term))) },
    pow: { least: 2, most: 2, run: (_, base, exponent) => decimal(numberOf(base) ** numberOf(exponent)) },
    log: { least: 1, most: 2, run: logarithm },
  },
  methods: {
    ...COMMON_METHODS,
    min: ofNumbers((numbers) => numbers.reduce((least, one) => Math.min(least, one))),
    max: ofNumbers((numbers) => numbers.reduce((most, one) => Math.max(most, one))),
    sum: ofNumbers(sum),
    avg: ofNumbers(mean),
    stddev: ofNumbers((numbers) => Math.sqrt(mean(numbers.map((one) => one ** 2)) - mean(numbers) ** 2)),
  },
};
