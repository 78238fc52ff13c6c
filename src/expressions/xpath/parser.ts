// Reads XPath 1.0 as far as it takes to know its names, and to tell it from a formula. libxml2 checks the rest.
import { literalIn, lookupNamed, type XPath, type XPathPart, type XPathPiece } from '../tree.js';
import { argumentCountsOf } from './functions.js';

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.\u00b7-]*`;
const TOKEN = new RegExp(
  String.raw`\s*('[^']*'|"[^"]*"|\d+\.?\d*|\.\d+|\$?${NAME}(?::(?:${NAME}|\*))?|//|::|\.\.|[!<>]=|[-+*=<>|/@.,()[\]])`,
  'guy',
);
const OPERATOR = /^(and|or|div|mod|[-+*=<>|]|[!<>]=)$/;
const NODE_TEST = /^(text|node|comment|processing-instruction)$/;
const NEVER_A_NUMBER =
  /^(string|concat|substring(-before|-after)?|translate|normalize-space|(local-)?name|namespace-uri)$/;

/** With no argument, these read the node that is the context. */
const READS_CONTEXT = /^(local-name|namespace-uri|name|string|string-length|normalize-space|number)$/;

/** Throws with the reason if the source is not XPath. */
export function parseXPath(source: string): XPath {
  const reader = new XPathReader(source);
  const whole = reader.whole();
  return { kind: 'xpath', source, whole, prefixes: [...reader.prefixes], startsAtPayload: reader.startsAtPayload };
}

/** What may come next: the start of an operand, a further step of a path, or an operator. */
type Expected = 'operand' | 'step' | 'operator';

class XPathReader {
  readonly prefixes = new Set<string>();
  startsAtPayload = false;
  readonly #tokens: string[];
  #at = 0;

  constructor(private readonly source: string) {
    const matches = [...source.matchAll(TOKEN)];
    this.#tokens = matches.map(([, token]) => token as string);
    if (matches.map(([whole]) => whole).join('') !== source.trimEnd()) this.#refuse();
  }

  whole(): XPathPart {
    const part = this.#part(true);
    return this.#next === '' ? part : this.#refuse();
  }

  get #next(): string {
    return this.#tokens[this.#at] ?? '';
  }

  #refuse(): never {
    throw new Error(`${this.source} is not XPath 1.0`);
  }

  #close(bracket: string): void {
    if (this.#tokens[this.#at++] !== bracket) this.#refuse();
  }

  /** Reads up to a comma or a closing bracket. `isAtRoot` says that it is in no predicate, so its context is the payload. */
  #part(isAtRoot: boolean): XPathPart {
    const pieces: XPathPiece[] = [];
    let mayBeNumber = false;
    let expected: Expected = 'operand';
    while (this.#next !== '' && !',)]'.includes(this.#next)) {
      const token = this.#tokens[this.#at++] as string;
      const before: Expected = expected;
      const isName = /^[\p{L}_]/u.test(token);
      const isCall = isName && this.#next === '(' && !NODE_TEST.test(token);
      const isOperator = OPERATOR.test(token) && (before === 'operator' || !(isName || token === '*'));
      const isValue = !isOperator && (isCall || /^(\.?\d|['"$])/.test(token));
      // These are what a formula has, as in `a == b` and `$var.total / 100`.
      if (isOperator ? before === 'operand' && token !== '-' : isValue && before !== 'operand') this.#refuse();
      if (before === 'operator' && this.#continuesFormula(token)) this.#refuse();
      expected = 'operator';
      if (token === '[' || token === '(') {
        const closing = token === '[' ? ']' : ')';
        if (before === 'step' && token === '(') this.#refuse();
        pieces.push(token, ...this.#part(isAtRoot && token === '(').pieces, closing);
        this.#close(closing);
        mayBeNumber ||= token === '(' && before === 'operand';
      } else if (isOperator) {
        pieces.push(token);
        mayBeNumber ||= token !== '|';
        expected = 'operand';
      } else if (isValue) {
        pieces.push(isCall ? this.#call(token, isAtRoot) : this.#value(token));
        mayBeNumber ||= isCall ? !NEVER_A_NUMBER.test(token) : !/^['"]/.test(token);
      } else {
        if (before === 'operand' && isAtRoot) this.startsAtPayload = true;
        else if (before === 'operand' && token.startsWith('/') && /^[\p{L}_*@.]/u.test(this.#next))
          pieces.push({ kind: 'root' });
        if (isName && token.includes(':')) this.prefixes.add(token.slice(0, token.indexOf(':')));
        if (/^(\/|::|@)/.test(token)) expected = 'step';
        pieces.push(token);
      }
    }
    return { pieces, mayBeNumber };
  }

  /** Whether the token just read goes on from an operand as only a formula can: `$var.o[0].a`, or `$var.o.length()`. */
  #continuesFormula(token: string): boolean {
    return token === '.' || token === '..' || (token === '(' && !NODE_TEST.test(this.#tokens[this.#at - 2] ?? ''));
  }

  /** A literal, a number or a variable. */
  #value(token: string): XPathPiece {
    if (!token.startsWith('$')) return token;
    if (token === '$body') return { kind: 'body' };
    return { kind: 'value', value: lookupNamed(token.slice(1)), startsPath: /^[/[]/.test(this.#next) };
  }

  #call(name: string, isAtRoot: boolean): XPathPiece {
    const given: XPathPart[] = [];
    this.#at++;
    if (this.#next !== ')') {
      do given.push(this.#part(isAtRoot));
      while (this.#next === ',' && ++this.#at);
    }
    this.#close(')');
    const counts = argumentCountsOf(name);
    if (!counts) throw new Error(`${name}() is not a known function`);
    if (given.length < counts[0] || given.length > counts[1])
      throw new Error(`${name}() does not take ${given.length} arguments`);
    this.startsAtPayload ||=
      isAtRoot && (name === 'id' || name === 'lang' || (READS_CONTEXT.test(name) && given.length === 0));
    return /^(lookup|json|json-length)$/.test(name) ? holeFor(name, given) : { kind: 'function', name, given };
  }
}

/** A call that names a look-up or a JSONPath. */
function holeFor(name: string, [first, second]: readonly XPathPart[]): XPathPiece {
  const source = first && literalIn(first);
  if (source === undefined) throw new Error(`argument 1 of ${name}() must be text in quotes`);
  if (second) return { kind: 'computed lookup', scope: source, name: second };
  if (name === 'json-length') return { kind: 'json length', path: { kind: 'jsonpath', source } };
  return {
    kind: 'value',
    value: name === 'json' ? { kind: 'jsonpath', source } : lookupNamed(source),
    startsPath: false,
  };
}
