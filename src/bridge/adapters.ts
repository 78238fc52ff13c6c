// Chooses the adapter for a broker's protocol.
import type { Connector } from '../endpoints/jms/connection.js';
import { protocolOf, type Protocol } from '../config/messaging/protocols.js';

const adapters: Record<Protocol, () => Promise<{ connect: Connector }>> = {
  openwire: () => import('../endpoints/jms/brokers/openwire/openwire.js'),
  stomp: () => import('../endpoints/jms/brokers/stomp/stomp.js'),
  amqp091: () => import('../endpoints/jms/brokers/amqp091/amqp091.js'),
  amqp10: () => import('../endpoints/jms/brokers/amqp10/amqp10.js'),
  kafka: async () => (await import('../endpoints/jms/brokers/kafka/load.js')).loadKafka(),
  memory: () => import('../endpoints/jms/brokers/memory/memory.js'),
};

/** Connects by the URL's scheme. A protocol's library is loaded when it is first needed. */
export const connectByScheme: Connector = async (options) => {
  const { connect } = await adapters[protocolOf(options.url.href) ?? 'memory']();
  options.signal.throwIfAborted();
  const { settings, connectTimeout, log } = options;
  const { oauth2 } = settings;
  const accessToken =
    oauth2 && (async () => (await import('./broker-tokens.js')).brokerToken(oauth2, connectTimeout, log));
  return connect({ ...options, accessToken });
};
