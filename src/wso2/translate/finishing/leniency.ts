// Finds what WSO2 lets pass and the bridge's own rules refuse. `xpath.root: envelope` keeps WSO2's rules for it.
import { analyse } from '../../../expressions/analyse.js';
import { childrenOf, type Tree } from '../../../expressions/tree.js';
import { mistakeIn, numericLookupsIn } from '../../../expressions/xpath/lookalikes.js';
import { isUnsetVariable } from '../../../mediation/step-reads.js';
import { reachOfVariables, sharedBy } from '../../../mediation/variable-reach.js';
import { isStep, type Step } from '../steps.js';
import type { Translation } from '../translation.js';
import { asWritten, asWrittenSequences, stepsOf, targetsOf, treesOf } from '../walking.js';

function looksLikeFormula(tree: Tree): boolean {
  if (tree.kind === 'xpath') return numericLookupsIn(tree).length > 0 || mistakeIn(tree) !== undefined;
  return tree.kind !== 'dialect' && childrenOf(tree).some(looksLikeFormula);
}

/** A SOAP fault from a queue has no status, so a new body is enough to hide it. */
const mayHideError = (step: Step, hasQueues: boolean): boolean =>
  (isStep(step, 'set') && 'status' in step.set) || (hasQueues && isStep(step, 'payload'));

/** Whether a service may take text for a number or an error for a success, or names a variable that cannot be set. */
export function needsLeniency({ proxies, sequences, jmsEndpoints }: Translation): boolean {
  return Object.values(proxies).some((proxy) => {
    const { request, response = [], fault = [] } = proxy;
    const lists = { request: asWritten(request), response: asWritten(response), fault: asWritten(fault) };
    const steps = stepsOf(proxy, sequences);
    return (
      steps.some((step) => treesOf(step).some(looksLikeFormula)) ||
      (targetsOf(proxy, sequences).length > 0 && steps.some((step) => mayHideError(step, jmsEndpoints.length > 0))) ||
      reachOfVariables(lists, [], asWrittenSequences(sequences)).some(
        ({ placed, variables }) =>
          analyse(treesOf(placed.step as Step)).lookups.some((one) => isUnsetVariable(one, variables)) ||
          sharedBy(placed).some((name) => !variables.includes(name)),
      )
    );
  });
}
