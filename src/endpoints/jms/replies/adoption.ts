// Offers the replies to a dead instance's calls to whoever can store them as results.
import { reasonOf } from '../../../proxy/fault.js';
import type { Broker } from '../broker.js';
import type { ReceivedMessage } from '../connection.js';

/** Resolves with true once it has stored the reply for good, which may then be acknowledged. */
export type Adopter = (reply: ReceivedMessage) => Promise<boolean>;

/** A running instance takes its replies at once, so one that has lain this long has no owner at the moment. */
export const UNCLAIMED_AFTER = 1000;

/** The reply to a stored call, whose instance may have died. */
export interface AwaitedReply {
  /** In their canonical form. */
  readonly ids: readonly string[];
  /** Of its call, in epoch milliseconds. */
  readonly deadline: number;
}

/** Offers the unclaimed replies on one queue for adoption, or at least the one that is awaited. */
export interface Sweeper {
  sweepSoon(awaited: AwaitedReply): void;
  sweepNow(awaited: AwaitedReply): Promise<void>;
}

/** Joins one broker's named reply queues to the stores of results, so that neither needs to know the other. */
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

  /** Adds an adopter, and returns the function that removes it. */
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
