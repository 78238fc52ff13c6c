// Checks a stylesheet as XSLT 1.0. libxslt finds an unknown function, variable or template only when a message reaches
// it, and ignores the attributes of later versions, so its own compiler is not enough.
import type { Cost } from '../../../../formats/cost.js';
import type { Shelf } from '../../../documents.js';
import { assertCompiles, type Outline } from '../libxslt/engine.js';
import { StylesheetError } from '../stylesheet.js';
import { costOfStylesheet } from './cost.js';
import { attributeOf, isXsl, type Element } from './elements.js';
import { ExpressionCheck, isFunction, mergedAttributes } from './expressions.js';
import { Findings } from './findings.js';
import { InstructionCheck } from './instructions.js';
import { Modules } from './modules.js';

/** A stylesheet runs on libxslt, or has something that only a later version may allow. */
export type Verdict = { readonly outline: Outline; readonly cost: Cost } | { readonly later: StylesheetError };

const runsOnlyIfCalled = (element: Element) =>
  isFunction(element) || (isXsl(element, 'template') && attributeOf(element, 'match') === undefined);

/** Throws a StylesheetError for a mistake that no version allows. `readData` is called once every module is read. */
export function checkAsVersion1(shelf: Shelf, main: Element, readData: () => void): Verdict {
  const modules = new Modules(shelf, main);
  readData();
  const findings = new Findings();
  const expressions = new ExpressionCheck(modules, findings);
  const instructions = new InstructionCheck(modules, findings, expressions);
  for (const root of modules.roots) instructions.checkRoot(root);
  for (const declaration of modules.declarations) instructions.checkDeclaration(declaration);
  expressions.finish();
  if (findings.later) return { later: findings.later };

  const mistake = findings.firstMistake(
    modules.declarations.map(({ element }) => element).filter((one) => !runsOnlyIfCalled(one)),
  );
  if (mistake) throw mistake;
  try {
    assertCompiles(shelf);
  } catch (error) {
    if (error instanceof StylesheetError) return { later: error };
    throw error;
  }
  return {
    cost: costOfStylesheet(modules),
    outline: {
      output: mergedAttributes(modules.named('output').get('')),
      parameters: [...modules.named('param').keys()]
        .filter((name) => name.startsWith('{}'))
        .map((name) => name.slice(2)),
      decimalFormats: expressions.decimalFormats,
    },
  };
}
