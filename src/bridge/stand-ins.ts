// Where a test registers its stand-ins for brokers.
import type { BrokerSettings } from '../config/schema/brokers.js';
import type { JmsTarget } from '../config/schema/jms-endpoints.js';
import type { Connector } from '../endpoints/jms/connection.js';
import type { Handler } from '../proxy/handler.js';

/** What `replyway test` puts in the place of a broker. */
interface BrokerStandIn {
  readonly connect: Connector;
  /** Wraps the handler that sends to a target, to learn which call a message belongs to. */
  around(target: JmsTarget, send: Handler): Handler;
}

export const brokerStandIns = new WeakMap<BrokerSettings, BrokerStandIn>();
