// Replyway's own rules for formulas: decimal arithmetic, missing values that are passed on, and no quiet clash of types.
import type { Decimal } from 'decimal.js';
import type { Json } from '../../formats/json.js';
import { textOfBase64 } from '../../formats/text.js';
import { compareNumbers, decimalOf, digitsIn, divisorOf, numeralOf, remainderOf, Rounded } from './decimals.js';
import type { Dialect, Operator } from './dialects.js';
import { commonFunctions, COMMON_METHODS, type Implementation, type Method } from './functions.js';
import { listOperators, orderings } from './operators.js';
import {
  isAbsent,
  isContainer,
  isText,
  misfit,
  needs,
  Numeral,
  termOfJson,
  textOf,
  typeOf,
  type Term,
} from './terms.js';

function clash(left: Term, right: Term): never {
  const isNumberBesideText = [left, right].some(isText) && [left, right].some((term) => term instanceof Numeral);
  return misfit(
    isNumberBesideText ? 'it has a number, and text that spells none' : `it has ${typeOf(left)} and ${typeOf(right)}`,
  );
}

const areNumbers = (left: Term, right: Term) => digitsIn(left) !== undefined && digitsIn(right) !== undefined;

/** Undefined where the two cannot be compared. Two texts are compared as texts, so '007' is not '7'. */
function equality(left: Term, right: Term): boolean | undefined {
  if (isAbsent(left) || isAbsent(right)) return left === null && right === null;
  if (isText(left) && isText(right)) return textOf(left) === textOf(right);
  if (areNumbers(left, right)) return compareNumbers(left, right) === 0;
  if (typeOf(left) !== typeOf(right)) return undefined;
  return isContainer(left) && isContainer(right) ? haveEqualMembers(left, right) : left === right;
}

function haveEqualMembers(left: object, right: object): boolean {
  const others = new Map<string, Json>(Object.entries(right));
  const members = Object.entries(left) as [string, Json][];
  const isEqualToOther = ([key, member]: [string, Json]) =>
    others.has(key) && equality(termOfJson(member), termOfJson(others.get(key) as Json)) === true;
  return members.length === others.size && members.every(isEqualToOther);
}

const areEqual = (left: Term, right: Term) => equality(left, right) ?? clash(left, right);

/** NaN, which makes every comparison false, where a value is missing. */
function order(left: Term, right: Term): number {
  if (isAbsent(left) || isAbsent(right)) return NaN;
  if (areNumbers(left, right)) return compareNumbers(left, right);
  if (!isText(left) || !isText(right)) return clash(left, right);
  return Number(textOf(left) > textOf(right)) - Number(textOf(left) < textOf(right));
}

/** An operator that gives a missing value if either side is one. */
const passingOn =
  (operate: Operator): Operator =>
  (left, right) =>
    isAbsent(left) || isAbsent(right) ? undefined : operate(left, right);

function add(left: Term, right: Term): Term {
  if (isText(left) && isText(right)) return textOf(left) + textOf(right);
  if (areNumbers(left, right)) return numeralOf(decimalOf(left).plus(decimalOf(right)));
  return misfit(`it has ${typeOf(left)} and ${typeOf(right)}; to join them, use string()`);
}

const OPERATORS: Record<string, Operator> = {
  '==': areEqual,
  '!=': (left, right) => !areEqual(left, right),
  ...orderings(order),
  '+': passingOn(add),
  '-': passingOn((left, right) => numeralOf(decimalOf(left).minus(decimalOf(right)))),
  '*': passingOn((left, right) => numeralOf(decimalOf(left).times(decimalOf(right)))),
  '/': passingOn((left, right) => numeralOf(Rounded.div(decimalOf(left), divisorOf(right)))),
  '%': passingOn((left, right) => numeralOf(remainderOf(decimalOf(left), divisorOf(right)))),
};

/** A missing value is in no list, and has no size. */
const LIST_OPERATORS = Object.entries(listOperators((left, right) => equality(left, right) === true)).map(
  ([word, operate]): [string, Operator] => [
    word,
    (left, right) => (left === undefined || right === undefined ? word === 'nin' : operate(left, right)),
  ],
);

function integerOf(term: Term): number {
  const decimal = decimalOf(term);
  return decimal.isInteger() ? decimal.toNumber() : misfit('it needs a whole number');
}

const ofDecimals =
  (compute: (first: Decimal, ...others: Decimal[]) => Decimal): Implementation =>
  (_, first, ...others) =>
    numeralOf(compute(decimalOf(first), ...others.map(decimalOf)));

const MOST_PLACES = 200;

const round: Implementation = (_, term, given?) => {
  const places = given === undefined ? 0 : integerOf(given);
  if (Math.abs(places) > MOST_PLACES) misfit(`it cannot round to more than ${MOST_PLACES} places`);
  const decimal = decimalOf(term);
  return numeralOf(places < 0 ? decimal.toNearest(`1e${-places}`) : decimal.toDecimalPlaces(places));
};

/** A range that reaches past the text is cut to it. */
const subString: Implementation = (_, text, from, to?) =>
  textOf(text).slice(Math.max(0, integerOf(from)), to === undefined ? undefined : Math.max(0, integerOf(to)));

const base64decode: Implementation = (_, term) =>
  textOfBase64(textOf(term)) ?? misfit('the text is not base64 of UTF-8 text');

const toFloat = (term: Term) => numeralOf(decimalOf(term));
const toInteger = (term: Term) => numeralOf(decimalOf(term).trunc());

/** A method of the numbers in an array. An item that is null is left out, and one that is no number is an error. */
const ofNumbers =
  (compute: (numbers: Decimal[]) => Decimal, ofNone?: Term): Method =>
  (term) => {
    const items = Array.isArray(term) ? term : needs('an array', term);
    const numbers = items.filter((item) => item !== null).map((item) => decimalOf(termOfJson(item)));
    return numbers.length > 0 ? numeralOf(compute(numbers)) : ofNone;
  };

const sumOf = (numbers: Decimal[]) => numbers.reduce((total, one) => total.plus(one));
const meanOf = (numbers: Decimal[]) => Rounded.div(sumOf(numbers), numbers.length);

function deviationOf(numbers: Decimal[]): Decimal {
  const mean = meanOf(numbers);
  return Rounded.sqrt(meanOf(numbers.map((one) => one.minus(mean).pow(2))));
}

export const PLAIN: Dialect = {
  givesUp: false,
  stopsEarly: true,
  operators: OPERATORS,
  filterOperators: { ...OPERATORS, ...Object.fromEntries(LIST_OPERATORS) },
  negate: (term) => (isAbsent(term) ? undefined : numeralOf(decimalOf(term).negated())),
  functions: {
    ...commonFunctions({ integerOf, toInteger, toFloat, truncate: toInteger }),
    subString: { least: 2, most: 3, run: subString },
    base64decode: { least: 1, most: 1, run: base64decode },
    abs: { least: 1, most: 1, run: ofDecimals((number) => number.abs()) },
    ceil: { least: 1, most: 1, run: ofDecimals((number) => number.ceil()) },
    floor: { least: 1, most: 1, run: ofDecimals((number) => number.floor()) },
    round: { least: 1, most: 2, run: round },
    sqrt: { least: 1, most: 1, run: ofDecimals((number) => Rounded.sqrt(number)) },
    pow: { least: 2, most: 2, run: ofDecimals((base, exponent) => Rounded.pow(base, exponent)) },
    log: { least: 1, most: 2, run: ofDecimals((number, base?) => Rounded.log(number, base)) },
  },
  methods: {
    ...COMMON_METHODS,
    min: ofNumbers((numbers) => numbers.reduce((least, one) => (one.lessThan(least) ? one : least))),
    max: ofNumbers((numbers) => numbers.reduce((most, one) => (one.greaterThan(most) ? one : most))),
    sum: ofNumbers(sumOf, new Numeral('0')),
    avg: ofNumbers(meanOf),
    stddev: ofNumbers(deviationOf),
  },
};
