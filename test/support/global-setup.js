import { once } from 'node:events';
import { createServer } from 'node:http';
import { startBroker } from './brokers.js';
import { Unavailable } from './system-packages.js';

/** Starts each broker when a test file first asks for it, shares it among the files, and stops them all at the end. */
export default async function setup(project) {
  const brokers = new Map();
  const server = createServer(async (request, response) => {
    const name = request.url.slice(1);
    if (!brokers.has(name)) brokers.set(name, startBroker(name));
    const answer = await brokers.get(name).then(
      ({ address }) => ({ address }),
      (error) => (error instanceof Unavailable ? { unavailable: error.message } : { error: error.stack }),
    );
    response.end(JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  project.provide('brokerService', `http://127.0.0.1:${server.address().port}`);
  return async () => {
    server.close().closeAllConnections();
    await Promise.allSettled([...brokers.values()].map(async (broker) => (await broker).stop()));
  };
}
