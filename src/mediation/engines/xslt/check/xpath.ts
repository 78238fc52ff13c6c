// Reads XPath by the grammar of version 1.0, and tells a listener what it uses. It builds no tree.

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.\u00b7-]*`;
const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`;
const TOKEN = new RegExp(
  String.raw`'[^']*'|"[^"]*"|(${NUMBER})|\$?${NAME}(?::(?:${NAME}|\*))?|//|::|\.\.|[!<>]=|\S`,
  'gu',
);
const IS_NAME = /^[\p{L}_]/u;
const NODE_TYPE = /^(text|node|comment|processing-instruction)$/;
const AXIS =
  /^((ancestor|descendant)(-or-self)?|(following|preceding)(-sibling)?|attribute|child|namespace|parent|self)$/;
const OPERATOR = /^(and|or|div|mod|[-+*=<>]|[!<>]=)$/;

export const tokensOf = (expression: string): string[] => expression.match(TOKEN) ?? [];

export const withNumbersReplaced = (expression: string, replace: (number: string) => string): string =>
  expression.replace(TOKEN, (token, number?: string) => (number ? replace(number) : token));

/** What is known of a value before there is a message. `simple` is a text, a number or a boolean. */
export interface Value {
  readonly type: 'nodes' | 'simple' | 'unknown';
  /** Its text, if it is written in quotes. */
  readonly literal?: string;
  /** The stylesheet's parameter that it is. */
  readonly parameter?: string | undefined;
  /** The function that gives it. */
  readonly function?: string;
}

export const NODES: Value = { type: 'nodes' };
export const SIMPLE: Value = { type: 'simple' };
export const UNKNOWN: Value = { type: 'unknown' };

export interface Listener {
  /** A name that nodes are tested for. */
  nodeName(name: string): void;
  variable(name: string): Value;
  call(name: string, values: readonly Value[]): Value;
  /** A value stands where nodes are needed. Only for a predicate do later versions take any other. */
  needsNodes(value: Value, use: 'path' | 'predicate'): void;
}

/** Undefined if the text is not XPath 1.0. */
export function readXPath(source: string, listener: Listener): Value | undefined {
  try {
    return new XPathReader(tokensOf(source), listener).whole();
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** The expressions in an attribute value template. Undefined if its braces do not match. */
export function expressionsIn(template: string): string[] | undefined {
  const parts = [...template.matchAll(/\{\{|\}\}|\{((?:'[^']*'|"[^"]*"|[^'"}])*)\}|([{}])/g)];
  return parts.some(([, , stray]) => stray) ? undefined : parts.flatMap(([, expression]) => expression ?? []);
}

class XPathReader {
  #at = 0;

  constructor(
    private readonly tokens: readonly string[],
    private readonly listener: Listener,
  ) {}

  whole(): Value {
    const value = this.#expression();
    this.#expect('');
    return value;
  }

  #peek(ahead = 0): string {
    return this.tokens[this.#at + ahead] ?? '';
  }

  #take(): string {
    return this.tokens[this.#at++] ?? '';
  }

  #skip(...tokens: string[]): boolean {
    const isThere = tokens.includes(this.#peek());
    if (isThere) this.#at++;
    return isThere;
  }

  #expect(token: string): void {
    if (!this.#skip(token)) throw new SyntaxError();
  }

  /** Every operator but `|` gives a simple value, so their precedence does not matter here. */
  #expression(): Value {
    let value = this.#operand();
    while (OPERATOR.test(this.#peek())) {
      this.#take();
      this.#operand();
      value = SIMPLE;
    }
    return value;
  }

  #operand(): Value {
    if (this.#skip('-')) {
      this.#operand();
      return SIMPLE;
    }
    let value = this.#path();
    while (this.#skip('|')) {
      this.listener.needsNodes(value, 'path');
      this.listener.needsNodes(this.#path(), 'path');
      value = NODES;
    }
    return value;
  }

  #path(): Value {
    const value = this.#primary();
    if (value) {
      if (this.#predicates()) this.listener.needsNodes(value, 'predicate');
      if (!this.#skip('/', '//')) return value;
      this.listener.needsNodes(value, 'path');
    } else if (this.#skip('/')) {
      if (!/^([\p{L}_*@]|\.\.?$)/u.test(this.#peek())) return NODES;
    } else this.#skip('//');
    do this.#step();
    while (this.#skip('/', '//'));
    return NODES;
  }

  /** Undefined where a path starts with a step. */
  #primary(): Value | undefined {
    const token = this.#peek();
    if (/^['"][^]/.test(token)) return { type: 'simple', literal: this.#take().slice(1, -1) };
    if (/^\$./.test(token)) return this.listener.variable(this.#take().slice(1));
    if (/^\.?\d/.test(token)) {
      this.#take();
      return SIMPLE;
    }
    if (this.#skip('(')) {
      const value = this.#expression();
      this.#expect(')');
      return value;
    }
    return IS_NAME.test(token) && this.#peek(1) === '(' && !NODE_TYPE.test(token) ? this.#call() : undefined;
  }

  #call(): Value {
    const name = this.#take();
    const values = [];
    this.#expect('(');
    if (this.#peek() !== ')') {
      do values.push(this.#expression());
      while (this.#skip(','));
    }
    this.#expect(')');
    return { ...this.listener.call(name, values), function: name };
  }

  #step(): void {
    if (this.#skip('.', '..')) return;
    if (this.#peek(1) === '::' && AXIS.test(this.#peek())) this.#at += 2;
    else this.#skip('@');
    const test = this.#take();
    if (NODE_TYPE.test(test) && this.#skip('(')) {
      if (test === 'processing-instruction' && /^['"]/.test(this.#peek())) this.#take();
      this.#expect(')');
    } else if (IS_NAME.test(test)) this.listener.nodeName(test);
    else if (test !== '*') throw new SyntaxError();
    this.#predicates();
  }

  /** False if there are none. */
  #predicates(): boolean {
    const hasAny = this.#peek() === '[';
    while (this.#skip('[')) {
      this.#expression();
      this.#expect(']');
    }
    return hasAny;
  }
}
