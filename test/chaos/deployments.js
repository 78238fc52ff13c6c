// The brokers that chaos runs on, and what each lets it check.
import { startBroker } from '../support/brokers.js';
import { startNetwork } from '../support/network.js';
import { KAFKA } from './kafka.js';

/** Limits in MiB, small enough for a test to fill the temporary store. */
const SMALL_STORE = { setups: ['Cramped', 'Spooling'], properties: { memory: 96, temporaryStore: 16 } };
/** It refuses a message that has waited a second for room, where the others make the sender wait on. */
const IMPATIENT_JDBC = {
  setups: ['JdbcStore', ...SMALL_STORE.setups],
  properties: { ...SMALL_STORE.properties, failAfter: 1000 },
};

const alone = (kind, options) => async () => [await startBroker(kind, options)];

async function inANetwork() {
  const { east, west } = await startNetwork(SMALL_STORE);
  return [east, west];
}

const ACTIVEMQ = { protocol: 'openwire', keepsGroupOrder: true, fills: ['queues', 'unanswered', 'store'] };
const RABBITMQ = { protocol: 'amqp091', keepsGroupOrder: false, fills: ['queues'] };

/**
 * `start` resolves with the brokers, and `fills` names those of fills.js that bystanders can outlast there. In a network,
 * one broker's full store stops all that the other forwards, and a group can move while some of it is on the other broker.
 * A broker that refuses messages when its store is full refuses the bystanders' too.
 */
export const DEPLOYMENTS = {
  activemq: { ...ACTIVEMQ, start: alone('activemq', SMALL_STORE) },
  'activemq-jdbc': { ...ACTIVEMQ, start: alone('activemq', IMPATIENT_JDBC), fills: ['queues', 'unanswered'] },
  'activemq-network': { ...ACTIVEMQ, start: inANetwork, keepsGroupOrder: false, fills: ['queues', 'unanswered'] },
  activemq5: { ...ACTIVEMQ, start: alone('activemq5', SMALL_STORE) },
  'activemq-all': {
    protocol: 'stomp',
    start: alone('activemq-all', SMALL_STORE),
    keepsGroupOrder: false,
    fills: ['queues', 'unanswered'],
  },
  artemis: { protocol: 'amqp10', start: alone('artemis'), keepsGroupOrder: true, fills: ['queues'] },
  rabbitmq: { ...RABBITMQ, start: alone('rabbitmq') },
  rabbitmq4: { ...RABBITMQ, start: alone('rabbitmq4') },
  kafka: KAFKA,
};
