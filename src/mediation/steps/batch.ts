import { z } from 'zod';
import { isCredential } from '../../proxy/end-to-end.js';
import { Fault, reasonOf } from '../../proxy/fault.js';
import type { Payload } from '../../proxy/message.js';
import { Batches, type Entry } from '../batches.js';
import { runBranches } from '../branches.js';
import { compileGather, sizeOfPieces, type GatherRequest, type GatherSpec } from '../combining.js';
import { keepResult } from '../results.js';
import type { Run } from '../run.js';
import type { Work } from '../scene.js';
import { assigned, defineStep } from '../step-kind.js';

export const batch = defineStep({
  name: 'batch',
  reference: [
    '`batch: { as, wait }`',
    'collects [the messages of separate calls](migrating-from-wso2.md#batches) into one, and runs `steps` on that. Each call then ends with no reply, or fails with them',
  ],
  schema: ({ name, flag, timeout, steps }) => ({
    batch: z
      .strictObject({
        as: z.enum(['json', 'xml']).describe('A JSON array of the messages, or their elements.'),
        select: name.optional().describe('An expression for what is taken of each message.'),
        root: name.optional().describe('A template for the element or the member around them.'),
        merge: flag.optional().describe('Merges JSON objects into one, in place of an array.'),
        first: assigned.optional().describe('A template for how many messages fill a batch.'),
        wait: timeout.unwrap().describe('How long after its first message a batch goes on, full or not.'),
      })
      .describe('Collects the messages of separate calls into one.'),
    steps: steps.describe("The steps for a whole batch. They have its first message's headers and variables."),
  }),
  holds: 'forks',
  ends: 'nothing',
  branches: (step) => [[['steps'], step.steps]],
  variables: () => ['gathered'],
  sizeOfArgument: (request: GatherRequest | undefined) => (request ? sizeOfPieces(request) : 0),
  async work(spec: GatherSpec, xpath): Promise<Work<GatherRequest | undefined, unknown>> {
    const gather = await compileGather(spec, xpath);
    return (scene, request) =>
      request
        ? gather(scene, request)
        : {
            piece: gather(scene, { asks: 'piece', taken: 0 }),
            enough: gather(scene, { asks: 'enough' }),
            // The rest is for the root, the envelope and the separators.
            room: scene.run.maxBody / 2,
          };
  },
  async compile({ batch: { wait, ...spec }, steps: written }, tools) {
    const [work, steps] = [await tools.work(spec), await tools.steps(written, 'steps')];

    async function dealWith(run: Run, pieces: string[]): Promise<void> {
      dropCredentials(run);
      [run.isOneWay, run.pendingStatusFault] = [true, undefined];
      run.setVariable('gathered', pieces.length);
      keepResult(run, (await work(run, { asks: 'whole', pieces, standsAlone: false })) as Payload);
      const { standing } = await runBranches(run, [{ steps }], { concurrency: 1 }, () => undefined);
      if (standing) throw standing;
    }

    const batches = new Batches(wait, (run, pieces) =>
      dealWith(run, pieces).catch((error: unknown) => {
        // Its detail may quote any member's message, so it goes only to the log.
        const { kind, delivery, facts } = Fault.from(error);
        tools.log.warn({ requestId: run.exchange.id }, `a batch of ${pieces.length} failed: ${reasonOf(error)}`);
        const { step, backendStatus, retryAfter } = facts;
        throw new Fault(kind, delivery, 'the batch that took this message failed').with({
          step,
          backendStatus,
          retryAfter,
        });
      }),
    );
    return async (run) => {
      await batches.join(run, (await work(run, undefined)) as Entry);
      return 'drop' as const;
    };
  },
});

/** One caller's login must not vouch for the messages of the others. */
function dropCredentials(run: Run): void {
  for (const name of Object.keys(run.message.headers))
    if (isCredential(name.toLowerCase()) && !run.namedHeaders.has(name.toLowerCase()))
      run.setHeaders({ [name]: undefined });
}
