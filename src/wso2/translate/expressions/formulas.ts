// WSO2's `${…}` expressions, and the paths of `json-eval()` that RFC 9535 cannot say, as formulas.
import { isQuoted, quoted, tokensOf } from '../../../expressions/formula/tokens.js';
import { parse } from '../../../expressions/parse.js';
import { print } from '../../../expressions/print.js';
import type { Tree } from '../../../expressions/tree.js';
import '../../runtime/register.js';

/** What a formula needs from the rest of the translation. Each gives an expression of the bridge's. */
export interface Surroundings {
  lookUp(scope: string, name: string): string;
  /** `name` is a formula. */
  lookUpComputed(scope: string, name: string): string;
  /** `xpath` is Synapse's. */
  select(xpath: string): string;
  pattern(java: string): string;
  refuse(message: string): never;
}

const SCOPES: Record<string, string> = {
  vars: 'variable',
  headers: 'transport',
  configs: 'config',
  'props.synapse': 'default',
  'props.axis2': 'axis2',
  'properties.synapse': 'default',
  'properties.axis2': 'axis2',
  'params.queryParams': 'url',
  'params.pathParams': 'path',
  'params.uriParams': 'path',
  'params.functionParams': 'func',
};

/** The text of a formula as a whole expression, which follows WSO2's rules. */
export const wso2 = (formula: string): string => `= wso2(${formula})`;

/** Any expression of the bridge's, as a part of a formula in WSO2's dialect. */
export function formulaOf(expression: string): string {
  const formula = /^= wso2\((.*)\)$/s.exec(expression)?.[1];
  if (formula !== undefined) return formula;
  // Such a path means the same in a formula.
  if (/^\$(\.\w+|\[(-?\d+|'[^'\\]*')\])*$/.test(expression)) return expression;
  const tree = treeOf(expression);
  return tree?.kind === 'lookup' || tree?.kind === 'literal' ? print(tree) : `select(${quoted(expression)})`;
}

/** Undefined for an unsound expression, which is reported when its step is checked. */
export function treeOf(expression: string): Tree | undefined {
  try {
    const tree = parse(expression);
    const [only, second] = tree.kind === 'xpath' ? tree.whole.pieces : [];
    // XPath's `lookup('…')` by itself is that look-up.
    return typeof only === 'object' && only.kind === 'value' && only.value.kind === 'lookup' && !second
      ? only.value
      : tree;
  } catch {
    return undefined;
  }
}

/** WSO2 leaves the backslashes of a literal as they are. */
const contentOf = (token: string) =>
  token.slice(1, -1).replace(/\\(['"])|\\./gs, (pair, quote?: string) => quote ?? pair);

const CLOSING: Record<string, string> = { '(': ')', '[': ']' };

class Rewriter {
  readonly #tokens: string[];
  #at = 0;

  constructor(
    source: string,
    private readonly around: Surroundings,
  ) {
    // A filter's `=~ /pattern/i` becomes one literal, with its flags in front.
    const withLiterals = source.replace(
      /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(@[^\s=@]*(?:(?<=['"])@[^\s=@]*)?)\s*=~\s*\/((?:\\.|[^/\\])*)\/(\w*)/g,
      (part, path?: string, pattern = '', flags = '') =>
        path ? `matches(${path}, '${flags && `(?${flags})`}${String(pattern).replaceAll("'", '\\x27')}')` : part,
    );
    this.#tokens = tokensOf(withLiterals);
  }

  whole(): string {
    const parts = this.#parts();
    const rest = this.#tokens[this.#at];
    return rest === undefined ? parts.join(', ') : this.around.refuse(`a "${rest}" in the expression closes nothing`);
  }

  /** What stands between commas, up to a closing bracket. */
  #parts(): string[] {
    const parts = [''];
    // WSO2 reads `a and b or c` as `a and (b or c)`.
    let afterAnd: number[] = [];
    let opened = 0;
    const joins = new Set<string>();
    const endOperand = () => {
      parts.push(`${parts.pop()}${')'.repeat(opened)}`);
      [afterAnd, opened] = [[], 0];
      joins.clear();
    };
    for (let token; (token = this.#tokens[this.#at]) !== undefined && !')]'.includes(token);) {
      const before = this.#tokens[this.#at++ - 1];
      const isName = before === '.' || before === '..';
      if (',?:'.includes(token)) endOperand();
      if (!isName && this.#depthOfFilter === 0 && /^([<>]=?|[=!]=|and|or|&&|\|\|)$/.test(token))
        joins.add(/[<>=]/.test(token) ? 'comparison' : 'logic');
      if (joins.size > 1)
        this.around.refuse('WSO2 reads `a == b and c` as `a == (b and c)`; put each comparison in brackets');
      let text = parts.pop() ?? '';
      if (token === ',') parts.push(text, '');
      else {
        const lastAnd = afterAnd.at(-1);
        if (!isName && /^(or|\|\|)$/.test(token) && lastAnd !== undefined && this.#depthOfFilter === 0) {
          text = `${text.slice(0, lastAnd)}(${text.slice(lastAnd)}`;
          [afterAnd, opened] = [[], opened + 1];
        }
        text += isName && !/^[[*]/.test(token) ? token : this.#piece(token, before);
        if (!isName && /^(and|&&)$/.test(token)) afterAnd.push(text.length);
        parts.push(text);
      }
    }
    endOperand();
    return parts;
  }

  #depthOfFilter = 0;

  #bracketed(opening: string): string[] {
    const isFilter = opening === '[' && this.#tokens[this.#at] === '?';
    this.#depthOfFilter += Number(isFilter);
    const parts = this.#parts();
    this.#depthOfFilter -= Number(isFilter);
    if (this.#tokens[this.#at++] !== CLOSING[opening])
      this.around.refuse(`a "${opening}" in the expression is not closed`);
    return parts;
  }

  #piece(token: string, before: string | undefined): string {
    if (token === '(' || token === '[') return token + this.#bracketed(token).join(', ') + CLOSING[token];
    if (isQuoted(token)) return quoted(contentOf(token));
    if (token === 'payload') return '$';
    if (/^(vars|headers|configs|props|properties|params)$/.test(token)) return this.#access(token);
    const isWord = /^(and|or|n?in|subsetof|anyof|noneof|size|empty)$/.test(token);
    if (/^[a-z]/i.test(token) && !isWord && this.#tokens[this.#at] === '(') return this.#call(token);
    const isSign = /^[[(,?:]?$/.test(before ?? '') || (token === '*' && /^\.\.?$/.test(before ?? ''));
    return !isSign && (isWord || /^([-+*/%?:<>]|[=!<>]=|&&|\|\||contains)$/.test(token)) ? ` ${token} ` : token;
  }

  #name(): string {
    if (this.#tokens[this.#at] === '.') this.#at++;
    const isBracketed = this.#tokens[this.#at] === '[';
    const token = this.#tokens[this.#at + Number(isBracketed)] ?? '';
    this.#at += isBracketed ? 3 : 1;
    if (isQuoted(token)) return contentOf(token);
    return !isBracketed && /^\w/.test(token)
      ? token
      : this.around.refuse('a name in the expression must be a word, or text in quotes');
  }

  /** Text that spells a number is one, unless it is a variable's. */
  #access(root: string): string {
    const written = Object.hasOwn(SCOPES, root) ? root : `${root}.${this.#name()}`;
    const scope = SCOPES[written] ?? this.around.refuse(`${written} is not known in an expression`);
    const found = formulaOf(this.around.lookUp(scope, this.#name()));
    return scope === 'variable' ? found : `numeric(${found})`;
  }

  /** The arguments of a function that is looked up when the file is read. */
  #literals(name: string): string[] {
    const literals: string[] = [];
    do {
      const token = this.#tokens[++this.#at] ?? '';
      literals.push(isQuoted(token) ? contentOf(token) : this.around.refuse(`${name}() must be given text in quotes`));
    } while (this.#tokens[++this.#at] === ',');
    if (this.#tokens[this.#at++] !== ')') this.around.refuse(`${name}() must be given text in quotes`);
    return literals;
  }

  #call(name: string): string {
    const { around } = this;
    if (name === 'xpath') {
      const [xpath = '', variable] = this.#literals(name);
      return `as(${formulaOf(around.select(variable ? `$var:${variable}${xpath}` : xpath))}, 'string')`;
    }
    if (name === 'wso2-vault') return formulaOf(around.lookUp('vault', this.#literals(name)[0] ?? ''));
    if (name === 'hashicorp-vault') return formulaOf(around.lookUp('vault', this.#literals(name).join('/')));
    if (name === 'registry') {
      const hasProperty = () => this.#tokens.slice(this.#at, this.#at + 3).join('') === '.property(';
      if (!isQuoted(this.#tokens[this.#at + 1] ?? '') || this.#tokens[this.#at + 2] !== ')') {
        this.#at++;
        const [computed = ''] = this.#bracketed('(');
        if (hasProperty()) around.refuse('property() needs a registry key in quotes');
        return formulaOf(around.lookUpComputed('registry', computed));
      }
      const key = this.#literals(name);
      if (hasProperty()) {
        this.#at += 2;
        key.push(...this.#literals('property'));
      }
      return formulaOf(around.lookUp('registry', key.join('@')));
    }
    this.#at++;
    const given = this.#bracketed('(');
    const last = this.#tokens[this.#at - 2] ?? '';
    if ((name === 'split' || name === 'matches') && isQuoted(last) && given[1] === quoted(contentOf(last)))
      given[1] = quoted(around.pattern(contentOf(last)));
    return `${name}(${given.join(', ')})`;
  }
}

/** What stands inside `${…}`, as an expression of the bridge's. */
export function translateFormula(source: string, around: Surroundings): string {
  if (/^\s*(payload|\$)\s*$/.test(source)) return wso2('body()');
  const formula = new Rewriter(source, around).whole().trim();
  // By itself a value is only copied, and so keeps the digits that it was written with.
  const [, sole = formula] = /^numeric\((\$[\w.-]+|'[^']*'|\w+\((?:'[^']*'|"[^"]*")\))\)$/.exec(formula) ?? [];
  return /^\$\w+\.[\w-]+$/.test(sole) ? sole : wso2(`${sole}`);
}
