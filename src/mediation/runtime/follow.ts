// Takes a run through a list of steps.
import { Fault } from '../../proxy/fault.js';
import type { Ending, ListedStep, Run, Step } from './run.js';
import type { Position } from './cursor.js';

/** Runs the steps of a list from the index `next` on. */
export async function follow(run: Run, steps: readonly ListedStep[], next = 0): Promise<Ending | void> {
  const position = { steps, next };
  run.cursor.positions.push(position);
  try {
    while (position.next < steps.length) {
      const listed = steps[position.next++] as ListedStep;
      if (run.faults.isPassingErrorOn && !listed.guardsHeaders) continue;
      // What was set before such a step is for its calls, however many it then makes.
      if (listed.callsInBranches) run.continueAfterCall();
      try {
        const result = listed.step(run);
        const ending = result instanceof Promise ? await result : result;
        if (ending) return ending;
      } catch (error) {
        handleStepFailure(run, Fault.from(error), listed.place);
      }
      if (run.hasNewResult) run.saveCheckpoint();
    }
  } finally {
    run.cursor.positions.pop();
  }
}

/** Goes on from a checkpoint's positions, finishing the innermost list first. */
export async function followFrom(run: Run, [outermost, ...inner]: readonly Position<Step>[]): Promise<Ending | void> {
  if (!outermost) return;
  run.cursor.positions.push(outermost);
  const ending = await followFrom(run, inner).finally(() => run.cursor.positions.pop());
  return ending ?? follow(run, outermost.steps, outermost.next);
}

/** Throws a step's fault on with its place, unless the step only failed to read a backend's error reply or its 204. */
function handleStepFailure(run: Run, fault: Fault, place: string): void {
  if (fault === run.fault || fault.facts.step !== undefined) throw fault;
  if (!fault.facts.isUnreadable || !run.isReply) throw fault.with({ step: place });
  const errorReply = run.untouchedErrorReply;
  // A reply that cannot be parsed gives 502, not 400.
  if (!errorReply || run.fault || run.exchange.oneWay) {
    throw new Fault('bad-reply', 'sent', fault.message).with({ step: place });
  }
  run.message = errorReply;
  run.faults.isPassingErrorOn = true;
}
