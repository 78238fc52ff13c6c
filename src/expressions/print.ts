// Writes a tree as the text that parses to it.
import { quoted } from './formula/tokens.js';
import type { Lookup, PathStep, Tree } from './tree.js';

/** From the loosest to the tightest. Any other operator is a comparison. */
const LEVELS = ['choice', 'or', 'and', '!', 'comparison', '??', '+ -', '* / %', 'sign', 'operand'];
const levelNamed = (name: string) => LEVELS.findIndex((level) => level.split(' ').includes(name));
const COMPARISON = levelNamed('comparison');
const OPERAND = levelNamed('operand');

function levelOf(tree: Tree): number {
  if (tree.kind === 'choice') return levelNamed('choice');
  if (tree.kind === 'unary') return levelNamed(tree.operator === '!' ? '!' : 'sign');
  if (tree.kind !== 'binary') return OPERAND;
  return levelNamed(tree.operator) < 0 ? COMPARISON : levelNamed(tree.operator);
}

/** A part of a formula, in brackets if it binds more loosely than `least`. */
const within = (tree: Tree, least: number) => (levelOf(tree) < least ? `(${print(tree)})` : print(tree));

const listOf = (trees: readonly Tree[]) => trees.map(print).join(', ');

/** A whole formula has its `=`, and a part of one has not. */
export function print(tree: Tree): string {
  switch (tree.kind) {
    case 'literal':
      return typeof tree.value === 'string' ? quoted(tree.value) : String(tree.value);
    case 'number':
      return tree.digits;
    case 'list':
      return `[${listOf(tree.items)}]`;
    case 'payload':
      return '$';
    case 'item':
      return '@';
    case 'lookup':
      return printLookup(tree);
    case 'jsonpath':
    case 'xpath':
      return tree.source;
    case 'select':
      return `select(${quoted(tree.source)})`;
    case 'path':
      return tree.steps.reduce(withStep, startOfPath(tree.start));
    case 'method':
      return `${tree.subject.kind === 'path' ? print(tree.subject) : startOfPath(tree.subject)}.${tree.name}()`;
    case 'call':
      return `${tree.name}(${listOf(tree.given)})`;
    case 'unary':
      return tree.operator + within(tree.operand, levelOf(tree));
    case 'binary': {
      const level = levelOf(tree);
      // Comparisons do not chain, and the others group from the left.
      const left = within(tree.left, level === COMPARISON ? level + 1 : level);
      return `${left} ${tree.operator} ${within(tree.right, level + 1)}`;
    }
    case 'choice':
      return `${within(tree.condition, levelOf(tree) + 1)} ? ${print(tree.then)} : ${print(tree.otherwise)}`;
    case 'dialect':
      return `${tree.name}(${print(tree.body)})`;
    case 'formula':
      return `= ${print(tree.body)}`;
  }
}

const printLookup = ({ scope, name }: Lookup) =>
  /^[\w-]+$/.test(name) ? `$${scope}.${name}` : `lookup(${quoted(`${scope}.${name}`)})`;

/** Without brackets, a path would run on into one that it starts at, and `$` or a number would take the dot for their own. */
const startOfPath = (start: Tree) =>
  start.kind === 'path' || start.kind === 'number' ? `(${print(start)})` : within(start, OPERAND);

function withStep(path: string, step: PathStep): string {
  switch (step.kind) {
    case 'descent':
      return `${path}..`;
    case 'every child':
      return `${path}[*]`;
    case 'filter':
      return `${path}[?(${print(step.test)})]`;
    case 'slice':
      return `${path}[${step.bounds.map((bound) => (bound ? within(bound, 1) : '')).join(':')}]`;
    case 'members': {
      const [key, second] = step.keys;
      const isName = key?.kind === 'literal' && typeof key.value === 'string' && /^[A-Za-z_]\w*$/.test(key.value);
      if (!isName || second) return `${path}[${listOf(step.keys)}]`;
      return `${path}${path.endsWith('..') ? '' : '.'}${String(key.value)}`;
    }
  }
}
