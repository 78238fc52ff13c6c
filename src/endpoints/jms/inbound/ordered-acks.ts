// Acknowledges a durable subscription's messages in the order of their delivery.
import type { ReceivedMessage } from '../connection.js';

interface Unacknowledged {
  /** Set once the message has finished. */
  acknowledge?: () => void;
}

/**
 * ActiveMQ's JDBC store keeps only the last message that a durable subscription acknowledged, and after a restart takes
 * every earlier one for done. No client can tell which store a broker has. So a finished message is acknowledged only
 * once all before it are.
 */
export class OrderedAcks {
  /** How many finished messages wait for an earlier one. */
  heldBack = 0;
  readonly #unacknowledged: Unacknowledged[] = [];

  /** Call it for every delivery, also one that will be left. Gives the message with its acknowledgements put in order. */
  track(received: ReceivedMessage): ReceivedMessage {
    const entry: Unacknowledged = {};
    this.#unacknowledged.push(entry);
    const inOrder = (acknowledge: () => void) => () => {
      if (entry.acknowledge) return;
      entry.acknowledge = acknowledge;
      this.heldBack++;
      this.#acknowledgeFinished();
    };
    const { ack, leaveToBroker } = received;
    return { ...received, ack: inOrder(ack), leaveToBroker: leaveToBroker && inOrder(leaveToBroker) };
  }

  #acknowledgeFinished(): void {
    while (this.#unacknowledged[0]?.acknowledge) {
      this.heldBack--;
      this.#unacknowledged.shift()?.acknowledge?.();
    }
  }
}
