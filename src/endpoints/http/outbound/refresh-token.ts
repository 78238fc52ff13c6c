// Keeps an OAuth2 refresh token, which its server may replace each time that it is used.
import type { Logger } from 'pino';

export interface Generation {
  readonly token: string;
  /** How often the configured token has been replaced. Of two generations, the later is the one that still works. */
  readonly number: number;
}

/** Where instances keep one refresh token between them. */
export interface TokenVault {
  /** Waits until no other instance is using the token. Rejects if the vault cannot be reached. */
  borrow(): Promise<Loan>;
  close(): Promise<void>;
}

export interface Loan {
  /** Undefined if the vault has none. */
  readonly stored: Generation | undefined;
  /** Stores `latest`, and lets the next instance borrow. Never rejects. */
  giveBack(latest: Generation): Promise<void>;
}

/** One for each configured token. It is used by one request at a time, since a second use may revoke it for good. */
export class RefreshToken {
  #latest: Generation;
  #lastUse: Promise<unknown> = Promise.resolve();
  #hasWorked = false;

  constructor(
    configured: string,
    private readonly log: Logger,
  ) {
    this.#latest = { token: configured, number: 0 };
  }

  /** Gives `ask` the newest token, and keeps the one that its answer has in place of that. */
  use<Answer extends { readonly refreshToken?: string }>(
    vault: TokenVault | undefined,
    ask: (token: string) => Promise<Answer>,
  ): Promise<Answer> {
    const use = this.#lastUse.then(async () => {
      const loan = await this.#borrowFrom(vault);
      if (loan?.stored && loan.stored.number > this.#latest.number) this.#latest = loan.stored;
      try {
        const answer = await ask(this.#latest.token);
        this.#hasWorked = true;
        if (answer.refreshToken) this.#replaceWith(answer.refreshToken, vault !== undefined);
        return answer;
      } finally {
        await loan?.giveBack(this.#latest);
      }
    });
    this.#lastUse = use.catch(() => undefined);
    return use;
  }

  /** A token that its server has taken and never replaced is safe to use while the vault is down. */
  async #borrowFrom(vault: TokenVault | undefined): Promise<Loan | undefined> {
    try {
      return await vault?.borrow();
    } catch (error) {
      if (this.#hasWorked && this.#latest.number === 0) return undefined;
      throw error;
    }
  }

  #replaceWith(token: string, hasVault: boolean): void {
    if (token === this.#latest.token) return;
    this.#latest = { token, number: this.#latest.number + 1 };
    if (hasVault || this.#latest.number > 1) return;
    this.log.warn(
      'the token server has replaced the configured refreshToken. Without "redis" the new one is only in memory, ' +
        'so a restart or a second instance may be refused',
    );
  }
}
