// WSO2 takes a property or a variable that nothing has set for empty. Here that is a mistake, unless a step declares it.
import { analyse } from '../../../expressions/analyse.js';
import { isUnsetVariable } from '../../../mediation/step-reads.js';
import { ownVariable } from '../../runtime/names.js';
import type { Translation } from '../translation.js';
import { stepsOf, treesOf, variablesSetIn } from '../walking.js';

/** Notes each variable that a service reads and never sets, and starts the service by removing it. */
export function declareUnsetVariables({ proxies, sequences, origins, report, usage, neverSet }: Translation): void {
  for (const proxy of Object.values(proxies)) {
    const steps = stepsOf(proxy, sequences);
    const set = variablesSetIn(steps);
    const unset = new Set<string>();
    for (const step of set ? steps : []) {
      for (const { name } of analyse(treesOf(step)).lookups.filter((lookup) => isUnsetVariable(lookup, set ?? []))) {
        unset.add(name);
        const location = typeof step === 'object' ? origins.get(step) : undefined;
        const isNoted = name.startsWith(ownVariable('')) || neverSet.has(name);
        if (location && !isNoted)
          report.note(location, `nothing ${usage.maySet(name) ? 'in this service ' : ''}sets ${name}, so it is empty`);
      }
    }
    if (unset.size > 0) proxy.request.unshift({ removeVariable: [...unset] });
  }
}
