// Turns the tree of a formula into the function that computes it.
import { malformed } from '../../formats/limits.js';
import type { Scene } from '../scene.js';
import type { Expression } from '../expression.js';
import { jsonFragment } from '../fragments.js';
import { print } from '../print.js';
import { childrenOf, type PathStep, type Tree, type TreeOf } from '../tree.js';
import { isTrue, jsonTextIn } from '../values.js';
import { payloadAsJson } from './conversions.js';
import { loadDialect, type Dialect, type Operator } from './dialects.js';
import type { FunctionEntry, Implementation } from './functions.js';
import { descent, everyChild, filter, follow, followNames, members, slice, type Selector } from './paths.js';
import {
  isAbsent,
  jsonOf,
  Markup,
  Misfit,
  misfit,
  needs,
  NO_MATCHES,
  Numeral,
  termOf,
  termOfJson,
  unlessMisfit,
  valueOf,
  type Formula,
  type Term,
} from './terms.js';

/** What the parts of a formula need that must be loaded first. */
interface Loaded {
  /** Its look-ups, and what its `select()` calls are given. */
  readonly expressions: Map<Tree, Expression>;
  readonly dialects: Map<string, Dialect>;
  /** Throws for several nodes, where they would be taken for one value. */
  readonly assertOneValue: (term: Markup, tree: Tree) => void;
}

/** `compileInner` compiles a look-up, JSONPath or XPath. */
export async function compileFormula(
  body: Tree,
  compileInner: (tree: Tree, isInDialect: boolean) => Promise<Expression>,
  assertOneValue: Loaded['assertOneValue'],
): Promise<Expression> {
  const loaded: Loaded = { expressions: new Map(), dialects: new Map(), assertOneValue };
  async function load(tree: Tree, isInDialect: boolean): Promise<void> {
    if (tree.kind === 'dialect') loaded.dialects.set(tree.name, await loadDialect(tree.name));
    if (tree.kind === 'lookup' || tree.kind === 'select')
      loaded.expressions.set(tree, await compileInner(tree.kind === 'select' ? tree.inner : tree, isInDialect));
    else for (const child of childrenOf(tree)) await load(child, isInDialect || tree.kind === 'dialect');
  }
  await load(body, false);
  // A formula that is all in one dialect needs none of the plain rules, nor their library.
  const dialect = body.kind === 'dialect' ? loaded.dialects.get(body.name) : (await import('./plain.js')).PLAIN;
  const formula = new FormulaCompiler(dialect as Dialect, loaded, false).inDialect(
    body.kind === 'dialect' ? body.body : body,
  );
  return (scene) => valueOf(formula(scene, null), scene);
}

class FormulaCompiler {
  constructor(
    private readonly dialect: Dialect,
    private readonly loaded: Loaded,
    private readonly isInFilter: boolean,
  ) {}

  /** A whole formula, or all that stands inside a dialect's brackets. */
  inDialect(tree: Tree): Formula {
    return this.#optional(this.#compile(tree));
  }

  /** In a dialect that gives up, this is where that ends, and leaves a missing value. */
  #optional(formula: Formula): Formula {
    return this.dialect.givesUp ? (scene, item) => unlessMisfit(() => formula(scene, item)) : formula;
  }

  /** `isOperand` says that its result is taken as one value. */
  #compile(tree: Tree, isOperand = false): Formula {
    const formula = this.#compileNode(tree, isOperand);
    if (this.dialect.givesUp) return (scene, item) => present(formula(scene, item));
    const canMisfit = /^(path|method|call|unary|binary|choice)$/.test(tree.kind);
    return canMisfit ? failingAt(tree, formula) : formula;
  }

  /** An operand of something that takes one value. */
  #operand(tree: Tree): Formula {
    const formula = this.#compile(tree, true);
    const mayGiveNodes = /^(select|lookup|call|dialect)$/.test(tree.kind);
    if (this.dialect.givesUp || !mayGiveNodes) return formula;
    return (scene, item) => {
      const term = formula(scene, item);
      if (term instanceof Markup) this.loaded.assertOneValue(term, tree);
      return term;
    };
  }

  /** A side of `??` or a branch of `? :`, whose result is passed on as it is. */
  #alternative(tree: Tree, isOperand: boolean): Formula {
    return isOperand ? this.#operand(tree) : this.#compile(tree);
  }

  #compileNode(tree: Tree, isOperand: boolean): Formula {
    switch (tree.kind) {
      case 'literal':
        return () => tree.value;
      case 'number': {
        const numeral = new Numeral(tree.digits);
        return () => numeral;
      }
      case 'list': {
        const items = tree.items.map((one) => this.#operand(one));
        return (scene, item) => items.map((one) => jsonOf(one(scene, item)));
      }
      case 'payload':
        return (scene) => {
          const { parsedPayload } = scene.run;
          return parsedPayload === undefined ? payloadAsJson(scene) : termOfJson(parsedPayload.exact);
        };
      case 'item':
        return (_, item) => item;
      case 'path':
        return this.#path(tree);
      case 'method':
        return this.#method(tree);
      case 'call':
        return this.#call(tree);
      case 'unary':
        return tree.operator === '!' ? this.#negation(tree.operand) : this.#minus(tree.operand);
      case 'binary':
        return this.#binary(tree, isOperand);
      case 'choice': {
        const condition = this.#condition(tree.condition);
        const then = this.#alternative(tree.then, isOperand);
        const otherwise = this.#alternative(tree.otherwise, isOperand);
        return (scene, item) => (condition(scene, item) ? then : otherwise)(scene, item);
      }
      case 'dialect':
        return new FormulaCompiler(this.loaded.dialects.get(tree.name) as Dialect, this.loaded, false).inDialect(
          tree.body,
        );
      default: {
        const expression = this.loaded.expressions.get(tree) as Expression;
        if (this.dialect.givesUp) return (scene) => termOf(expression(scene));
        return (scene) => {
          const value = expression(scene);
          const hasNoMatches = !isTrue(value) && jsonTextIn(value) === '[]';
          return hasNoMatches ? NO_MATCHES : termOf(value);
        };
      }
    }
  }

  /** A value that must be true or false. In a filter, a path by itself asks whether there is such a value. */
  #condition(tree: Tree): (scene: Scene, item: Term) => boolean {
    const formula = this.#compile(tree);
    const { givesUp } = this.dialect;
    if (this.isInFilter && startsAtItem(tree)) {
      const optional = this.#optional(formula);
      return (scene, item) => isFound(optional(scene, item));
    }
    if (!givesUp && canMatchSeveral(tree)) return (scene, item) => isFound(formula(scene, item));
    const isLogic = tree.kind === 'unary' || (tree.kind === 'binary' && /^(and|or)$/.test(tree.operator));
    // Where a dialect gives up, an item that lacks a member fails the test, and leaves the others to be tested.
    const fallback = tree.kind === 'binary' && /^(!=|nin)$/.test(tree.operator);
    const tested: Formula =
      this.isInFilter && givesUp && !isLogic
        ? (scene, item) => unlessMisfit(() => formula(scene, item)) ?? fallback
        : formula;
    return (scene, item) => {
      const term = tested(scene, item);
      if (typeof term === 'boolean') return term;
      return isAbsent(term) && !givesUp ? false : needs('true or false', term);
    };
  }

  #negation(operand: Tree): Formula {
    const condition = this.#condition(operand);
    return (scene, item) => !condition(scene, item);
  }

  #minus(tree: Tree): Formula {
    const operand = this.#operand(tree);
    return (scene, item) => this.dialect.negate(operand(scene, item));
  }

  #binary(tree: TreeOf<'binary'>, isOperand: boolean): Formula {
    const { operator } = tree;
    if (operator === 'and' || operator === 'or') return this.#logic(tree);
    if (operator === '??') {
      const preferred = this.#optional(this.#alternative(tree.left, isOperand));
      const fallback = this.#alternative(tree.right, isOperand);
      return (scene, item) => preferred(scene, item) ?? fallback(scene, item);
    }
    const operate = (this.isInFilter ? this.dialect.filterOperators : this.dialect.operators)[operator] as Operator;
    const left = this.#operand(tree.left);
    const right = this.#operand(tree.right);
    return (scene, item) => operate(left(scene, item), right(scene, item));
  }

  #logic(tree: TreeOf<'binary'>): Formula {
    const left = this.#condition(tree.left);
    const right = this.#condition(tree.right);
    const deciding = tree.operator === 'or';
    const { stopsEarly } = this.dialect;
    return (scene, item) => {
      const isDecided = left(scene, item) === deciding;
      if (isDecided && stopsEarly) return deciding;
      const second = right(scene, item);
      return isDecided ? deciding : second;
    };
  }

  #path({ start, steps }: TreeOf<'path'>): Formula {
    const selectors = steps.map((step, at) => this.#selector(step, steps[at - 1]));
    const whole = follow(this.#compile(start), selectors, this.dialect.givesUp ? [] : NO_MATCHES);
    const names = steps.map(soleNameIn);
    return start.kind === 'payload' && names.every((name) => name !== undefined) ? followNames(names, whole) : whole;
  }

  #selector(step: PathStep, previous: PathStep | undefined): Selector {
    const inside = new FormulaCompiler(this.dialect, this.loaded, step.kind === 'filter');
    switch (step.kind) {
      case 'members':
        return members(step.keys.map((key) => inside.#operand(key)));
      case 'slice':
        return slice(step.bounds.map((bound) => bound && inside.#operand(bound)));
      case 'filter':
        return filter(inside.#condition(step.test), previous?.kind === 'descent');
      default:
        return step.kind === 'descent' ? descent : everyChild;
    }
  }

  #method({ name, subject }: TreeOf<'method'>): Formula {
    const method = this.dialect.methods[name] as Dialect['methods'][string];
    const formula = this.#compile(subject);
    return (scene, item) => {
      const term = formula(scene, item);
      return isAbsent(term) ? undefined : method(term);
    };
  }

  #call({ name, given }: TreeOf<'call'>): Formula {
    const { functions, givesUp } = this.dialect;
    const entry = Object.hasOwn(functions, name) ? functions[name] : undefined;
    if (!entry && !/^(not|exists|keepNull)$/.test(name)) throw new Error(`${name}() is not a known function`);
    if (given.length < (entry?.least ?? 1) || given.length > (entry?.most ?? 1))
      throw new Error(`${name}() does not take ${given.length} arguments`);
    if (!entry) return this.#callOnAnyValue(name, given[0] as Tree);

    const run = implementationOf(entry, name, given);
    const compiled = given.map((tree) => (takesNodes(name, given) ? this.#compile(tree) : this.#operand(tree)));
    const formulas = entry.takesAbsent ? compiled.map((formula) => this.#optional(formula)) : compiled;
    const withAbsentArgument = entry.isTest && !givesUp ? false : undefined;
    return (scene, item) => {
      const terms = formulas.map((formula) => formula(scene, item));
      return entry.takesAbsent || !terms.some(isAbsent) ? run(scene, ...terms) : withAbsentArgument;
    };
  }

  #callOnAnyValue(name: string, argument: Tree): Formula {
    if (name === 'not') return this.#negation(argument);
    const formula = this.#compile(argument);
    if (name === 'exists') {
      const optional = this.#optional(formula);
      return (scene, item) => {
        const term = optional(scene, item);
        return term !== null && isFound(term);
      };
    }
    return (scene, item) => {
      const term = formula(scene, item);
      return term === null ? new Markup(jsonFragment(null)) : term;
    };
  }
}

const present = (term: Term): Term => (term === undefined ? misfit('a value is missing') : term);

function soleNameIn(step: PathStep): string | undefined {
  const [key, other] = step.kind === 'members' ? step.keys : [];
  return key?.kind === 'literal' && typeof key.value === 'string' && !other ? key.value : undefined;
}

const isFound = (term: Term) => term !== undefined && term !== NO_MATCHES;

const canMatchSeveral = (tree: Tree) =>
  tree.kind === 'path' && tree.steps.some((step) => step.kind !== 'members' || step.keys.length > 1);

/** Whether a function takes several nodes as they are. */
function takesNodes(name: string, [, type]: readonly Tree[]): boolean {
  if (name === 'as') return type?.kind === 'literal' && (type.value === 'xml' || type.value === 'element');
  return /^(toJson|toXml|is[A-Z]\w+)$/.test(name);
}

function startsAtItem(tree: Tree): boolean {
  if (tree.kind === 'method') return startsAtItem(tree.subject);
  return tree.kind === 'item' || (tree.kind === 'path' && startsAtItem(tree.start));
}

function implementationOf(entry: FunctionEntry, name: string, [, second]: readonly Tree[]): Implementation {
  if ('run' in entry) return entry.run;
  if (second?.kind !== 'literal' || typeof second.value !== 'string')
    throw new Error(`argument 2 of ${name}() must be text in quotes`);
  return entry.prepare(second.value);
}

/** Fails the call, and names this part of the formula, where a value does not fit it. */
function failingAt(tree: Tree, formula: Formula): Formula {
  return (scene, item) => {
    try {
      return formula(scene, item);
    } catch (error) {
      if (!(error instanceof Misfit)) throw error;
      throw malformed(`${print(tree)} cannot be worked out: ${error.message}`).with({ isUnreadable: true });
    }
  };
}
