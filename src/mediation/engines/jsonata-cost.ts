// Works out from a JSONata expression's syntax tree how its time can grow with what it reads.
import { costOfPower, type Cost } from '../../formats/cost.js';

/** A node of JSONata's syntax tree. */
export interface Node {
  readonly type?: string;
  readonly value?: unknown;
  readonly position?: number;
  readonly steps?: Node[];
  readonly procedure?: Node;
  readonly lhs?: Node;
  readonly rhs?: Node;
  readonly arguments?: Node[];
  readonly focus?: string;
  readonly index?: string;
}

/** Functions whose time and result grow no faster than their arguments. */
const LINEAR_FUNCTIONS =
  /^(sum|count|max|min|average|string|substring(Before|After)?|(lower|upper)case|length|trim|contains|split|join|number|floor|ceil|round|abs|sqrt|power|random|boolean|not|exists|keys|lookup|append|merge|spread|reverse|type|error|assert|now|millis|base64(en|de)code|(en|de)codeUrl(Component)?)$/;
/** The look-ups that are never large. */
const SMALL_SCOPES = /^(header|path|query|request|auth|system|env)$/;
/** The parts of a node that are evaluated for each item of its result. */
const FOR_EACH_ITEM = new Set(['stages', 'predicate', 'terms', 'group']);

/** True for an operation that could take any time or memory. */
const isUnbounded = ({ type, value, procedure }: Node) =>
  /^(lambda|regexp?|transform|partial|apply)$/.test(type ?? '') ||
  (type === 'binary' && value === '..') ||
  (type === 'function' && !LINEAR_FUNCTIONS.test(String(procedure?.value)));

/** A separator is copied for each item, so one that is not written out may multiply the input's size. */
const joinsWithComputedSeparator = ({ procedure, arguments: given = [] }: Node) =>
  procedure?.value === 'join' && given.length > 1 && given[1]?.type !== 'string';

export function costOfJsonata(root: Node): Cost {
  /** For each variable that the expression binds, the `repeats` of that place and the power of its value. */
  const bound = new Map<unknown, { repeats: number; power: number }>();

  /** The power of the input's size with which the time can grow. `repeats` is that of the times that `node` is evaluated. */
  function powerOf(node: Node, repeats: number): number {
    if (isUnbounded(node)) return Infinity;
    const own = ownPowerOf(node, repeats) + (node.focus === undefined ? 0 : 1);
    if (node.index !== undefined) bound.set(node.index, { repeats: Infinity, power: 0 });
    const forEachItem = partsOf(node, (key) => FOR_EACH_ITEM.has(key));
    return Math.max(own, ...forEachItem.map((part) => powerOf(part, Math.max(1, own))));
  }

  function ownPowerOf(node: Node, repeats: number): number {
    const { type, steps, lhs, rhs } = node;
    if (type === 'variable') return powerOfVariable(node, repeats);
    if (type === 'parent' || type === 'descendant') return repeats + 1;
    if (type === 'name' || type === 'wildcard') return Math.max(1, repeats);
    // Each step of a path is evaluated for every result of the one before it.
    if (steps) return steps.reduce((power, step) => Math.max(power, powerOf(step, power)), repeats);
    if (type === 'bind') {
      const power = powerOf(rhs as Node, repeats);
      bound.set(lhs?.value, { repeats, power });
      return power;
    }
    const operands = partsOf(
      node,
      (key) => !FOR_EACH_ITEM.has(key) && !/^(procedure|slot|ancestor|seekingParent)$/.test(key),
    );
    const ofOperands = Math.max(repeats, ...operands.map((part) => powerOf(part, repeats)));
    return ofOperands + Number(joinsWithComputedSeparator(node));
  }

  /** Items share out the input among them, but each that reads a variable from further out reads all of that. */
  function powerOfVariable({ value }: Node, repeats: number): number {
    if (value === '') return Math.max(1, repeats);
    const binding = bound.get(value) ?? { repeats: 0, power: SMALL_SCOPES.test(String(value)) ? 0 : 1 };
    return repeats > binding.repeats ? repeats + binding.power : Math.max(repeats, binding.power);
  }

  return costOfPower(Math.max(1, powerOf(root, 0)));
}

/** The nodes under the wanted keys of a node, however deep in arrays. */
function partsOf(node: Node, isWanted: (key: string) => boolean): Node[] {
  const values = Object.entries(node).flatMap(([key, value]): unknown[] => (isWanted(key) ? [value] : []));
  return values.flat(Infinity).filter((value) => typeof value === 'object' && value !== null);
}
