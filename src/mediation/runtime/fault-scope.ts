// What a run or a branch knows about failure. Each has its own scope, and none is handed back when a branch ends.
import type { Fault } from '../../proxy/fault.js';

/** Fault steps, and the log that is told if they fail too. */
export interface FaultHandler<Step> {
  readonly steps: Step;
  readonly log: { warn(fields: object, line: string): void };
}

export class FaultScope<Step> {
  /** The fault that the fault steps are running for. */
  handling: Fault | undefined;
  /** A backend's error status that no step has accepted yet. It fails a one-way message or a branch at its end. */
  pendingStatus: Fault | undefined;
  /** A step could not read a backend's error reply, which is now going back as it is. */
  isPassingErrorOn = false;

  constructor(public handler: FaultHandler<Step> | undefined) {}

  /** Notes that the fault steps are starting. */
  begin(fault: Fault): void {
    this.handling = fault;
    this.pendingStatus = undefined;
    this.isPassingErrorOn = false;
  }
}
