import { Fault } from '../../proxy/fault.js';
import type { Payload } from '../../proxy/message.js';
import { factsOf, runBranches, type BranchResult } from '../branches.js';
import { compileExpression, isJsonPath } from '../expressions/compile.js';
import { combined, sizeOfResults, split, type Items, type Result } from '../items.js';
import { textPayload, valueOfPayload } from '../payloads.js';
import type { Run } from '../run.js';
import type { Work } from '../scene.js';
import { setSoapAction } from '../soap-action.js';
import { defineStep } from '../step-kind.js';

/** The step's work is asked twice: with nothing for the items, and with their results for the new payload. */
type Request = { readonly format: Items['format']; readonly results: readonly Result[] } | undefined;

export const forEach = defineStep({
  name: 'forEach',
  reference: [
    '`forEach: expression`',
    'runs `steps` [on each item](#splitting-and-combining) of a JSON array or each node that XPath selects. The results, in order, become the message',
  ],
  schema: ({ name, steps, integer, flag }) => ({
    forEach: name.describe('An expression that gives a JSON array, or XML nodes.'),
    steps: steps.describe('The steps for each item, which is their message. `$var.index` counts from 0.'),
    concurrency: integer(1, 1000).default(1).describe('How many items are in progress at once.'),
    gatherFailures: flag.optional().describe('An item that fails has its fault as its result, and the others go on.'),
  }),
  holds: 'forks',
  branches: (step) => [[['steps'], step.steps]],
  variables: () => ['index'],
  sizeOfArgument: (request: Request) => sizeOfResults(request?.results ?? []),
  async work(source: string, xpath): Promise<Work<Request, Items | Payload>> {
    const expression = await compileExpression(source, xpath);
    const selectsJson = isJsonPath(source);
    return (scene, request) =>
      request ? combined(request.format, request.results, scene) : split(expression(scene), selectsJson, scene);
  },
  async compile({ forEach: source, steps: written, concurrency, gatherFailures }, tools) {
    const [work, steps] = [await tools.work(source), await tools.steps(written, 'steps')];
    return async (run) => {
      const { format, items } = (await work(run, undefined)) as Items;
      const branches = items.map(({ text, contentType }, index) => ({
        steps,
        prepare(fork: Run) {
          fork.setPayload(textPayload(text, contentType));
          fork.setVariable('index', index);
        },
      }));
      const results = await runBranches(run, branches, { concurrency, gatherFailures }, portable);
      run.setPayload((await work(run, { format, results: results.flat() })) as Payload);
      setSoapAction(run, undefined);
    };
  },
});

function portable(result: BranchResult): Result[] {
  return result === undefined
    ? []
    : [result instanceof Fault ? { fault: factsOf(result) } : { value: valueOfPayload(result) }];
}
