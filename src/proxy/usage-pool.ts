// Shares things among proxies, and closes each when the last of them gives it back.

/** What a proxy must give back when it stops, in the reverse of the order in which it was taken. */
export class Holdings {
  readonly #releases: (() => Promise<void> | void)[] = [];

  add(release: () => Promise<void> | void): void {
    this.#releases.push(release);
  }

  async release(): Promise<void> {
    for (const release of this.#releases.splice(0).reverse()) await release();
  }
}

/** Things that outlive a configuration: each is made for its first holder, and closed after its last. */
export class UsagePool<Thing extends { close(): Promise<void> }> {
  readonly #entries = new Map<string, { thing: Thing; holders: number }>();

  take(key: string, holdings: Holdings, create: () => Thing): Thing {
    const entry = this.#entries.get(key) ?? { thing: create(), holders: 0 };
    this.#entries.set(key, entry);
    entry.holders++;
    holdings.add(async () => {
      if (--entry.holders > 0) return;
      this.#entries.delete(key);
      await entry.thing.close();
    });
    return entry.thing;
  }
}
