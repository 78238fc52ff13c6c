// Decides, for each piece of work, which thread does it.
import { Fault } from '../../proxy/fault.js';
import { tooMuchOutput } from '../formats/limits.js';
import type { Run } from '../run.js';
import { forgetReadings, hasReadings, type Snapshot } from '../scene.js';
import { bodyIn, compileRecipe, perform, type Recipe } from './protocol.js';
import { NEEDS_WORKER } from './workload.js';

/** A small `maxBody` bounds bodies, and not the headers and variables that steps make. */
const LEAST_LIMIT = 65_536;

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
  return { requestId: exchange.id, http: request.http, message, isReply, variables, fault: facts, maxBody };
}

/** Compiles work, and gives the function that runs it: on this thread, unless it proves too large for that. */
export async function dispatcherFor(
  recipe: Recipe,
  maxBody: number,
): Promise<(run: Run, argument: unknown) => Promise<unknown>> {
  const [work, written] = [await compileRecipe(recipe), JSON.stringify(recipe)];
  return async (run, argument) => {
    const snapshot = snapshotOf(run, Math.max(maxBody, LEAST_LIMIT));
    let result: unknown;
    try {
      result = await perform(work, snapshot, argument);
    } catch (error) {
      if (error !== NEEDS_WORKER) throw Fault.from(error);
      result = await (await import('./session.js')).performInWorker(run, written, snapshot, argument);
    } finally {
      forgetReadingsSoon();
    }
    if ((bodyIn(result)?.length ?? 0) > maxBody) throw tooMuchOutput(maxBody);
    return result;
  };
}
