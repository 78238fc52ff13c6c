import { z } from 'zod';
import { Fault } from '../../proxy/fault.js';
import { factsOf, runBranches, type Branch, type BranchResult } from '../branches.js';
import type { Value } from '../expressions/values.js';
import { valueOfPayload } from '../payloads.js';
import { defineStep } from '../step-kind.js';

export const parallel = defineStep({
  name: 'parallel',
  reference: [
    '`parallel: { name: steps }`',
    "runs [branches](#splitting-and-combining) at once, and puts each one's last message in the variable of its name",
  ],
  schema: ({ name, steps, integer, flag }) => ({
    parallel: z.record(name, steps).describe('Lists of steps by name. Each starts with a copy of the message.'),
    concurrency: integer(1, 1000).default(16).describe('How many branches run at once.'),
    gatherFailures: flag.optional().describe('A branch that fails gives `{ "fault": … }`, and the others go on.'),
  }),
  holds: 'forks',
  branches: (step) => Object.entries(step.parallel).map(([name, steps]) => [['parallel', name], steps]),
  variables: (step) => Object.keys(step.parallel),
  async compile({ parallel: lists, concurrency, gatherFailures }, tools) {
    const branches: Branch[] = [];
    for (const [name, steps] of Object.entries(lists))
      branches.push({ steps: await tools.steps(steps, 'parallel', name) });
    return async (run) => {
      const results = await runBranches(run, branches, { concurrency, gatherFailures }, valueOf);
      Object.keys(lists).forEach((name, index) => run.setVariable(name, results[index]));
    };
  },
});

function valueOf(result: BranchResult): Value {
  if (!(result instanceof Fault)) return result && valueOfPayload(result);
  return { text: JSON.stringify({ fault: factsOf(result) }), isTrue: true, format: 'json' };
}
