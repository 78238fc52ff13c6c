import type { XPathSettings } from '../definitions.js';
import { compileLookup } from './lookups.js';
import type { Expression } from './values.js';

export interface ExpressionOptions extends XPathSettings {
  /** The value goes to the log. */
  readonly isLogged?: boolean;
}

/** Loads XPath or JSONPath only for an expression that needs it. Rejects with the reason if `written` is unsound. */
export async function compileExpression(written: string, options: ExpressionOptions): Promise<Expression> {
  const source = written.trim();
  if (source === '') throw new Error('an expression is empty');
  if (/^('[^']*'|"[^"]*")$/.test(source)) return () => source.slice(1, -1);
  if (/^\$\w+\.[\w.-]+$/.test(source)) return compileLookup(source.slice(1), options.isLogged ?? false);
  if (/^\$($|[.[])/.test(source)) return (await import('./jsonpath.js')).compileJsonPath(source, options);
  return (await import('./xpath.js')).compileXPath(source, options);
}
