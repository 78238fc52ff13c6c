import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { connectByScheme } from '../../src/bridge/adapters.js';
import { broker as brokerSchema } from '../../src/config/schema/brokers.js';
import { Broker } from '../../src/endpoints/jms/broker.js';
import { until } from './processes.js';

/** One of our own brokers, once it has tried to connect. It is closed when the test ends. */
export async function brokerAt(url, clientId) {
  const broker = new Broker('test', brokerSchema.parse({ url }), connectByScheme, pino({ level: 'silent' }), clientId);
  onTestFinished(() => broker.close());
  await broker.firstAttempt;
  return broker;
}

/** One of our own connections, closed when the test ends. ActiveMQ may refuse a client id that was in use a moment ago. */
export async function connectTo(url, clientId) {
  const broker = await brokerAt(url, clientId);
  return until(() => broker.connected(), 'a connection to the broker');
}
