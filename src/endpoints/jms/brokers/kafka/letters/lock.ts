// Lets one reader at a time remove a topic's letters, since Kafka would show the same letter to each.
import { deferred } from '../../../../../proxy/deferred.js';
import { waitAtMost } from '../../../../../proxy/durations.js';
import { Fault } from '../../../../../proxy/fault.js';
import type { Cluster } from '../cluster.js';
import { Membership } from '../consuming/membership.js';
import { lostConnection } from '../refusals.js';

/** A group leaves this partition with the member that has it, for as long as that member stays. */
const TOKEN = 0;
/** Longer than a group takes by default to miss a holder that has died. */
const LONGEST_WAIT = 30_000;

/** The readers join a consumer group, and the one that is given the topic's first partition has the lock. */
export class TopicLock {
  readonly #membership: Membership;
  readonly #acquired = deferred<void>();
  readonly #lost = deferred<Fault>();
  #isHeld = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
  ) {
    // No topic's name has a colon, so this is no proxy's default group.
    this.#membership = new Membership(cluster, `replyway.${topic}:lock`, topic, {
      owned: () => (this.#isHeld ? [TOKEN] : []),
      onAssigned: (partitions) => this.#setHeld(partitions.includes(TOKEN)),
      onLost: () => this.#setHeld(false),
      onFailed: (fault) => this.#doWithout(fault),
    });
  }

  /** Resolves if another reader may have the lock now. */
  get lost(): Promise<Fault> {
    return this.#lost.promise;
  }

  /** Rejects with a Fault if another reader keeps the lock for long. */
  async acquired(): Promise<void> {
    const stopListening = this.cluster.onClose(() => this.#acquired.reject(lostConnection()));
    if ((await waitAtMost(LONGEST_WAIT, this.#acquired.promise).finally(stopListening)) === 'done') return;
    throw new Fault('refused', 'not-sent', `another replay or discard is at work on ${this.topic}; try again after it`);
  }

  /** Never rejects. */
  release(): Promise<void> {
    return this.#membership.leave();
  }

  #setHeld(isHeld: boolean): void {
    if (isHeld) this.#acquired.resolve();
    else if (this.#isHeld) this.#lost.resolve(new Fault('broker-down', 'unknown', `lost its lock on ${this.topic}`));
    this.#isHeld = isHeld;
  }

  /** A login that may not use the group can still replay. */
  #doWithout({ message }: Fault): void {
    this.cluster.options.log.warn(`two replays at once could send a letter of ${this.topic} twice: ${message}`);
    void this.release();
    this.#acquired.resolve();
  }
}
