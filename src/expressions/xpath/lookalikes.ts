// XPath that looks like a formula, such as `$var.total > 1000`, and would quietly give another answer than one.
import { unfit } from '../../formats/limits.js';
import type { XPathValue } from '../../formats/xml/xpath-engine.js';
import { print } from '../print.js';
import { holesIn, type Lookup, type XPath, type XPathPart, type XPathPiece } from '../tree.js';
import { joinedCountOf, jsonTextIn, stringOf, xmlTextIn, type Value } from '../values.js';

const TAKES_NUMBERS = /^([<>]=?|[-+*]|div|mod)$/;
const XPATH_NUMBER = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** A look-up with the text on either side of it. */
interface PlacedLookup {
  readonly lookup: Lookup;
  readonly before: readonly XPathPiece[];
  readonly after: readonly XPathPiece[];
}

/** The whole, and the arguments of each call in it. */
const partsOf = ({ whole }: XPath): XPathPart[] => [
  whole,
  ...[...holesIn(whole)].flatMap((hole) => (hole.kind === 'function' ? hole.given : [])),
];

function lookupsIn(tree: XPath): PlacedLookup[] {
  return partsOf(tree).flatMap(({ pieces }) =>
    pieces.flatMap((piece, at) => {
      if (typeof piece === 'string' || piece.kind !== 'value' || piece.value.kind !== 'lookup') return [];
      // The nearest piece comes first.
      const before = pieces.slice(Math.max(0, at - 3), at).reverse();
      return { lookup: piece.value, before, after: pieces.slice(at + 1, at + 4) };
    }),
  );
}

const fits = (piece: XPathPiece | undefined, pattern: RegExp) => typeof piece === 'string' && pattern.test(piece);

const isTakenAsNumber = ({ before, after }: PlacedLookup) =>
  !fits(after[0], /^[/[|]/) && (fits(before[0], TAKES_NUMBERS) || fits(after[0], TAKES_NUMBERS));

/**
 * The look-ups that an XPath only ever takes as numbers. One that it also reads in another way may well be text, as in
 * `$var.limit > 5 or $var.limit = 'none'`. The bridge's own facts, such as a status, are left out.
 */
export function numericLookupsIn(tree: XPath): Lookup[] {
  const placed = lookupsIn(tree).filter(({ lookup }) => !/^(message|fault|system)$/.test(lookup.scope));
  const readOtherwise = new Set(placed.filter((one) => !isTakenAsNumber(one)).map(({ lookup }) => print(lookup)));
  return placed.map(({ lookup }) => lookup).filter((lookup) => !readOtherwise.has(print(lookup)));
}

/** Fails the call for a value that XPath would take as NaN. A missing value passes, and so do several nodes. */
export function assertNumber(value: Value, lookup: Lookup, { source }: XPath): void {
  if (typeof value !== 'string' && typeof value !== 'object') return;
  if (joinedCountOf(value) || xmlTextIn(value) || /^(null|true|false)$/.test(jsonTextIn(value) ?? '')) return;
  const text = stringOf(value).trim();
  if (text !== '' && !XPATH_NUMBER.test(text))
    throw unfit(`${source} cannot be worked out: ${print(lookup)} is not a number`);
}

const comparesWithConstant = ([operator, operand, next]: readonly XPathPiece[]) =>
  fits(operator, /^!?=$/) && fits(operand, /^(null|true|false)$/) && !fits(next, /^[/[@:$]/);

/** A whole number that is too large for a double to hold, and whose last digits seem to matter. */
const isTooLong = (digits: string) => !Number.isSafeInteger(Number(digits)) && /^-?\d{15,}[1-9]0*$/.test(digits);

/** Fails the call for a result whose last digits XPath has made up. */
export function assertNotRounded(value: XPathValue, { source }: XPath): void {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return;
  if (/\.\d{15}/.test(value.toExponential()))
    throw unfit(`${source} cannot be worked out: a number has more digits than XPath keeps; a formula keeps them all`);
}

/** A long number in the source that would equal its neighbours. One that is only a bound does no harm. */
function longLiteralIn(tree: XPath): string | undefined {
  for (const { pieces } of partsOf(tree)) {
    for (const [at, piece] of pieces.entries()) {
      const isBound = fits(pieces[at - 1], /^[<>]=?$/) || fits(pieces[at + 1], /^[<>]=?$/);
      if (typeof piece === 'string' && isTooLong(piece) && !isBound) return piece;
    }
  }
  return undefined;
}

/** Why an XPath can never give what it was written for, if it can not. */
export function mistakeIn(tree: XPath): string | undefined {
  const literal = longLiteralIn(tree);
  if (literal)
    return `${tree.source} is read as XPath, which rounds ${literal}; put that in quotes, or start it with = to make it a formula`;
  for (const { before, after } of lookupsIn(tree)) {
    if (after[0] === '[' && after[1] === '0' && after[2] === ']')
      return `${tree.source} is read as XPath, which counts from 1; start it with = to make it a formula`;
    if (tree.startsAtPayload && (comparesWithConstant(before) || comparesWithConstant(after))) {
      const advice = 'start it with = to make it a formula, in which exists() asks whether there is a value';
      return `${tree.source} is read as XPath, which takes null, true and false for names of elements; ${advice}`;
    }
  }
  return undefined;
}
