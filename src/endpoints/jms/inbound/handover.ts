import { setTimeout as pause } from 'node:timers/promises';
import type { Delivery } from '../connection.js';

/** Checks are counted, not time, so that a stall of this process is not taken for the end of a backlog. */
const [CHECK_EVERY, QUIET_CHECKS] = [50, 20];

/**
 * The overlap of two plain subscriptions to one topic during a reload. The old one stays until the new one is there and
 * its own backlog is done, and a message that both get runs once.
 */
export class Handover {
  /** The subscription that had each id first. */
  readonly #firstTo = new Map<string, object>();
  /** When the new subscription was accepted, by the broker's clock. */
  #subscribedAt: number | undefined;
  #lastToOld: Delivery | undefined;
  #hasCaughtUp = false;
  #isOver = false;

  constructor(
    private readonly old: object,
    private readonly clockSkew = 0,
  ) {}

  /** Whether the other subscription has had this message. */
  isRepeat(delivery: Delivery, subscription: object): boolean {
    const { messageId, sentAt = 0 } = delivery;
    if (subscription === this.old && this.#subscribedAt !== undefined) {
      this.#lastToOld = delivery;
      // With no id there is no telling, and every further message would run twice.
      this.#hasCaughtUp ||= messageId === undefined || sentAt > this.#subscribedAt;
    }
    if (messageId === undefined) return false;
    const isRepeat = (this.#firstTo.get(messageId) ?? subscription) !== subscription;
    if (isRepeat) this.#firstTo.delete(messageId);
    else if (!this.#isOver) this.#firstTo.set(messageId, subscription);
    this.#hasCaughtUp ||= isRepeat;
    return isRepeat;
  }

  /** Call it once the new subscription is there. Resolves when the old one, whose work `isBusy` shows, may close. */
  async caughtUp(isBusy: () => boolean, patience: number): Promise<void> {
    this.#subscribedAt = Date.now() + this.clockSkew;
    const giveUpAt = performance.now() + patience;
    for (let quiet = 0; quiet < QUIET_CHECKS && !this.#hasCaughtUp && performance.now() < giveUpAt;) {
      const last = this.#lastToOld;
      await pause(CHECK_EVERY);
      quiet = last === this.#lastToOld && !isBusy() ? quiet + 1 : 0;
    }
  }

  /** The old subscription has closed. */
  end(): void {
    this.#isOver = true;
    for (const [id, subscription] of this.#firstTo) if (subscription !== this.old) this.#firstTo.delete(id);
  }
}
