// The `try` step, which deals with the failure of some steps where it arises, and goes on.
import { Fault } from '../../../proxy/fault.js';
import { sizeOf } from '../../../expressions/values.js';
import type { Ending, Run, Step } from '../../runtime/run.js';
import { defineStep } from '../../step-kind.js';

export const tryStep = defineStep({
  name: 'try',
  reference: [
    '`try: steps`',
    'runs `catch` if one of the steps fails or a call of theirs gets an error status, and then goes on',
  ],
  schema: ({ steps }) => ({
    try: steps.describe('Steps whose failure does not end the call.'),
    catch: steps.describe(
      'The steps if they fail. They start with the message as it was before `try`, and `$fault` says what failed.',
    ),
  }),
  holds: 'choices',
  branches: (step) => (['try', 'catch'] as const).map((key) => [[key], step[key]]),
  async compile(step, tools) {
    const tried = await tools.steps(step.try, 'try');
    const onFailure = await tools.steps(step.catch, 'catch');
    const reached = tools.reachedFrom(step.try);
    const mayAccept = reached.some(({ kind }) => kind.name === 'accept');
    const mayCall = reached.some(({ kind }) => kind.target && !kind.onlyCopies);

    return (run) =>
      run.withoutCheckpoints(async () => {
        const { exchange, faults, errorReply } = run;
        // A call in this `try` would hide an error status that an outer one has yet to fail for.
        if (mayCall && faults.statusInTry) throw faults.statusInTry;
        const { handler, pendingStatus } = faults;
        const message = run.messageState;
        // Steps that start after the deadline fail untried, which their `catch` could take for the target's doing.
        const hadTime = !exchange.aborted || run.isInOvertime;
        try {
          return await runTried(run, tried, mayAccept);
        } catch (error) {
          const thrown = Fault.from(error);
          if (!hadTime || !isCatchable(thrown, run)) throw thrown;
          run.noteReached(thrown.delivery);
          const fault = thrown.after(run.reached);
          const fields = { requestId: exchange.id, kind: fault.kind, step: fault.facts.step };
          tools.log.debug(fields, `caught: ${exchange.secrets.hide(fault.message)}`);

          // Going back also keeps a login that was set for the failed target from reaching the next one.
          run.goBackTo(message);
          if (mayCall) run.continueAfterCall();
          faults.handler = handler;
          faults.pendingStatus = pendingStatus;
          const ending = await runCatch(run, onFailure, fault);
          // An error that has been dealt with is not the cause of a later one.
          if (!ending && run.errorReply?.reply === fault.facts.errorReply?.reply) run.errorReply = errorReply;
          return ending;
        }
      });
  },
});

/** Runs the steps of a `try`, and throws for an error status that they leave unaccepted. */
async function runTried(run: Run, steps: Step, mayAccept: boolean): Promise<Ending | void> {
  const { faults } = run;
  const outer = faults.openTry;
  faults.openTry = { mayAccept, earlierStatus: faults.pendingStatus };
  try {
    const ending = await steps(run);
    if (faults.statusInTry) throw faults.statusInTry;
    return ending;
  } catch (error) {
    // An error page that a step cannot read is not the cause: its status is.
    throw (Fault.from(error).kind === 'bad-reply' && faults.statusInTry) || error;
  } finally {
    faults.openTry = outer;
  }
}

function isCatchable({ kind }: Fault, { exchange, isOneWay }: Run): boolean {
  const isCancelled = kind === 'cancelled' || (exchange.aborted !== undefined && exchange.aborted !== 'deadline');
  // A message that only lacked room will be tried again, whereas its `catch` might drop it as a bad one.
  const canWaitForRoom = kind === 'overloaded' && isOneWay;
  return !isCancelled && !canWaitForRoom && kind !== 'unsupported';
}

async function runCatch(run: Run, steps: Step, fault: Fault): Promise<Ending | void> {
  const { faults, exchange, errorReply } = run;
  const { caught, shown } = faults;
  faults.beginCatch(fault);
  const bytes = sizeOf(faults.shown?.body);
  exchange.memory?.add(bytes);
  try {
    return await steps(run);
  } catch (error) {
    // `fail` has raised it again, and operators are shown its own reply, whatever was called in between.
    if (error === fault) run.errorReply = errorReply;
    throw error;
  } finally {
    exchange.memory?.add(-bytes);
    faults.caught = caught;
    faults.shown = shown;
  }
}
