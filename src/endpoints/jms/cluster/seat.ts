// One broker's part in a connection that can move.
import type { Connection, Subscription } from '../connection.js';

/** A connection to one broker. Once it has been left for another, it closes when nothing uses it any more. */
export class Seat {
  /** Subscriptions that would stop getting their messages if this connection were lost. */
  readonly dependants = new Set<Subscription>();
  #users = 0;
  #isLeft = false;

  constructor(readonly connection: Connection) {}

  readonly #release = (): void => {
    this.#users--;
    this.#closeIfUnused();
  };

  /** Keeps it open until `work` has settled. */
  holdDuring<Result>(work: Promise<Result>): Promise<Result> {
    this.#users++;
    work.then(this.#release, this.#release);
    return work;
  }

  /** Opens a subscription that depends on this connection, and keeps that open until the subscription is closed. */
  async subscribe<Opened extends Subscription>(opening: Promise<Opened>): Promise<Opened> {
    const opened = await this.holdDuring(
      opening.then((subscription) => {
        this.#users++;
        return subscription;
      }),
    );
    let closing: Promise<void> | undefined;
    const close = async () => {
      await opened.close();
      this.dependants.delete(seated);
      this.#release();
    };
    const seated = { ...opened, close: () => (closing ??= close()) };
    this.dependants.add(seated);
    return seated;
  }

  leave(): void {
    this.#isLeft = true;
    this.#closeIfUnused();
  }

  #closeIfUnused(): void {
    if (this.#isLeft && this.#users === 0) void this.connection.close();
  }
}
