// WSO2 takes a property or a variable that nothing has set for empty. Here that is a mistake, unless a step declares it.
import { allSteps } from '../../mediation/definitions.js';
import type { Steps } from '../../mediation/step-kind.js';
import { analyseStep, isUnsetVariable, variablesSetBy } from '../../mediation/step-reads.js';
import { ownVariable } from '../runtime/names.js';
import type { Translation } from './translation.js';

/** Notes each variable that a service reads and never sets, and starts the service by removing it. */
export function declareUnsetVariables({ proxies, sequences, origins, report, usage }: Translation): void {
  for (const proxy of Object.values(proxies)) {
    const lists = [proxy.request, proxy.response, proxy.fault] as (Steps | undefined)[];
    const visited = new Set<string>();
    const steps = lists.flatMap((list = []) => [...allSteps(list, [], sequences, visited)]);
    const set = variablesSetBy(steps);
    const unset = new Set<string>();
    for (const placed of set ? steps : []) {
      for (const { name } of analyseStep(placed).lookups.filter((lookup) => isUnsetVariable(lookup, set ?? []))) {
        unset.add(name);
        const location = typeof placed.step === 'object' ? origins.get(placed.step) : undefined;
        // A property that the whole project lacks has had its note.
        const isNoted = name.startsWith(ownVariable('')) || report.hasNoted(`nothing sets the property ${name},`);
        if (location && !isNoted)
          report.note(location, `nothing ${usage.maySet(name) ? 'in this service ' : ''}sets ${name}, so it is empty`);
      }
    }
    if (unset.size > 0) proxy.request = [{ removeVariable: [...unset] }, ...((proxy.request ?? []) as Steps)];
  }
}
