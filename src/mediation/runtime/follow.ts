// Takes a run through a list of steps.
import { Fault } from '../../proxy/fault.js';
import type { Ending, ListedStep, Run, Step } from './run.js';
import type { Position } from './cursor.js';

/** Runs the steps of a list from the index `next` on. It gives a promise only if one of them has to wait. */
export function follow(run: Run, steps: readonly ListedStep[], next = 0): ReturnType<Step> {
  const position = { steps, next };
  run.cursor.positions.push(position);
  let result: ReturnType<Step> = undefined;
  try {
    result = followUntilWaiting(run, position);
    return result instanceof Promise ? followToEnd(run, position, result) : result;
  } finally {
    if (!(result instanceof Promise)) run.cursor.positions.pop();
  }
}

/** Gives how the list has ended, or the promise of the first step that has to wait. */
function followUntilWaiting(run: Run, position: Position<Step>): ReturnType<Step> {
  while (position.next < position.steps.length) {
    const listed = position.steps[position.next++] as ListedStep;
    const { recording } = run.exchange;
    if (run.faults.isPassingErrorOn) {
      const what = listed.guardHeaders ? 'only removes headers' : 'is skipped';
      recording?.addLine('note', `${listed.place} ${what}, since the target's answer goes back unread`);
      void listed.guardHeaders?.(run);
      continue;
    }
    // What was set before such a step is for its calls, however many it then makes.
    if (listed.callsInBranches) run.continueAfterCall();
    try {
      const result = recording ? listed.recorded(run) : listed.step(run);
      if (result) return result;
    } catch (error) {
      handleStepFailure(run, Fault.from(error), listed);
    }
    if (run.hasNewResult) run.saveCheckpoint();
  }
}

async function followToEnd(run: Run, position: Position<Step>, first: Promise<Ending | void>): Promise<Ending | void> {
  let result: ReturnType<Step> = first;
  try {
    while (result instanceof Promise) {
      const listed = position.steps[position.next - 1] as ListedStep;
      try {
        const ending = await result;
        if (ending) return ending;
      } catch (error) {
        handleStepFailure(run, Fault.from(error), listed);
      }
      if (run.hasNewResult) run.saveCheckpoint();
      result = followUntilWaiting(run, position);
    }
    return result;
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
function handleStepFailure(run: Run, fault: Fault, { place, guardHeaders }: ListedStep): void {
  if (fault === run.fault || fault.facts.step !== undefined) throw fault;
  if (!fault.facts.isUnreadable || !run.isReply) throw fault.with({ step: place });
  const errorReply = run.untouchedErrorReply;
  // A reply that cannot be parsed gives 502, not 400.
  if (!errorReply || run.fault || run.exchange.oneWay) {
    throw new Fault('bad-reply', 'sent', fault.message).with({ step: place });
  }
  run.passErrorOn(errorReply);
  void guardHeaders?.(run);
}
