/** Starts a network of two ActiveMQ brokers, each of which forwards to the other. */
import { startBroker } from './brokers.js';
import { freePorts, until } from './processes.js';

const NAMES = ['east', 'west'];

async function hasBridge({ address }) {
  const { bridges } = await (await fetch(`http://127.0.0.1:${address.stats}/-`)).json();
  return bridges > 0;
}

/**
 * Resolves with the brokers `east` and `west` once each has reached the other. The options are those of `startBroker`,
 * for both. Those under `east` or `west` replace them for one. `kind` is the name that `startBroker` takes.
 */
export async function startNetwork({ kind = 'activemq', ...options } = {}) {
  const ports = await freePorts(2);
  const brokers = [];
  const stop = () => Promise.all(brokers.map((broker) => broker.stop()));
  const joined = () => until(async () => (await Promise.all(brokers.map(hasBridge))).every(Boolean), 'the network');
  try {
    // One after the other, since the first may have to compile what both run.
    for (const [index, brokerName] of NAMES.entries()) {
      const own = { ...options, ...options[brokerName] };
      const broker = await startBroker(kind, {
        ...own,
        setups: ['Network', ...(own.setups ?? [])],
        properties: { ...own.properties, brokerName, otherBroker: `tcp://127.0.0.1:${ports[1 - index]}` },
        fixedPorts: { openwire: ports[index] },
      });
      brokers.push(broker);
    }
    await joined();
  } catch (error) {
    await stop();
    throw error;
  }
  return { east: brokers[0], west: brokers[1], joined, stop };
}
