// Decides, for each piece of work, which thread does it.
import { digestOf } from '../../proxy/digest.js';
import { Fault } from '../../proxy/fault.js';
import type { Documents } from '../documents.js';
import { tooMuchOutput } from '../../formats/limits.js';
import type { Run } from '../runtime/run.js';
import { forgetReadings, hasReadings, Scene, type Snapshot } from '../../expressions/scene.js';
import type { StepKind } from '../step-kind.js';
import { bodyIn, compileRecipe, gather, type Gathering, type Recipe } from './protocol.js';
import type { Task } from './session.js';
import { NEEDS_WORKER } from '../../formats/workload.js';

/** A small `maxBody` bounds bodies, and not the headers and variables that steps make. */
const LEAST_LIMIT = 65_536;

/** Loaded with the first work that needs a worker. */
let workers: typeof import('./session.js') | undefined;
const loadWorkers = async () => (workers = await import('./session.js'));

let isForgettingDue = false;

function forgetReadingsSoon(): void {
  if (isForgettingDue || !hasReadings()) return;
  isForgettingDue = true;
  setImmediate(() => {
    isForgettingDue = false;
    forgetReadings();
  });
}

function snapshotOf({ exchange, request, message, isReply, variables, fault }: Run, maxBody: number): Snapshot {
  const facts = fault && { kind: fault.kind, message: fault.message, status: fault.status, delivery: fault.delivery };
  return {
    requestId: exchange.id,
    http: request.http,
    message,
    isReply,
    variables: variables.current,
    fault: facts,
    maxBody,
  };
}

/** Compiles work, and gives the function that runs it: on this thread, unless it proves too large for that. */
export async function dispatcherFor(
  { treePerByte, needsProcess, sizeOfArgument }: Pick<StepKind, 'treePerByte' | 'needsProcess' | 'sizeOfArgument'>,
  recipe: Recipe,
  maxBody: number,
  log: Task['log'],
): Promise<(run: Run, argument: unknown) => Promise<unknown>> {
  const work = await compileRecipe(recipe);
  const task = { id: digestOf(JSON.stringify(recipe)), recipe, treePerByte, needsProcess, sizeOfArgument, log };
  return async (run, argument) => {
    const snapshot = snapshotOf(run, Math.max(maxBody, LEAST_LIMIT));
    let result: unknown;
    try {
      result = Scene.attempt(work, snapshot, argument);
      if (result instanceof Promise) result = await result;
    } catch (error) {
      // Only here does work move to a worker. The pool and the sessions do not know why it was sent to them.
      if (error !== NEEDS_WORKER) throw Fault.from(error);
      result = await (workers ?? (await loadWorkers())).performInWorker(run, task, snapshot, argument);
    } finally {
      forgetReadingsSoon();
    }
    if ((bodyIn(result)?.length ?? 0) > maxBody) throw tooMuchOutput(maxBody);
    return result;
  };
}

/** Reads a step's documents, and rejects with the reason if they are unsound. */
export async function gatherDocuments(kind: StepKind, gathering: Gathering): Promise<Documents> {
  return (kind.needsProcess && kind.gather ? (await loadWorkers()).gatherInWorker : gather)(gathering);
}
