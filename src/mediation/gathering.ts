// What `parallel` and `forEach` have in common: the keys that say how branches run, and `gather`.
import { z } from 'zod';
import { Fault } from '../proxy/fault.js';
import type { Payload } from '../proxy/message.js';
import { raise, runBranches, type Branch, type BranchOptions, type BranchResult } from './branches.js';
import type { GatherRequest, GatherSpec } from './combining.js';
import { keepResult } from './results.js';
import type { Run } from './run.js';
import { assigned, type Vocabulary } from './step-kind.js';

export const branchKeys = ({ name, flag, timeout }: Vocabulary) => ({
  share: z
    .union([flag, z.array(name)])
    .optional()
    .describe('The variables that a branch hands back as it ends. `true` is all of them, and the headers.'),
  gather: z
    .union([
      z.literal(false),
      z.strictObject({
        as: z.enum(['json', 'xml']).describe('A JSON array of the results, or their elements.'),
        select: name.optional().describe("An expression for what is taken of a branch's last message."),
        root: name.optional().describe('A template for the element or the member around them: a name, or an element.'),
        merge: flag.optional().describe('Merges JSON objects into one, in place of an array.'),
        first: assigned.optional().describe('A template for how many results are enough. Later ones are left out.'),
        wait: timeout.describe('How long the other branches get once one has a result.'),
        from: z
          .enum(['first', 'last'])
          .optional()
          .describe('Goes on with the variables, headers and envelope of the result that came first or last.'),
        into: name.optional().describe('Keeps the message, and puts the results in this variable.'),
      }),
    ])
    .optional()
    .describe('How the results are put together. `false` keeps the message, and none of them.'),
});

type Gather = GatherSpec & { readonly wait?: number; readonly from?: 'first' | 'last'; readonly into?: string };

export interface Forking extends BranchOptions {
  readonly gather?: Gather | false;
}

export const variablesGathered = ({ gather }: Forking): string[] =>
  gather ? ['gathered', ...(gather.into === undefined ? [] : [gather.into])] : [];

export function checkForking({ gather, gatherFailures, share, concurrency }: Forking): void {
  if (gatherFailures && gather) throw new Error('with "gather", give a branch "onFault" in place of "gatherFailures"');
  if (share === true && concurrency > 1) throw new Error('"share: true" needs a concurrency of 1');
}

/** Runs branches. Gives what `keep` makes of their results, or `respond` if one has answered the caller. */
export async function resultsOf<Kept>(
  run: Run,
  branches: readonly Branch[],
  options: BranchOptions,
  keep: (result: BranchResult) => Kept,
): Promise<Kept[] | 'respond'> {
  const { results, standing, hasResponded } = await runBranches(run, branches, options, keep);
  if (standing) raise(run, standing);
  return hasResponded ? 'respond' : results;
}

/** Runs branches, and puts their results together as `gather` says. */
export async function gatherBranches(
  run: Run,
  branches: readonly Branch[],
  { gather, ...options }: Forking,
  work: ((run: Run, request: GatherRequest) => Promise<unknown>) | undefined,
): Promise<'respond' | undefined> {
  if (!gather || !work)
    return (await resultsOf(run, branches, options, () => undefined)) === 'respond' ? 'respond' : undefined;
  let [arrived, taken, enough] = [0, 0, Promise.resolve(Infinity)];
  let context: Run | undefined;

  const keep = async (result: BranchResult, fork: Run): Promise<string | undefined> => {
    if (!result || result instanceof Fault) return undefined;
    const place = arrived++;
    if (place === 0 && gather.first !== undefined) enough = work(fork, { asks: 'enough' }) as Promise<number>;
    if (place >= (await enough)) return undefined;
    if (place === 0 || gather.from === 'last') context = fork;
    const piece = (await work(fork, { asks: 'piece', taken })) as string;
    taken += piece.length;
    return piece;
  };

  const outcome = await runBranches(run, branches, { ...options, wait: gather.wait }, keep);
  if (outcome.hasResponded) return 'respond';
  const pieces = outcome.results.filter((piece) => piece !== undefined);
  const needsNoMore = pieces.length >= (gather.wait === undefined ? await enough : 1);
  if (outcome.standing && (run.isOneWay || !needsNoMore)) raise(run, outcome.standing);
  if (gather.from && context) {
    const shared = Array.isArray(options.share) ? (options.share as string[]) : [];
    for (const name of shared) context.variables.set(name, run.variables.get(name));
    run.adopt(context);
  }
  run.setVariable('gathered', pieces.length);
  const request = { asks: 'whole', pieces, standsAlone: gather.into !== undefined } as const;
  keepResult(run, (await work(run, request)) as Payload, gather.into);
  return undefined;
}
