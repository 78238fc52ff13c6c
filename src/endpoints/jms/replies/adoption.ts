import { reasonOf } from '../../../proxy/fault.js';
import type { Broker } from '../broker.js';
import type { ReceivedMessage } from '../connection.js';

/** Resolves with true once it has stored the reply for good, which may then be acknowledged. */
export type Adopter = (reply: ReceivedMessage) => Promise<boolean>;

export interface Sweeper {
  sweepSoon(): void;
  sweepNow(): Promise<void>;
}

/** Where the named reply queues of one broker meet whoever has a use for the replies of a dead instance. */
export class Adoption {
  static readonly #ofBroker = new WeakMap<Broker, Adoption>();
  readonly sweepers = new Set<Sweeper>();
  readonly #adopters: Adopter[] = [];

  private constructor(private readonly broker: Broker) {}

  static on(broker: Broker): Adoption {
    const adoption = this.#ofBroker.get(broker) ?? new Adoption(broker);
    this.#ofBroker.set(broker, adoption);
    return adoption;
  }

  /** Returns the function that takes it away again. */
  add(adopter: Adopter): () => void {
    this.#adopters.push(adopter);
    return () => void this.#adopters.splice(this.#adopters.indexOf(adopter), 1);
  }

  /** Whether the reply was adopted. Never rejects. */
  async offer(reply: ReceivedMessage): Promise<boolean> {
    for (const adopt of new Set(this.#adopters)) {
      try {
        if (await adopt(reply)) return true;
      } catch (error) {
        this.broker.log.debug(`cannot adopt a reply: ${reasonOf(error)}`);
      }
    }
    return false;
  }
}
