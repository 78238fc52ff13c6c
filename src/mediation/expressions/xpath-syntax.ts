// Reads as much of XPath 1.0 as it takes to check an expression's names, and to put other text in place of its
// variables and function calls. libxml2 checks the rest.

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.\u00b7-]*`;
const TOKEN = new RegExp(
  String.raw`\s*('[^']*'|"[^"]*"|\d+\.?\d*|\.\d+|\$?${NAME}(?::(?:${NAME}|\*))?|//|::|\.\.|[!<>]=|[-+*=<>|/@.,()[\]])`,
  'guy',
);
const OPERATOR = /^(and|or|div|mod|[-+*=<>|]|[!<>]=)$/;
const NODE_TEST = /^(text|node|comment|processing-instruction)$/;
const NEVER_A_NUMBER =
  /^(string|concat|substring(-before|-after)?|translate|normalize-space|(local-)?name|namespace-uri)$/;

/** An argument of a function, or the whole expression. */
export interface Part {
  readonly text: string;
  /** Its text without the quotes, if it is one literal. */
  readonly literal: string | undefined;
  readonly mayBeNumber: boolean;
}

export interface Rewriter {
  /** `startsPath` says that steps follow it. */
  variable(name: string, startsPath: boolean): string;
  /** `isAtRoot` says that it is outside all predicates, where the context is the payload. */
  call(name: string, given: readonly Part[], isAtRoot: boolean): string;
  prefix(prefix: string): void;
  /** What stands for `/` at the start of a path in a predicate. */
  root(): string;
  /** A path starts at the payload. */
  pathFromRoot(): void;
}

/** Undefined where the source is not XPath. */
export function rewriteXPath(source: string, rewriter: Rewriter): string | undefined {
  const matches = [...source.matchAll(TOKEN)];
  const tokens = matches.map(([, token]) => token as string);
  let isSound = matches.map(([whole]) => whole).join('') === source.trimEnd();
  let at = 0;
  const close = (bracket: string) => (isSound &&= tokens[at++] === bracket);

  function readArguments(isAtRoot: boolean): Part[] {
    const given: Part[] = [];
    if (tokens[++at] !== ')') {
      do given.push(readPart(isAtRoot));
      while (tokens[at] === ',' && ++at);
    }
    close(')');
    return given;
  }

  function readPart(isAtRoot: boolean): Part {
    const pieces: string[] = [];
    let mayBeNumber = false;
    // What may come next: the start of an operand, a further step of a path, or an operator.
    let expected: 'operand' | 'step' | 'operator' = 'operand';
    while (isSound && at < tokens.length && !',)]'.includes(tokens[at] as string)) {
      const token = tokens[at++] as string;
      const before: string = expected;
      const isName = /^[\p{L}_]/u.test(token);
      let piece = token;
      expected = 'operator';
      if (token === '[' || token === '(') {
        const closing = token === '[' ? ']' : ')';
        piece += readPart(isAtRoot && token === '(').text + closing;
        mayBeNumber ||= token === '(' && before === 'operand';
        close(closing);
      } else if (OPERATOR.test(token) && (before === 'operator' || !(isName || token === '*'))) {
        mayBeNumber ||= token !== '|';
        expected = 'operand';
      } else if (token.startsWith('$')) {
        piece = rewriter.variable(token.slice(1), /^[/[]/.test(tokens[at] ?? ''));
        mayBeNumber = true;
      } else if (isName && tokens[at] === '(' && !NODE_TEST.test(token)) {
        const given = readArguments(isAtRoot);
        piece = isSound ? rewriter.call(token, given, isAtRoot) : '';
        mayBeNumber ||= !NEVER_A_NUMBER.test(token);
      } else if (/^\.?\d/.test(token)) mayBeNumber = true;
      else if (!/^['"]/.test(token)) {
        if (before === 'operand' && isAtRoot) rewriter.pathFromRoot();
        else if (before === 'operand' && token.startsWith('/') && /^[\p{L}_*@.]/u.test(tokens[at] ?? ''))
          piece = rewriter.root() + token;
        if (isName && token.includes(':')) rewriter.prefix(token.slice(0, token.indexOf(':')));
        if (/^(\/|::|@)/.test(token)) expected = 'step';
      }
      pieces.push(piece);
    }
    const [only = ''] = pieces.length === 1 ? pieces : [];
    return { text: pieces.join(' '), literal: /^['"]/.test(only) ? only.slice(1, -1) : undefined, mayBeNumber };
  }

  const { text } = readPart(true);
  return isSound && at === tokens.length ? text : undefined;
}
