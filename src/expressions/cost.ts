// Works out from an expression's tree how its time can grow with what it reads.
import { costOfPower, highest, powerOf, type Cost } from '../formats/cost.js';
import { costOfPattern } from '../formats/pattern-cost.js';
import { patternOf, wholePattern } from '../formats/patterns.js';
import { analyse, isOfFaultBody, isOfVariable, isOfWholePayload } from './analyse.js';
import { childrenOf, childrenOfStep, literalIn, type Tree, type TreeOf } from './tree.js';
import type { XPathPart, XPathPiece } from './tree.js';

const UNBOUNDED = powerOf('unbounded');

export const costOfTrees = (trees: readonly Tree[]): Cost =>
  highest(trees.map((tree) => costOfPower(powerOfTree(tree, 0))));

/**
 * The power of the input's size with which the time can grow. `repeats` is that of the number of times that this part is
 * evaluated: 0 at the top, and more inside a filter.
 */
function powerOfTree(tree: Tree, repeats: number): number {
  switch (tree.kind) {
    case 'payload':
      return repeats + 1;
    case 'lookup':
      return repeats + Number(isOfVariable(tree) || isOfWholePayload(tree) || isOfFaultBody(tree));
    case 'jsonpath':
      return repeats + powerOfJsonPath(tree.source);
    case 'xpath':
      return repeats + Math.max(Number(analyse([tree]).readsWholePayload), powerOfXPath(tree.whole, 0));
    case 'path':
      return powerOfPath(tree, repeats);
    default: {
      const ofParts = childrenOf(tree).map((child) => powerOfTree(child, repeats));
      return Math.max(repeats, ownPowerOf(tree, repeats), ...ofParts);
    }
  }
}

/** The first `..` visits each value once, and each further one does so again for every value found. */
function powerOfPath({ start, steps }: TreeOf<'path'>, repeats: number): number {
  let power = Math.max(1, powerOfTree(start, repeats));
  let hasDescended = repeats > 0;
  let most = power;
  for (const step of steps) {
    if (step.kind === 'descent' && hasDescended) power++;
    hasDescended ||= step.kind === 'descent';
    // A key or a bound is a single value, which takes no longer to use than it is long.
    const inner = step.kind === 'filter' ? power : repeats;
    most = Math.max(most, power, ...childrenOfStep(step).map((child) => powerOfTree(child, inner)));
  }
  return most;
}

/** What an operation of a formula costs beside its operands. */
function ownPowerOf(tree: Tree, repeats: number): number {
  // These take up to a millisecond for numbers of a few characters, such as 9e399.
  const isSlowSum =
    (tree.kind === 'binary' && tree.operator === '%') || (tree.kind === 'call' && /^(sqrt|pow|log)$/.test(tree.name));
  if (isSlowSum && repeats > 0) return UNBOUNDED;
  if (tree.kind === 'method' && tree.name === 'stddev') return repeats + 2;
  if (tree.kind !== 'call') return 0;
  const [, second, third] = tree.given;
  if (tree.name === 'body') return repeats + 1;
  if (tree.name === 'replace') return third?.kind === 'literal' ? 0 : 2;
  if (second?.kind !== 'literal' || !/^(matches|group|split)$/.test(tree.name)) return 0;
  return powerOfPattern((tree.name === 'split' ? patternOf : wholePattern)(String(second.value)));
}

const powerOfPattern = (pattern: RegExp) => powerOf(costOfPattern(pattern));

function powerOfJsonPath(source: string): number {
  const outline = source.replace(/'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"/gs, "''");
  // Their patterns may come from the payload.
  if (/\b(match|search)\s*\(/.test(outline)) return UNBOUNDED;
  const descents = outline.split('..').length - 1;
  const rootsInFilters = outline.split('$').length - 2;
  return Math.max(1, descents) + rootsInFilters;
}

/** These reach every node below, so a second one in a path visits nodes again. */
const DOWNWARD = /^(\/\/|descendant|descendant-or-self)$/;
/** From each of many nodes, these lead to the same many others. */
const SIDEWAYS = /^(following|preceding)(-sibling)?$/;
const UPWARD = /^(\.\.|parent|ancestor|ancestor-or-self)$/;
const ENDS_PATH = /^(and|or|div|mod|[-+=<>|]|[!<>]=)$/;

/** `repeats` is as for a formula: 0 at the top, and more inside a predicate. */
function powerOfXPath({ pieces }: XPathPart, repeats: number): number {
  /** For each open predicate, the power of the path that it tests. */
  const predicates: number[] = [];
  let power = repeats;
  let most = repeats;
  for (const [at, piece] of pieces.entries()) {
    const tested = predicates.at(-1) ?? repeats;
    const isAxis = pieces[at + 1] === '::' || piece === '//' || piece === '..';
    if (typeof piece !== 'string') {
      const ofHole = powerOfHole(piece, tested);
      most = Math.max(most, ofHole);
      // At the top, a path from a variable is like one from the root.
      if (tested > 0) power = Math.max(power, ofHole);
    } else if (piece === '[') predicates.push((power = Math.max(1, power)));
    else if (piece === ']') power = predicates.pop() ?? repeats;
    else if (ENDS_PATH.test(piece) && !isNameIn(pieces, at)) power = tested;
    else if (isAxis && DOWNWARD.test(piece)) power++;
    else if (isAxis && SIDEWAYS.test(piece)) power = Math.max(1, power) + 1;
    else if (isAxis && UPWARD.test(piece) && tested > 0) power = Math.max(power, tested + 1);
    most = Math.max(most, power);
  }
  return most;
}

/** An element may be called `div` or `or`. */
function isNameIn(pieces: readonly XPathPiece[], at: number): boolean {
  const before = pieces[at - 1];
  return typeof before === 'string' && /^(\/\/?|::|@)$/.test(before);
}

function powerOfHole(hole: Exclude<XPathPiece, string>, repeats: number): number {
  switch (hole.kind) {
    case 'root':
      return repeats + 1;
    case 'body':
      return repeats > 0 ? repeats + 1 : 0;
    // It is read once, however many nodes a predicate tests, but a path from it is followed for each.
    case 'value':
      return hole.startsPath && repeats > 0 ? repeats + 1 : Math.max(repeats, powerOfTree(hole.value, 0));
    case 'json length':
      return powerOfTree(hole.path, 0);
    case 'computed lookup':
      return Math.max(repeats + 1, powerOfXPath(hole.name, repeats));
    case 'function':
      return Math.max(powerOfXPathFunction(hole), ...hole.given.map((part) => powerOfXPath(part, repeats)));
  }
}

function powerOfXPathFunction({ name, given }: Extract<XPathPiece, { kind: 'function' }>): number {
  const [, pattern, replacement] = given.map(literalIn);
  if (pattern === undefined || !/^(matches|replace)$/.test(name)) return 0;
  // A replacement from the message, or one that copies the text around a match, can be as long as the text.
  const mayMultiply = name === 'replace' && (replacement === undefined || /\$[`']/.test(replacement));
  return Math.max(powerOfPattern(patternOf(pattern)), mayMultiply ? 2 : 1);
}
