import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { spawnBridge } from '../support/bridge-process.js';
import { SCHEMES, startBroker } from '../support/brokers.js';
import { openLink } from '../support/link.js';
import { freePorts } from '../support/processes.js';
import { startRedis } from '../support/redis.js';
import { isRefused } from './ledger.js';

/** The protocol by which each broker is reached. */
export const PROTOCOLS = {
  activemq: 'openwire',
  activemq5: 'openwire',
  'activemq-all': 'stomp',
  artemis: 'amqp10',
  rabbitmq: 'amqp091',
  rabbitmq4: 'amqp091',
};
export const QUEUES = ['CALLS', 'ASKS', 'ORDERS', 'RELAYED'];
/** Those that a bridge creates only when it first needs them. */
export const PARKING_QUEUES = [
  ...QUEUES.map((queue) => `${queue}.DLQ`),
  ...['REPLIES.0', 'REPLIES.1', 'RESULTS.0', 'RESULTS.1'].map((queue) => `${queue}.LATE`),
];
const HTTP_PROXIES = ['call', 'named', 'send', 'steps'];

function configOf({ index, port, link, reloads }, protocol, serviceUrl, redis) {
  const isRabbit = protocol === 'amqp091';
  const replyOn = (queue) => (isRabbit ? { queue: `${queue}.${index}`, exclusive: true } : { queue });
  // A change of concurrency makes a reload replace the subscription.
  const from = (queue) => ({ queue, concurrency: 32 + (reloads % 2) });
  const proxies = {
    call: { from: { http: '/call' }, to: { queue: 'CALLS' } },
    named: {
      from: { http: '/named' },
      to: { queue: 'CALLS', reply: { ...replyOn('REPLIES'), correlation: 'message-id' } },
    },
    send: { from: { http: '/send' }, to: { queue: 'ORDERS', oneWay: true } },
    steps: {
      from: { http: '/steps' },
      request: [{ call: { queue: 'CALLS' } }, { if: '$message.status >= 400', then: ['respond'] }],
      to: { queue: 'CALLS' },
    },
    serve: { from: from('CALLS'), to: { http: serviceUrl } },
    ask: { from: from('ASKS'), to: { queue: 'CALLS' } },
    relay: { from: from('ORDERS'), request: [{ setHeader: { 'X-Relayed': 'yes' } }], to: { queue: 'RELAYED' } },
    deliver: { from: from('RELAYED'), to: { http: serviceUrl } },
  };
  for (const proxy of Object.values(proxies)) proxy.timeout = '4s';
  // Its requests outlive every fault, so each 202 is owed a result.
  proxies.async = { from: { http: '/async' }, to: { queue: 'CALLS', reply: replyOn('RESULTS') }, timeout: '30m' };
  const url = `${SCHEMES[protocol]}://127.0.0.1:${link.port}`;
  const brokers = { default: { url, heartbeat: '1s' } };
  return JSON.stringify({ http: { port }, admin: { port: 0 }, log: { level: 'debug' }, brokers, redis, proxies });
}

/** A broker, Redis, a service, and two bridge processes that each reach the broker over a link of their own. */
export async function startRig(brokerName, ledger, nodeOptions) {
  const [protocol, broker] = [PROTOCOLS[brokerName], await startBroker(brokerName)];
  const [folder, [servicePort, ...ports]] = [await mkdtemp(join(tmpdir(), 'replyway-chaos-')), await freePorts(3)];
  const redis = await startRedis(folder);
  const server = createServer(async (request, response) => {
    const token = await text(request).catch(() => undefined);
    if (token) ledger.ran(token);
    if (isRefused(token)) response.statusCode = 400;
    response.setHeader('Content-Type', 'text/plain').end(`re ${token}`);
  });
  const service = {
    start: () => once(server.listen(servicePort, '127.0.0.1'), 'listening'),
    stop: () => server.close().closeAllConnections(),
  };
  await service.start();

  const onLogLine = (line) => {
    const { proxy, requestId, milliseconds } = line.endsWith('}') ? JSON.parse(line) : {};
    if (HTTP_PROXIES.includes(proxy) && milliseconds !== undefined) ledger.completed(requestId);
  };
  const bridges = await Promise.all(
    ports.map(async (port, index) => {
      const file = join(folder, `${index}.json`);
      const write = () =>
        writeFile(file, configOf(bridge, protocol, `http://127.0.0.1:${servicePort}`, { url: redis.url }));
      const bridge = {
        index,
        port,
        link: await openLink(broker.address[protocol]),
        reloads: 0,
        async start() {
          await write();
          const onStart = ({ child }) => createInterface(child.stdout).on('line', onLogLine);
          bridge.process = await spawnBridge(file, { node: nodeOptions, waitUntilReady: false, onStart });
        },
        async reload() {
          bridge.reloads++;
          await write();
          bridge.process.child.kill('SIGHUP');
        },
      };
      await bridge.start();
      return bridge;
    }),
  );
  const stop = async () => {
    for (const { process, link } of bridges) await process.stop().then(link.close);
    service.stop();
    await Promise.all([broker.stop(), redis.stop(), rm(folder, { recursive: true })]);
  };
  const ready = () => Promise.all(bridges.map(({ process }) => process.ready()));
  return { broker, service, bridges, ready, stop };
}
