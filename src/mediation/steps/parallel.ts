import { z } from 'zod';
import { Fault } from '../../proxy/fault.js';
import { factsOf, type Branch, type BranchResult } from '../branches.js';
import { compileGather, sizeOfPieces } from '../combining.js';
import type { Value } from '../expressions/values.js';
import { branchKeys, checkForking, gatherBranches, resultsOf, variablesGathered } from '../gathering.js';
import { valueOfPayload } from '../payloads.js';
import { defineStep } from '../step-kind.js';

export const parallel = defineStep({
  name: 'parallel',
  reference: [
    '`parallel: { name: steps }`',
    "runs [branches](#splitting-and-combining) at once, and puts each one's last message in the variable of its name",
  ],
  schema: (vocabulary) => ({
    parallel: z
      .record(vocabulary.name, vocabulary.steps)
      .describe('Lists of steps by name. Each starts with a copy of the message.'),
    concurrency: vocabulary.integer(1, 1000).default(16).describe('How many branches run at once.'),
    gatherFailures: vocabulary.flag
      .optional()
      .describe('A branch that fails gives `{ "fault": … }`, and the others go on.'),
    ...branchKeys(vocabulary),
  }),
  holds: 'forks',
  branches: (step) => Object.entries(step.parallel).map(([name, steps]) => [['parallel', name], steps]),
  variables: (step) => (step.gather === undefined ? Object.keys(step.parallel) : variablesGathered(step)),
  sizeOfArgument: sizeOfPieces,
  work: compileGather,
  async compile({ parallel: lists, ...options }, tools) {
    checkForking(options);
    const branches: Branch[] = [];
    for (const [name, steps] of Object.entries(lists))
      branches.push({ steps: await tools.steps(steps, 'parallel', name) });
    const work = options.gather ? await tools.work(options.gather) : undefined;
    if (options.gather !== undefined) return (run) => gatherBranches(run, branches, options, work);
    return async (run) => {
      const results = await resultsOf(run, branches, options, valueOf);
      if (results === 'respond') return results;
      return Object.keys(lists).forEach((name, index) => run.setVariable(name, results[index]));
    };
  },
});

function valueOf(result: BranchResult): Value {
  if (!(result instanceof Fault)) return result && valueOfPayload(result);
  return { text: JSON.stringify({ fault: factsOf(result) }), isTrue: true, format: 'json' };
}
