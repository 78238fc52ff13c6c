// What a run or a branch knows about failure. Each has its own scope, and none is handed back when a branch ends.
import { textOfError } from '../../proxy/error-replies.js';
import type { Fault } from '../../proxy/fault.js';
import type { ShownFault } from '../../expressions/scene.js';
import { valueOfText } from './payloads.js';

/** Fault steps, and the log that is told if they fail too. */
export interface FaultHandler<Step> {
  readonly steps: Step;
  readonly log: { warn(fields: object, line: string): void };
}

/** The steps of a `try`, while they run. */
export interface OpenTry {
  /** They hold an `accept`, so an error status waits for that, and is not a fault at once. */
  readonly mayAccept: boolean;
  /** The `pendingStatus` from before them, which is not theirs to fail for. */
  readonly earlierStatus: Fault | undefined;
}

export class FaultScope<Step> {
  /** The fault that the fault steps are running for. */
  handling: Fault | undefined;
  /** The fault that the innermost `catch` is running for. */
  caught: Fault | undefined;
  /** What `$fault` gives. */
  shown: ShownFault | undefined;
  /** The innermost `try` whose own steps are running. */
  openTry: OpenTry | undefined;
  /** A backend's error status that no step has accepted yet. It fails a one-way message or a branch at its end. */
  pendingStatus: Fault | undefined;
  /** A step could not read a backend's error reply, or would have sent it on. It is now going back as it is. */
  isPassingErrorOn = false;

  constructor(public handler: FaultHandler<Step> | undefined) {}

  /** The error status that a call of the innermost `try` has had, if no step has accepted it. */
  get statusInTry(): Fault | undefined {
    const { openTry, pendingStatus } = this;
    return openTry && pendingStatus !== openTry.earlierStatus ? pendingStatus : undefined;
  }

  /** Lets a branch know the fault that its run is dealing with. */
  inherit({ handling, caught, shown }: FaultScope<Step>): void {
    this.handling = handling;
    this.caught = caught;
    this.shown = shown;
  }

  /** Notes that the fault steps are starting. */
  begin(fault: Fault): void {
    this.handling = fault;
    this.caught = undefined;
    this.shown = shownAs(fault, fault.status);
    this.pendingStatus = undefined;
    this.isPassingErrorOn = false;
  }

  /** Notes that the steps of a `catch` are starting. They stand where the call was made, so see the backend's status. */
  beginCatch(fault: Fault): void {
    this.caught = fault;
    this.shown = shownAs(fault, fault.facts.backendStatus ?? fault.status);
  }
}

function shownAs({ kind, message, delivery, facts }: Fault, status: number): ShownFault {
  const reply = facts.errorReply?.reply;
  const body = reply && valueOfText(textOfError(reply), reply.contentType);
  return { kind, message, status, delivery, backendStatus: facts.backendStatus, body };
}
