// The words and signs of a formula.

const TOKEN =
  /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\$\w+\.[\w-]+|(?<!\.)\d+\.\d+|[\p{L}_][\p{L}\d_-]*|\d\w*|\.\.|[=!<>]=|&&|\|\||\?\?|\S/gsu;

const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

export const tokensOf = (source: string): string[] => source.match(TOKEN) ?? [];

export const isQuoted = (token: string): boolean => /^['"]./s.test(token);

export const unquoted = (token: string): string =>
  token
    .slice(1, -1)
    .replace(/\\(?:u([\da-fA-F]{4})|(.))/gs, (_, code: string | undefined, character: string) =>
      code ? String.fromCharCode(parseInt(code, 16)) : (ESCAPES[character] ?? character),
    );

/** Text as a literal of a formula. It never holds its own kind of quote, so it can also be read as XPath reads one. */
export function quoted(text: string): string {
  const escaped = text.replaceAll('\\', '\\\\').replaceAll('\n', '\\n');
  return text.includes("'") && !text.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", '\\u0027')}'`;
}
