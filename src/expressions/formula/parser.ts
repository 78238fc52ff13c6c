// Reads the text of a formula into its tree.
import { childrenOf, lookupNamed, type PathStep, type Tree } from '../tree.js';
import { isDialect } from './dialects.js';
import { isQuoted, tokensOf, unquoted } from './tokens.js';

const CONSTANTS = new Map([
  ['true', true],
  ['false', false],
  ['null', null],
]);
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>='];
const FILTER_COMPARISONS = [...COMPARISONS, 'in', 'nin', 'subsetof', 'anyof', 'noneof', 'contains', 'size', 'empty'];
const METHODS = ['length', 'size', 'keys', 'first', 'last', 'min', 'max', 'sum', 'avg', 'stddev'];
const SYNONYMS: Record<string, string> = { '&&': 'and', '||': 'or' };

/** A formula is compiled and computed by recursion, so a much deeper one would fill the stack. */
const MOST_DEPTH = 1200;

/** `parseInner` reads what `select()` is given. Throws with the reason if the text is no formula. */
export function parseFormula(source: string, parseInner: (source: string) => Tree): Tree {
  try {
    const body = new Parser(source, parseInner).whole();
    if (depthOf(body) <= MOST_DEPTH) return { kind: 'formula', body };
  } catch (error) {
    // Brackets within brackets can fill the stack before there is a tree to measure.
    if (!(error instanceof RangeError)) throw error;
  }
  throw new Error('a formula has too many operators in a row, or brackets within brackets; split it over variables');
}

function depthOf(tree: Tree): number {
  let depth = 0;
  for (let level = [tree]; level.length > 0; level = level.flatMap(childrenOf)) depth++;
  return depth;
}

/** Each method reads one level of precedence, from the loosest to the tightest. */
class Parser {
  readonly #tokens: string[];
  #at = 0;
  #isInFilter = false;

  constructor(
    private readonly source: string,
    private readonly parseInner: (source: string) => Tree,
  ) {
    this.#tokens = tokensOf(source);
  }

  whole(): Tree {
    const tree = this.#choice();
    return this.#next === '' ? tree : this.#unexpected();
  }

  get #next(): string {
    return this.#tokens[this.#at] ?? '';
  }

  #take(...wanted: string[]): string | undefined {
    return wanted.includes(this.#next) ? this.#tokens[this.#at++] : undefined;
  }

  #unexpected(isOperandMissing = false): never {
    const hint = this.#next === '=' ? '; to compare, write ==' : '';
    const isAtEnd =
      this.#next === '' || (this.#next === ')' && this.#at === this.#tokens.length - 1 && isOperandMissing);
    const what = isAtEnd ? 'it ends too soon' : `${this.#next} is not expected${hint}`;
    throw new Error(`${this.source.trim()} is not a formula: ${what}`);
  }

  #closed<Inside>(inside: Inside, bracket: string): Inside {
    return this.#take(bracket) ? inside : this.#unexpected();
  }

  #list(bracket: string): Tree[] {
    const items: Tree[] = [];
    if (this.#next !== bracket) {
      do items.push(this.#choice());
      while (this.#take(','));
    }
    return this.#closed(items, bracket);
  }

  #choice(): Tree {
    const condition = this.#chain(['or', '||'], () => this.#chain(['and', '&&'], () => this.#comparison()));
    if (!this.#take('?')) return condition;
    const then = this.#closed(this.#choice(), ':');
    return { kind: 'choice', condition, then, otherwise: this.#choice() };
  }

  /** Operands with any of `operators` between them, grouped from the left. */
  #chain(operators: string[], operand: () => Tree): Tree {
    let left = operand();
    for (let written; (written = this.#take(...operators));)
      left = { kind: 'binary', operator: SYNONYMS[written] ?? written, left, right: operand() };
    return left;
  }

  #comparison(): Tree {
    if (this.#take('!')) return { kind: 'unary', operator: '!', operand: this.#comparison() };
    const left = this.#value();
    const operator = this.#take(...(this.#isInFilter ? FILTER_COMPARISONS : COMPARISONS));
    return operator ? { kind: 'binary', operator, left, right: this.#value() } : left;
  }

  /** `??` binds more tightly than a comparison, so that `$.count ?? 0 > 5` compares the count or its default. */
  #value(): Tree {
    const product = () => this.#chain(['*', '/', '%'], () => this.#signed());
    return this.#chain(['??'], () => this.#chain(['+', '-'], product));
  }

  #signed(): Tree {
    return this.#take('-') ? { kind: 'unary', operator: '-', operand: this.#signed() } : this.#path(this.#operand());
  }

  #operand(): Tree {
    const token = this.#next;
    const isCall = /^[a-z]/i.test(token) && this.#tokens[this.#at + 1] === '(';
    const isValue = /^[$([]|^\d+(\.\d+)?$/.test(token) || isQuoted(token) || CONSTANTS.has(token);
    if (!isCall && !isValue && !(token === '@' && this.#isInFilter)) this.#unexpected(true);
    this.#at += isCall ? 2 : 1;
    if (isCall) return this.#call(token, this.#arguments(token));
    if (token === '(') return this.#closed(this.#choice(), ')');
    if (token === '[') return { kind: 'list', items: this.#list(']') };
    if (token === '@') return { kind: 'item' };
    if (token === '$') return { kind: 'payload' };
    if (token.startsWith('$')) return lookupNamed(token.slice(1));
    if (/^\d/.test(token)) return { kind: 'number', digits: token.replace(/^0+(?=\d)/, '') };
    return { kind: 'literal', value: isQuoted(token) ? unquoted(token) : (CONSTANTS.get(token) ?? null) };
  }

  /** A function's arguments are values, even where the function stands in a filter. */
  #arguments(name: string): Tree[] {
    const given: Tree[] = [];
    while (this.#isInFilter && name !== 'not' && this.#next !== ')') {
      given.push(this.#value());
      if (!this.#take(',')) break;
    }
    return given.length > 0 ? this.#closed(given, ')') : this.#list(')');
  }

  #call(name: string, given: readonly Tree[]): Tree {
    const [only] = given;
    if (name !== 'lookup' && name !== 'select' && !isDialect(name)) return { kind: 'call', name, given };
    if (!only || given.length > 1) throw new Error(`${name}() does not take ${given.length} arguments`);
    if (isDialect(name)) return { kind: 'dialect', name, body: only };
    if (only.kind !== 'literal' || typeof only.value !== 'string')
      throw new Error(`argument 1 of ${name}() must be text in quotes`);
    const source = only.value;
    return name === 'lookup' ? lookupNamed(source) : { kind: 'select', source, inner: this.parseInner(source) };
  }

  #path(start: Tree): Tree {
    const steps: PathStep[] = [];
    const soFar = (): Tree => (steps.length > 0 ? { kind: 'path', start, steps } : start);
    for (let dots; (dots = this.#take('.', '..')) ?? this.#next === '[';) {
      if (dots === '..') steps.push({ kind: 'descent' });
      if (this.#take('[')) steps.push(this.#closed(this.#selector(), ']'));
      else if (this.#take('*')) steps.push({ kind: 'every child' });
      else {
        const name = /^[\p{L}\d_]/u.test(this.#next) ? (this.#tokens[this.#at++] as string) : this.#unexpected();
        if (METHODS.includes(name) && this.#take('('))
          return this.#path(this.#closed({ kind: 'method', name, subject: soFar() }, ')'));
        steps.push({ kind: 'members', keys: [{ kind: 'literal', value: name }] });
      }
    }
    return soFar();
  }

  /** What stands between the brackets of a path. */
  #selector(): PathStep {
    if (this.#take('*')) return { kind: 'every child' };
    const wasInFilter = this.#isInFilter;
    this.#isInFilter = this.#take('?') !== undefined;
    const step: PathStep = this.#isInFilter ? { kind: 'filter', test: this.#choice() } : this.#keysOrSlice();
    this.#isInFilter = wasInFilter;
    return step;
  }

  #keysOrSlice(): PathStep {
    const bound = () => (this.#next === ':' || this.#next === ']' ? undefined : this.#choice());
    const parts = [bound()];
    const separator = this.#next === ':' ? ':' : ',';
    while (this.#take(separator)) parts.push(bound());
    if (separator === ':') return { kind: 'slice', bounds: parts };
    return { kind: 'members', keys: parts.map((part) => part ?? this.#unexpected()) };
  }
}
