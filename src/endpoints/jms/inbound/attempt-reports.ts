// Ties the reports of a consumed message's calls to that message, since several messages may share a request id.
import type { BridgeEventMap, BridgeEvents, CallEnded } from '../../../proxy/events.js';
import type { Fault } from '../../../proxy/fault.js';
import type { ReceivedMessage } from '../connection.js';
import { REPLAY_MARK } from '../letter-ids.js';

/** Keeps the report of a message's last call. If the message is a replayed dead letter, it tells how that fares. */
export class AttemptReports {
  lastCall: CallEnded | undefined;
  /** Present if the message is a replayed dead letter. */
  readonly mark: string | undefined;

  constructor(
    received: ReceivedMessage,
    private readonly events: BridgeEvents,
  ) {
    this.mark = received.properties[REPLAY_MARK]?.toString();
  }

  readonly onEnded = (call: CallEnded): void => {
    this.lastCall = call;
    if (call.fault) this.#tell('waiting', call.fault);
  };

  /** The message was passed on or answered, though perhaps with an error. */
  noteDone(): void {
    const fault = this.lastCall?.fault;
    this.#tell(fault ? 'failed' : 'succeeded', fault);
  }

  noteParked(fault: Fault): void {
    this.#tell('parked', fault);
  }

  #tell(state: BridgeEventMap['letterTried'][0]['state'], fault: Fault | undefined): void {
    const { mark } = this;
    if (mark !== undefined) this.events.emit('letterTried', { mark, state, fault });
  }
}
