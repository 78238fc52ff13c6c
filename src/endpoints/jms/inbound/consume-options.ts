// Turns a proxy's `from` into the subscription that it asks of its broker.
import { destinationOf } from '../../../config/messaging/destinations.js';
import type { JmsSource } from '../../../config/schema/jms-endpoints.js';
import type { ConsumeOptions } from '../connection.js';

/** A reload keeps a consumer whose options are unchanged. */
export function consumeOptionsOf(source: JmsSource): ConsumeOptions {
  const { exchange, routingKey, queue, declareExchange, batches, exclusive, consumerGroup } =
    'queue' in source ? source : {};
  return {
    source: destinationOf(source),
    prefetch: Math.min(source.concurrency, batches?.size ?? Infinity),
    selector: source.selector,
    durable: 'topic' in source ? source.durable : undefined,
    exclusive,
    consumerGroup,
    binding:
      exchange === undefined
        ? undefined
        : { type: 'exchange', name: exchange, routingKey: routingKey ?? queue, declareExchange },
  };
}
