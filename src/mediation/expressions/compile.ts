import type { Expression, ExpressionOptions } from './expression.js';
import { compileLookup } from './lookups.js';

/** Whether an expression is JSONPath: `$` alone, or `$` before a dot or a bracket. */
export const isJsonPath = (source: string): boolean => /^\s*\$($|[.[])/.test(source);

/** Loads XPath, JSONPath or formulas only for an expression that needs it. Rejects with the reason if `written` is unsound. */
export async function compileExpression(written: string, options: ExpressionOptions): Promise<Expression> {
  const source = written.trim();
  if (source === '') throw new Error('an expression is empty');
  if (/^('[^']*'|"[^"]*")$/.test(source)) return () => source.slice(1, -1);
  if (/^\$\w+\.[\w.-]+$/.test(source)) return compileLookup(source.slice(1), options.isLogged ?? false);
  if (source.startsWith('='))
    return (await import('./formula/parser.js')).compileFormula(source.slice(1), options, compileExpression);
  if (isJsonPath(source)) return (await import('./jsonpath.js')).compileJsonPath(source, options);
  return (await import('./xpath.js')).compileXPath(source, options);
}

/** Compiles each of some named expressions or templates, in their order. */
export function compileEach<Written>(
  named: Readonly<Record<string, Written>> | undefined,
  compile: (written: Written, options: ExpressionOptions) => Promise<Expression>,
  options: ExpressionOptions,
): Promise<(readonly [name: string, Expression])[]> {
  return Promise.all(
    Object.entries(named ?? {}).map(async ([name, one]) => [name, await compile(one, options)] as const),
  );
}
