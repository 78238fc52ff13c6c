// A listening port that can change in a reload.
import { Listener, type ListenerSettings, type ListenerUser } from '../endpoints/http/inbound/listener.js';

export interface PreparedListener {
  commit(): void;
  abandon(): void;
}

/** One port of a bridge. A reload may move it: the new port is bound before the old one stops accepting. */
export class Port {
  #current: Listener | undefined;
  readonly #earlier: Listener[] = [];

  constructor(
    private readonly section: string,
    private readonly user: ListenerUser,
  ) {}

  get url(): string | undefined {
    return this.#current?.url;
  }

  /** With no settings, nothing listens. Rejects if the port cannot be bound. */
  async prepare(settings: ListenerSettings | undefined): Promise<PreparedListener> {
    const current = this.#current;
    if (settings && current?.canBecome(settings))
      return { commit: () => current.update(settings), abandon: () => undefined };
    const next = settings && (await Listener.open(this.section, settings, this.user));
    const commit = () => {
      current?.stopAccepting();
      if (current) this.#earlier.push(current);
      this.#current = next;
    };
    return { commit, abandon: () => next?.close() };
  }

  stopKeepingConnections(): void {
    this.#current?.stopKeepingConnections();
  }

  stopAccepting(): void {
    this.#current?.stopAccepting();
  }

  close(): void {
    for (const listener of [...this.#earlier, this.#current]) listener?.close();
  }
}
