// The results that instances share in one Redis.
import type { Logger } from 'pino';
import { adopterFor } from '../async/adopter.js';
import { RedisStore } from '../async/redis-store.js';
import { Results } from '../async/results.js';
import type { RedisSettings } from '../config/schema/operations.js';
import type { Broker } from '../endpoints/jms/broker.js';
import { Adoption, type Adopter } from '../endpoints/jms/replies/adoption.js';
import type { BridgeEvents } from '../proxy/events.js';

export class RedisResults {
  readonly results: Results;
  readonly #adopter: Adopter;

  constructor(settings: RedisSettings, log: Logger, events: BridgeEvents) {
    this.results = new Results(new RedisStore(settings, log));
    this.#adopter = adopterFor(this.results, events);
  }

  /** Stores the replies on this broker whose instance has died, until the function that it gives is called. */
  adoptOn(broker: Broker): () => void {
    return Adoption.on(broker).add(this.#adopter);
  }

  close(): Promise<void> {
    return this.results.close();
  }
}
