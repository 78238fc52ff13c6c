// Finds what WSO2 lets pass and the bridge's own rules refuse. `xpath.root: envelope` keeps WSO2's rules for it.
import { childrenOf, type Tree } from '../../expressions/tree.js';
import { mistakeIn, numericLookupsIn } from '../../expressions/xpath/lookalikes.js';
import { allSteps, type Sequences } from '../../mediation/definitions.js';
import type { Steps } from '../../mediation/step-kind.js';
import { analyseStep, isUnsetVariable, treesOf } from '../../mediation/step-reads.js';
import { reachOfVariables, sharedBy } from '../../mediation/variable-reach.js';
import type { Translation } from './translation.js';

function looksLikeFormula(tree: Tree): boolean {
  if (tree.kind === 'xpath') return numericLookupsIn(tree).length > 0 || mistakeIn(tree) !== undefined;
  return tree.kind !== 'dialect' && childrenOf(tree).some(looksLikeFormula);
}

/** Whether a service may take text for a number, or names a variable where that cannot have been set. */
export function needsLeniency(translation: Translation): boolean {
  const sequences = translation.sequences as Sequences;
  return Object.values(translation.proxies).some((proxy) => {
    const lists = proxy as { request?: Steps; response?: Steps; fault?: Steps };
    const steps = [lists.request, lists.response, lists.fault].flatMap((list = []) => [
      ...allSteps(list, [], sequences),
    ]);
    return (
      steps.some((placed) => treesOf(placed).some(looksLikeFormula)) ||
      reachOfVariables(lists, [], sequences).some(
        ({ placed, variables }) =>
          analyseStep(placed).lookups.some((lookup) => isUnsetVariable(lookup, variables)) ||
          sharedBy(placed).some((name) => !variables.includes(name)),
      )
    );
  });
}
