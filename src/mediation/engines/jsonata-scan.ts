// Finds the look-ups in the text of a JSONata expression, for those who must know them without loading JSONata.

/** A comment, a string, a quoted name, an operator of two characters, a name or a variable, or any other character. */
const TOKEN =
  /\/\*[^]*?\*\/|"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|`[^`]*`|:=|<<|[^\s.[\]{}(),@#;:?+\-*/%|=<>^&!~«]+|\S/g;

/** After these a slash starts a regular expression, and is no division. */
const BEFORE_OPERAND = /^(|:=|[([{,;:?=>&|])$/;
/** What may stand between a variable and the next step of its path. */
const STARTS_SUFFIX = /^[[{^@#]$/;

export interface ScannedLookups {
  /** Each as the expression is given it, so `$var.customer.name` is `var.customer`. */
  readonly lookups: string[];
  /** False if the expression may read others too. */
  readonly isComplete: boolean;
}

/** The variables that the expression binds itself, which hide any look-up of their name. */
function ownVariables(tokens: readonly string[]): Set<string> {
  const own = new Set(['$', '$$']);
  let isInParameters = false;
  for (const [at, token] of tokens.entries()) {
    const previous = tokens[at - 1];
    if (token === '(' || token === ')') isInParameters = token === '(' && (previous === 'function' || previous === 'λ');
    else if (isInParameters || previous === '@' || previous === '#' || tokens[at + 1] === ':=') own.add(token);
  }
  return own;
}

/** The name after the dot at `at`, without its quotes. Undefined for anything else, such as `*` or an escape. */
function nameAfterDot(tokens: readonly string[], at: number): string | undefined {
  const name = tokens[at] === '.' ? (tokens[at + 1] ?? '') : '';
  if (/^["'`][^\\]+$/.test(name)) return name.slice(1, -1);
  return /^[\p{L}_]/u.test(name) ? name : undefined;
}

export function scanLookups(source: string): ScannedLookups {
  const tokens = (source.match(TOKEN) ?? []).filter((token) => !token.startsWith('/*'));
  // A regular expression or a template string may hold a lone quote, after which the tokens cannot be trusted.
  const startsFreeText = (token: string, at: number) =>
    token === '«' || token === '<<' || (token === '/' && BEFORE_OPERAND.test(tokens[at - 1] ?? ''));
  if (tokens.some(startsFreeText)) return { lookups: [], isComplete: !/\$\w+\b(?!\s*\()/.test(source) };

  const own = ownVariables(tokens);
  const lookups = new Set<string>();
  let isComplete = true;
  for (const [at, token] of tokens.entries()) {
    if (!token.startsWith('$') || own.has(token)) continue;
    const name = nameAfterDot(tokens, at + 1);
    const claim = token === '$auth' && name === 'claims' ? nameAfterDot(tokens, at + 3) : undefined;
    const next = tokens[at + 1] ?? '';
    if (name) lookups.add([token.slice(1), name, ...(claim ? [claim] : [])].join('.'));
    else if (next === '.' || STARTS_SUFFIX.test(next)) isComplete = false;
  }
  return { lookups: [...lookups], isComplete };
}
