// Lets proxies share a part, such as a budget, a rate limit's counts or an issuer's keys.
import type { Facade, ProxyDefinition } from '../config/schema/proxies.js';
import { UsagePool, type Holdings } from '../proxy/usage-pool.js';

export class SharedParts {
  readonly #byFacade = new WeakMap<Facade, Map<string, unknown>>();
  readonly #kept = new UsagePool<{ part: unknown; close(): Promise<void> }>();

  /** What `make` gives. The proxies of one OpenAPI facade all get the part that the first of them made. */
  take<Part>({ partOf }: ProxyDefinition, name: string, make: () => Part): Part {
    if (!partOf) return make();
    const parts = this.#byFacade.get(partOf.facade) ?? new Map<string, unknown>();
    if (!parts.has(name)) this.#byFacade.set(partOf.facade, parts.set(name, make()));
    return parts.get(name) as Part;
  }

  /** One part for all the proxies that give the same `key`, across reloads too. It must need no closing. */
  keep<Part>(key: readonly unknown[], holdings: Holdings, make: () => Part): Part {
    const create = () => ({ part: make(), close: () => Promise.resolve() });
    return this.#kept.take(JSON.stringify(key), holdings, create).part as Part;
  }
}
