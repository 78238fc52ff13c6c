// A row is several steps in a list that only compute. Once one of them needs a worker, it and the rest are one job there.
import type { Documents } from '../documents.js';
import type { Sequences } from '../definitions.js';
import type { ComputingLoop } from '../runtime/recorded-steps.js';
import type { RunChanges } from '../runtime/run-changes.js';
import { applyRunChanges } from '../runtime/run-changes.js';
import type { Ending, Run, Step } from '../runtime/run.js';
import type { StepDefinition, StepPath } from '../step-kind.js';
import { together, workerTestFor, type Demand } from './demand.js';
import { sendToWorker, taskFor, type Needs } from './dispatch.js';
import { snapshotOf, type WorkSettings } from './perform.js';
import { fromSent, toSent, type SentFault } from './protocol.js';
import type { Task } from './jobs.js';

/** The kind of a recipe that is a row. */
export const ROW = 'row of steps';

/** What a worker cannot find out about a step by itself. */
export interface StepNotes {
  readonly place: string;
  readonly documents?: Documents;
}

export const keyOfPath = (path: StepPath): string => JSON.stringify(path);

/** What compiling has shown of a step that only computes, or of a list of such steps. It covers the steps inside. */
export interface Computation {
  readonly needs: readonly Needs[];
  /** By `keyOfPath`. */
  readonly notes: Readonly<Record<string, StepNotes>>;
  /** Those that it runs. */
  readonly sequences: Sequences;
}

export function combined(parts: readonly Computation[]): Computation {
  return {
    needs: [...new Set(parts.flatMap(({ needs }) => needs))],
    notes: Object.fromEntries(parts.flatMap(({ notes }) => Object.entries(notes))),
    sequences: Object.fromEntries(parts.flatMap(({ sequences }) => Object.entries(sequences))),
  };
}

export const demandOfAll = (needs: readonly Needs[]): Demand => together(needs.map(({ demand }) => demand));

export interface RowMember {
  readonly definition: StepDefinition;
  readonly computation: Computation;
}

/** All that a worker compiles a row from. */
export interface RowSpec extends Pick<Computation, 'notes' | 'sequences'> {
  readonly definitions: readonly StepDefinition[];
  /** The path of its list, and the index there of its first step. */
  readonly base: StepPath;
  readonly first: number;
  readonly maxBody: number;
}

/** What a row needs of its run beyond a snapshot. */
export interface RowArgument {
  readonly namedHeaders: readonly string[];
  readonly fault: SentFault | undefined;
}

/** The changes up to a failure count too, as they would on the main thread. */
export interface RowResult extends RunChanges {
  readonly ending?: Ending | void;
  readonly failure?: SentFault;
}

/**
 * The members of the row that starts a list. A step of unbounded cost starts a row of its own, because a job that is
 * stopped has changed nothing, and its fault names its first step.
 */
export function rowAtStartOf(members: readonly (RowMember | undefined)[]): RowMember[] {
  const isUnbounded = ({ computation }: RowMember) =>
    computation.needs.some(({ demand }) => demand.cost === 'unbounded');
  const end = members.findIndex((member, at) => !member || (at > 0 && isUnbounded(member)));
  return members.slice(0, end < 0 ? undefined : end) as RowMember[];
}

export interface RowPlace extends WorkSettings, Pick<RowSpec, 'base' | 'first'> {
  readonly log: Task['log'];
}

/** Gives a step that is `step` while the main thread may meet `demand`, and otherwise has a worker do the whole row. */
export function startingRow(step: Step, demand: Demand, membersOf: () => RowMember[], place: RowPlace): Step {
  if (demand.cost === 'trivial') return step;
  const needsWorker = workerTestFor(demand);
  let row: { task: Task<unknown>; length: number } | undefined;
  return (run) => {
    const snapshot = snapshotOf(run, place);
    // Whether steps pass an error reply on unread depends on more of the run than a worker is given.
    if (!needsWorker(snapshot, 0) || run.untouchedErrorReply || run.faults.isPassingErrorOn) return step(run);
    const { task, length } = (row ??= rowOf(membersOf(), place));
    return sendToWorker(run, task, snapshot, argumentFor(run)).then((result) => {
      const { ending, failure, ...changes } = result as RowResult;
      applyRunChanges(run, changes);
      if (failure) throw fromSent(failure);
      run.cursor.skip(length - 1);
      return ending;
    });
  };
}

/** What a trace needs of the loop that is `member`, to run it as a row of its own. */
export function computingLoop(step: Step, member: RowMember, demandOfItem: Demand, place: RowPlace): ComputingLoop {
  const needsWorker = workerTestFor({ ...demandOfItem, readsPayload: false });
  return {
    whole: startingRow(step, demandOfAll(member.computation.needs), () => [member], place),
    needsWorkerFor: (run, itemBytes) => needsWorker(snapshotOf(run, place), itemBytes),
  };
}

function rowOf(members: readonly RowMember[], { base, first, maxBody, xpath, log }: RowPlace) {
  const { needs, notes, sequences } = combined(members.map(({ computation }) => computation));
  const definitions = members.map(({ definition }) => definition);
  const spec: RowSpec = { definitions, notes, sequences, base, first, maxBody };
  const needsProcess = needs.some((one) => one.needsProcess);
  const treePerByte = Math.max(0, ...needs.map((one) => one.treePerByte ?? 0)) || undefined;
  return { task: taskFor({ kind: ROW, spec, xpath }, { needsProcess, treePerByte, log }), length: members.length };
}

function argumentFor(run: Run): RowArgument {
  // A cause may be anything, and no expression reads it.
  const fault = run.fault && { ...toSent(run.fault), cause: undefined, facts: {} };
  return { namedHeaders: [...run.namedHeaders], fault };
}
