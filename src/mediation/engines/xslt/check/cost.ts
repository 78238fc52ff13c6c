// Works out whether a 1.0 stylesheet is sure to end soon on a small message, which can then stay on the main thread.
//
// It is if each instruction runs about once for each node, and each expression reads the message about once. The rules
// err towards `unbounded`, which costs only the way to a worker.
import type { Cost } from '../../../../formats/cost.js';
import { attributeOf, isXsl, standardAttribute, XSLT, type Element } from './elements.js';
import type { Modules } from './modules.js';
import { ELEMENTS } from './vocabulary.js';
import { expressionsIn, tokensOf } from './xpath.js';

/** These can recurse, read the whole message for each node, or write to a worker's log. */
const NOT_BOUNDED = ['call-template', 'with-param', 'apply-imports', 'attribute-set', 'key', 'number', 'message'];
const MOST_ELEMENTS = 500;
/** Each level takes some of the main thread's stack, for each level of the message. */
const MOST_NESTING = 12;
/** A variable that uses another twice can be twice as large, and so on. */
const MOST_GROWTH = 64;

const AXES_THAT_STAY_NEAR = ['child', 'attribute', 'self'];
const STEP = String.raw`(?:@?[\p{L}_*][\p{L}\p{N}\p{M}_.*-]*(?::[\p{L}_*][\p{L}\p{N}\p{M}_.-]*)?|(?:text|node|comment|processing-instruction)\(\))`;
const DOWNWARD_PATH = new RegExp(String.raw`^(?:\./)?(${STEP})(?:/${STEP})*$`, 'u');
/** The patterns of the document and of its root element, which a message has only once. */
const AT_THE_TOP = /^\s*\/[^/|[]*$/;

export function costOfStylesheet({ roots, declarations }: Modules): Cost {
  const elements = roots.flatMap(withDescendants);
  const isBounded =
    elements.length <= MOST_ELEMENTS &&
    roots.every((root) => nestingOf(root) <= MOST_NESTING) &&
    elements.every(isPlain) &&
    growthByVariables(elements) <= MOST_GROWTH &&
    declarations.every(({ element }) => visitsEachNodeOnce(element));
  return isBounded ? 'quadratic' : 'unbounded';
}

const withDescendants = (element: Element): Element[] => [element, ...element.children.flatMap(withDescendants)];

/** Only XSLT's own elements count, since libxslt does not recurse for those of the result. */
const nestingOf = ({ namespace, children }: Element): number =>
  Number(namespace === XSLT) + Math.max(0, ...children.map(nestingOf));

function isPlain(element: Element): boolean {
  if (isXsl(element, ...NOT_BOUNDED) || standardAttribute(element, 'extension-element-prefixes')) return false;
  return expressionsOf(element).every(readsMessageOnce);
}

/** The tokens of each expression and pattern in an element's attributes. */
function expressionsOf({ namespace, name, attributes }: Element): string[][] {
  const sources = attributes.flatMap((attribute) => {
    const holds = namespace === XSLT ? ELEMENTS.get(name)?.attributes[attribute.name] : 'template';
    if (holds === 'template') return expressionsIn(attribute.value) ?? [];
    return holds === 'expression' || holds === 'nodes' || holds === 'pattern' ? [attribute.value] : [];
  });
  return sources.map(tokensOf);
}

function readsMessageOnce(tokens: readonly string[]): boolean {
  if (tokens.filter((token) => token === '//').length > 1) return false;
  let openPredicates = 0;
  for (const [at, token] of tokens.entries()) {
    const next = tokens[at + 1];
    if (next === '::' && !AXES_THAT_STAY_NEAR.includes(token)) return false;
    if (next === '(' && /^(document|key|id)$|^[^'"].*:/.test(token)) return false;
    if (openPredicates > 0 && leavesTestedNode(token, tokens[at - 1] ?? '')) return false;
    if (token === '[') openPredicates++;
    if (token === ']') openPredicates--;
  }
  return true;
}

/** Whether a token in a predicate leads to more than what lies close below the node that is tested. */
function leavesTestedNode(token: string, before: string): boolean {
  if (token === '..' || token === '//') return true;
  if (token !== '/' && token !== '[') return false;
  const followsStep = /^[\p{L}_\].]/u.test(before) && !/^(and|or|div|mod)$/.test(before);
  return !followsStep;
}

const isVariable = (element: Element) => isXsl(element, 'variable', 'param');

function growthByVariables(elements: readonly Element[]): number {
  let growth = 1;
  for (const variable of elements.filter(isVariable)) {
    const tokens = withDescendants(variable).flatMap(expressionsOf).flat();
    growth *= Math.max(1, tokens.filter((token) => token.startsWith('$')).length);
  }
  return growth;
}

/** For a template or another declaration. */
function visitsEachNodeOnce(declaration: Element): boolean {
  const match = isXsl(declaration, 'template') ? (attributeOf(declaration, 'match') ?? '') : '/';
  const runsOnce = AT_THE_TOP.test(match);
  if (!loopsAreBounded(declaration, runsOnce)) return false;
  const firstSteps = withDescendants(declaration)
    .filter((element) => isXsl(element, 'apply-templates'))
    .flatMap((element) => firstStepsOf(attributeOf(element, 'select') ?? 'node()', match.trim() === '/'));
  if (!firstSteps.every((step) => step !== undefined)) return false;
  // A template that reached one child twice would double the work at each level of the message.
  return runsOnce || firstSteps.every((step, at) => !firstSteps.slice(0, at).some((other) => mayOverlap(step, other)));
}

/** A loop that is itself repeated must lead downwards. A variable holds none, since it could then be looped over again. */
function loopsAreBounded(element: Element, runsOnce: boolean): boolean {
  const holdsAny = (...names: string[]) =>
    element.children.flatMap(withDescendants).some((inner) => isXsl(inner, ...names));
  if (isVariable(element)) return !holdsAny('for-each', 'apply-templates');
  if (!isXsl(element, 'for-each')) return element.children.every((child) => loopsAreBounded(child, runsOnce));
  const leadsDownwards = !firstStepsOf(attributeOf(element, 'select') ?? '', false).includes(undefined);
  return (
    (runsOnce || leadsDownwards) &&
    !holdsAny('apply-templates') &&
    element.children.every((child) => loopsAreBounded(child, false))
  );
}

/** The first step of each path in a union. It is undefined for a path that does not lead only to children and theirs. */
function firstStepsOf(select: string, isAtDocument: boolean): (string | undefined)[] {
  let openPredicates = 0;
  const outsidePredicates = tokensOf(select).filter((token) => {
    if (token === '[') openPredicates++;
    if (token === ']') openPredicates--;
    return openPredicates === 0 && token !== ']';
  });
  const paths = outsidePredicates.join('').split('|');
  return paths.map((path) => DOWNWARD_PATH.exec(isAtDocument ? path.replace(/^\//, '') : path)?.[1]);
}

/** Two prefixes may mean one namespace, so only local names are compared. */
function mayOverlap(one: string, other: string): boolean {
  if (one.startsWith('@') !== other.startsWith('@')) return false;
  const [first, second] = [one, other].map((step) => step.replace(/^@|.*:/g, ''));
  return first === second || [first, second].some((name) => name === '*' || name === 'node()');
}
