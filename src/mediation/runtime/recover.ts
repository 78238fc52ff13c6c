// Runs fault steps, for a whole call and for a branch alike.
import { Fault, reasonOf } from '../../proxy/fault.js';
import type { Ending, Run } from './run.js';

/** How fault steps ended, or the fault that still stands after them. */
export type Recovery = Ending | Fault;

/** Runs the run's fault steps. It throws the fault if there are none, or if it is not theirs to handle. */
export async function recover(run: Run, thrown: Fault): Promise<Recovery> {
  const { exchange, faults, waits } = run;
  // A step that found no time left is not what the run was waiting for.
  const isLate = thrown.facts.awaited === 'result of a step';
  const fault = (isLate && waits.overdue?.after(thrown.delivery)) || thrown;
  const { handler } = faults;
  // Fault steps were not written for a part that cannot run, and might take its message for dealt with.
  if (!handler || fault.kind === 'cancelled' || fault.kind === 'unsupported') throw fault;
  run.beginFault(fault);
  try {
    const ending = await handler.steps(run);
    if (run.isOneWay && faults.pendingStatus) throw faults.pendingStatus;
    // An answer reaches nobody where the message is one-way.
    return !ending || (run.isOneWay && ending === 'respond') ? fault : ending;
  } catch (error) {
    if (error instanceof Fault && error.facts.isDeliberate) return error.after(fault.delivery);
    // What the steps could not read or reach says less than what went wrong first, so it goes only to the log.
    if (error !== fault) {
      const reason = exchange.secrets.hide(reasonOf(error));
      handler.log.warn({ requestId: exchange.id }, `the fault steps failed too: ${reason}`);
    }
    return fault;
  }
}

/** Throws a fault that a branch's fault steps have seen, so that the run's own do not see it again. */
export function raiseHandled(run: Run, standing: Fault): never {
  const { faults } = run;
  faults.handler &&= { ...faults.handler, steps: () => undefined };
  throw standing;
}
