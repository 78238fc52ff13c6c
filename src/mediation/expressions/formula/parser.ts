// Turns the text of a formula into the function that computes it.
import type { Expression, ExpressionOptions } from '../expression.js';
import { jsonFragment } from '../fragments.js';
import { compileLookup } from '../lookups.js';
import { converterTo, payloadAsJson } from './conversions.js';
import { FUNCTIONS, PATTERN_FUNCTIONS, type Implementation } from './functions.js';
import { numeralOf } from './numbers.js';
import { arithmetic, COMPARISONS, FILTER_COMPARISONS } from './operators.js';
import { asTest, descent, everyChild, filter, follow, members, PATH_FUNCTIONS, slice, type PathStep } from './paths.js';
import { ifAny, jsonOf, Markup, nothing, Numeral, termOf, truthOf, valueOf, type Formula, type Term } from './terms.js';
import { isQuoted, tokensOf, unquoted } from './tokens.js';

const CONSTANTS: Record<string, Term> = { true: true, false: false, null: null };

const entry = <Entry>(table: Record<string, Entry>, name: string) =>
  Object.hasOwn(table, name) ? table[name] : undefined;

const reading =
  (expression: Expression): Formula =>
  (scene) =>
    termOf(expression(scene), scene);

class Parser {
  /** The other kinds of expression in it, which are compiled once it has been read. */
  readonly inner: { readonly source: string; expression?: Expression }[] = [];
  readonly #tokens: string[];
  readonly #literals = new Map<Formula, string>();
  #at = 0;
  #isInFilter = false;

  constructor(
    private readonly source: string,
    private readonly isLogged: boolean,
  ) {
    this.#tokens = tokensOf(source);
  }

  whole(): Formula {
    const formula = this.#choice();
    return this.#next === '' ? formula : this.#unexpected();
  }

  get #next(): string {
    return this.#tokens[this.#at] ?? '';
  }

  #take(...wanted: string[]): string | undefined {
    return wanted.includes(this.#next) ? this.#tokens[this.#at++] : undefined;
  }

  #unexpected(): never {
    const what = this.#next === '' ? 'it ends too soon' : `${this.#next} is not expected`;
    throw new Error(`${this.source.trim()} is not a formula: ${what}`);
  }

  #closed<Inside>(inside: Inside, bracket: string): Inside {
    return this.#take(bracket) ? inside : this.#unexpected();
  }

  #list(bracket: string): Formula[] {
    const items: Formula[] = [];
    if (this.#next !== bracket) {
      do items.push(this.#choice());
      while (this.#take(','));
    }
    return this.#closed(items, bracket);
  }

  #choice(): Formula {
    const condition = this.#logical(['or', '||'], () => this.#logical(['and', '&&'], () => this.#comparison()));
    if (!this.#take('?')) return condition;
    const [then, otherwise] = [this.#closed(this.#choice(), ':'), this.#choice()];
    return (scene, item) => (truthOf(condition(scene, item)) ? then : otherwise)(scene, item);
  }

  #logical(words: readonly [string, string], operand: () => Formula): Formula {
    const operands = [operand()];
    while (this.#take(...words)) operands.push(operand());
    if (operands.length === 1) return operands[0] as Formula;
    const deciding = words[0] === 'or';
    return (scene, item) => operands.map((one) => truthOf(one(scene, item))).includes(deciding) === deciding;
  }

  #comparison(): Formula {
    if (this.#take('!')) {
      const negated = this.#comparison();
      return (scene, item) => !truthOf(negated(scene, item));
    }
    const [isInFilter, start] = [this.#isInFilter, this.#next];
    const left = this.#sum();
    const operator = this.#next;
    const compare = entry(isInFilter ? FILTER_COMPARISONS : COMPARISONS, operator);
    if (!compare && isInFilter && start === '@') return asTest(left);
    let test = left;
    if (compare) {
      this.#at++;
      const right = this.#sum();
      test = (scene, item) => compare(left(scene, item), right(scene, item));
    }
    // An item that lacks a member fails the test, and leaves the others to be tested.
    return isInFilter ? (scene, item) => ifAny(() => test(scene, item)) ?? /^(!=|nin)$/.test(operator) : test;
  }

  #sum(): Formula {
    return this.#arithmetic(['+', '-'], () => this.#arithmetic(['*', '/', '%'], () => this.#signed()));
  }

  #arithmetic(operators: string[], operand: () => Formula): Formula {
    let formula = operand();
    for (let operator; (operator = this.#take(...operators));) {
      const [left, right, taken] = [formula, operand(), operator];
      formula = (scene, item) => arithmetic(taken, left(scene, item), right(scene, item));
    }
    return formula;
  }

  #signed(): Formula {
    if (!this.#take('-')) return this.#path(this.#operand());
    const operand = this.#signed();
    return (scene, item) => new Numeral(`-${numeralOf(operand(scene, item)).text}`.replace('--', ''));
  }

  #operand(): Formula {
    const token = this.#next;
    if (!/^[\w'"$([@]/.test(token) || (token === '@' && !this.#isInFilter)) this.#unexpected();
    this.#at++;
    if (token === '(') return this.#closed(this.#choice(), ')');
    if (token === '@') return (_, item) => item;
    if (token === '$') return payloadAsJson;
    if (token.startsWith('$')) return reading(compileLookup(token.slice(1), this.isLogged));
    if (token === '[') {
      const items = this.#list(']');
      return (scene, item) => items.map((one) => jsonOf(one(scene, item)));
    }
    if (this.#take('(')) return this.#call(token, this.#arguments(token));
    const constant = isQuoted(token)
      ? unquoted(token)
      : /^\d/.test(token)
        ? numeralFor(token)
        : entry(CONSTANTS, token);
    if (constant === undefined) {
      this.#at--;
      this.#unexpected();
    }
    const formula = () => constant;
    if (typeof constant === 'string') this.#literals.set(formula, constant);
    return formula;
  }

  /** A function's arguments are values, even where the function stands in a filter. */
  #arguments(name: string): Formula[] {
    const given: Formula[] = [];
    while (this.#isInFilter && name !== 'not' && this.#next !== ')') {
      given.push(this.#sum());
      if (!this.#take(',')) break;
    }
    return given.length > 0 ? this.#closed(given, ')') : this.#list(')');
  }

  #call(name: string, given: readonly Formula[]): Formula {
    const [first = nothing] = given;
    const takes = (least: number, most = least) => {
      if (given.length < least || given.length > most)
        throw new Error(`${name}() does not take ${given.length} arguments`);
    };
    const literal = (at: number, count: number) => {
      takes(count);
      const text = this.#literals.get(given[at] as Formula);
      if (text === undefined) throw new Error(`argument ${at + 1} of ${name}() must be text in quotes`);
      return text;
    };
    const applying =
      (implementation: Implementation): Formula =>
      (scene, item) =>
        implementation(scene, ...given.map((one) => one(scene, item) ?? nothing()));

    if (name === 'lookup') return reading(compileLookup(literal(0, 1), this.isLogged));
    if (name === 'select') {
      const inner: Parser['inner'][number] = { source: literal(0, 1) };
      this.inner.push(inner);
      return reading((scene) => inner.expression?.(scene));
    }
    if (name === 'as') {
      const convert = converterTo(literal(1, 2));
      return (scene, item) => convert(() => first(scene, item), scene);
    }
    if (name === 'keepNull') {
      takes(1);
      return (scene, item) => first(scene, item) ?? new Markup(jsonFragment(null));
    }
    if (name === 'exists') {
      takes(1);
      return (scene, item) => (ifAny(() => first(scene, item)) ?? null) !== null;
    }
    const ofPattern = entry(PATTERN_FUNCTIONS, name);
    if (ofPattern) return applying(ofPattern[1](literal(1, ofPattern[0])));
    const known = entry(FUNCTIONS, name);
    if (!known) throw new Error(`${name}() is not a known function`);
    takes(known[0], known[1]);
    return applying(known[2]);
  }

  #path(start: Formula): Formula {
    const steps: PathStep[] = [];
    for (let dots; (dots = this.#take('.', '..')) ?? this.#next === '[';) {
      if (dots === '..') steps.push(descent);
      if (this.#take('[')) steps.push(this.#closed(this.#selector(dots === '..'), ']'));
      else if (this.#take('*')) steps.push(everyChild);
      else {
        const name = /^[\p{L}\d_]/u.test(this.#next) ? (this.#tokens[this.#at++] as string) : this.#unexpected();
        const finish = entry(PATH_FUNCTIONS, name);
        if (finish && this.#take('(')) {
          const path = this.#closed(follow(start, steps), ')');
          return this.#path((scene, item) => finish(path(scene, item)));
        }
        steps.push(members([() => name]));
      }
    }
    return follow(start, steps);
  }

  #selector(isAfterDescent: boolean): PathStep {
    if (this.#take('*')) return everyChild;
    const wasInFilter = this.#isInFilter;
    this.#isInFilter = this.#take('?') !== undefined;
    const bound = () => (this.#next === ':' || this.#next === ']' ? undefined : this.#choice());
    const parts = [bound()];
    const separator = this.#isInFilter ? '' : this.#next;
    while ((separator === ':' || separator === ',') && this.#take(separator)) parts.push(bound());
    const keys = separator === ':' ? undefined : parts.map((part) => part ?? this.#unexpected());
    const step = !keys ? slice(parts) : this.#isInFilter ? filter(keys[0] as Formula, isAfterDescent) : members(keys);
    this.#isInFilter = wasInFilter;
    return step;
  }
}

const numeralFor = (token: string) =>
  /^\d+(\.\d+)?$/.test(token) ? new Numeral(token.replace(/^0+(?=\d)/, '')) : undefined;

/** `compileInner` compiles what `select()` is given. */
export async function compileFormula(
  source: string,
  options: ExpressionOptions,
  compileInner: (source: string, options: ExpressionOptions) => Promise<Expression>,
): Promise<Expression> {
  const parser = new Parser(source, options.isLogged ?? false);
  const formula = parser.whole();
  for (const inner of parser.inner) inner.expression = await compileInner(inner.source, options);
  return (scene) => ifAny(() => valueOf(formula(scene, null), scene));
}
