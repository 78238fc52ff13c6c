// Runs the demo on a private ActiveMQ, which is fetched by Maven and stopped with the demo.
import { startBroker } from '../test/support/brokers.js';

console.log('Starting ActiveMQ…');
const broker = await startBroker('activemq');
console.log(`Java clients can connect to ${broker.address.nativeUrl}`);
process.env.BROKER_URL = broker.address.nativeUrl;
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => broker.stop());
await import('../samples/demo.js');
