// Knows what a run has waited for, so that a timeout names the call that took the time, and not whichever came last.
import { formatDuration } from '../../proxy/durations.js';
import { Fault, reasonOf } from '../../proxy/fault.js';

/** The time that one call took. */
export interface Wait {
  /** The call's target as operators are shown it. It may hold an internal address. */
  readonly target: string;
  /** Where the step that made the call is written. A proxy's `to` has none. */
  readonly step: string | undefined;
  readonly milliseconds: number;
}

/** One attempt at a request and all its branches share it. */
export class Waits {
  /** The slowest of the calls that have ended. */
  longest: Wait | undefined;
  /** The timeout of the call that was in progress at the run's deadline. Whatever then finds no time left fails with it. */
  overdue: Fault | undefined;

  note(wait: Wait): void {
    if (wait.milliseconds > (this.longest?.milliseconds ?? 0)) this.longest = wait;
  }

  noteOverdue({ kind, message, cause, traceId, facts }: Fault): void {
    // What fails with it later has sent nothing, and the run knows how far this call came.
    this.overdue ??= new Fault(kind, 'not-sent', message, cause, traceId, facts);
  }
}

/** A call's timeout, with its target. It also names an `earlier` call that had taken more of the time than this one. */
export function namedTimeout(timeout: Fault, own: Wait, earlier: Wait | undefined): Fault {
  const { kind, delivery, traceId, facts } = timeout;
  let detail = timeout.message;
  let cause = timeout.cause === undefined ? `it was waiting for ${own.target}` : reasonOf(timeout.cause);
  if (earlier && earlier.milliseconds > own.milliseconds) {
    const took = formatDuration(earlier.milliseconds);
    detail += `, after an earlier call had taken ${took}`;
    cause = `the call to ${earlier.target}${earlier.step ? ` at ${earlier.step}` : ''} took ${took}; ${cause}`;
  }
  return new Fault(kind, delivery, detail, cause, traceId, { ...facts, step: own.step });
}
