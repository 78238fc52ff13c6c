// Reads an expression into its tree. It loads no library.
import { parseFormula } from './formula/parser.js';
import { lookupNamed, type Tree } from './tree.js';
import { parseXPath } from './xpath/parser.js';

const QUOTED = /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"/gs;
const INNERMOST_BRACKETS = /\[[^[\]]*\]/g;
/** With `#` for each pair of brackets. */
const JSON_PATH_OUTLINE = /^\$(\s*(\.\.?([\w\u0080-\uffff-]+|\*)|(\.\.)?#))*$/;
/** What a formula's brackets may hold, and those of RFC 9535 may not. */
const BEYOND_JSON_PATH = /\$\w|\s(and|or|n?in|subsetof|anyof|noneof|size|empty|contains|[-+*/%]|\?\?)\s/;
/** Arithmetic with no space around it, as in `@.price*2`. A name may hold a minus, and a number may end in `e+3`. */
const TIGHT_ARITHMETIC = /[\w)\]]\s*[*/%]|[\w)\]](?<!\d[eE])\s*\+|[\w)\]]\s+-|[)\]]-/;
/** What shows that a text which is no expression was meant for a formula. */
const SIGNS_OF_FORMULA = /\$($|[^\w])|==|&&|\|\||[?%]|!(?!=)/;

/** Whether an expression starts at the payload as JSON: `$` alone, or `$` before a dot or a bracket. */
export const isJsonPath = (source: string): boolean => /^\s*\$($|[.[])/.test(source);

/**
 * Text that is a look-up, JSONPath or XPath is that, and any other is a formula. A leading `=` makes it a formula in any
 * case. Throws with the reason if it is none of them.
 */
export function parse(written: string): Tree {
  const source = written.trim();
  if (source.startsWith('=')) return parseFormula(source.slice(1), parse);
  if (isJsonPath(source) && !hasShapeOfJsonPath(source)) return parseFormula(source, parse);
  try {
    return parsePath(source);
  } catch (notXPath) {
    try {
      return parseFormula(source, parse);
    } catch (notFormula) {
      throw SIGNS_OF_FORMULA.test(source.replace(QUOTED, '')) ? notFormula : notXPath;
    }
  }
}

/** The same for text that must not be taken for a formula. */
export function parsePath(written: string): Tree {
  const source = written.trim();
  if (source === '') throw new Error('an expression is empty');
  if (/^('[^']*'|"[^"]*")$/.test(source)) return { kind: 'literal', value: source.slice(1, -1) };
  if (/^\$\w+\.[\w.-]+$/.test(source)) return lookupNamed(source.slice(1));
  return isJsonPath(source) ? { kind: 'jsonpath', source } : parseXPath(source);
}

/** The library for JSONPath checks the rest, when the path is compiled. */
function hasShapeOfJsonPath(source: string): boolean {
  let outline = source.replace(QUOTED, "''");
  if (BEYOND_JSON_PATH.test(outline.replace(/\[\s*\*\s*\]/g, '[*]'))) return false;
  if (TIGHT_ARITHMETIC.test(outline)) return false;
  for (let before; outline !== before;) {
    before = outline;
    outline = outline.replace(INNERMOST_BRACKETS, '#');
  }
  return JSON_PATH_OUTLINE.test(outline);
}
