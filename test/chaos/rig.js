import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { spawnBridge } from '../support/bridge-process.js';
import { SCHEMES } from '../support/brokers.js';
import { openLink } from '../support/link.js';
import { freePorts } from '../support/processes.js';
import { startRedis } from '../support/redis.js';
import { SPILL_TARGET } from './fills.js';
import { copyFor, isRefused } from './ledger.js';

export const QUEUES = ['CALLS', 'ASKS', 'ORDERS', 'RELAYED', 'GROUPED', 'SPILL'];
/** Each bridge has a durable subscription to the topic NEWS. */
export const SUBSCRIBERS = ['news0', 'news1'];
export const DEAD_LETTER_QUEUES = [...QUEUES, ...SUBSCRIBERS].map((name) => `${name}.DLQ`);
/** Those that a bridge creates only when it first needs them. */
export const PARKING_QUEUES = [
  ...DEAD_LETTER_QUEUES,
  ...['REPLIES.0', 'REPLIES.1', 'RESULTS.0', 'RESULTS.1'].map((queue) => `${queue}.LATE`),
];
const HTTP_PROXIES = ['call', 'named', 'send', 'steps'];

function configOf({ index, port, brokerUrl, reloads }, protocol, serviceUrl, redis) {
  const isRabbit = protocol === 'amqp091';
  const replyOn = (queue) => (isRabbit ? { queue: `${queue}.${index}`, exclusive: true } : { queue });
  const isKafka = protocol === 'kafka';
  // Kafka has no temporary queues, and no message ids to correlate by.
  const calls = { queue: 'CALLS', ...(isKafka && { reply: replyOn('REPLIES') }) };
  const correlation = isKafka ? undefined : 'message-id';
  // A change of concurrency makes a reload replace the subscription.
  const concurrency = 32 + (reloads % 2);
  const from = (queue) => ({ queue, concurrency });
  const durable = SUBSCRIBERS[index];
  const proxies = {
    // Nobody consumes this queue until the end, so only looking at it could move its messages.
    hold: { from: { http: '/hold' }, to: { queue: 'HELD', oneWay: true } },
    call: { from: { http: '/call' }, to: calls },
    named: {
      from: { http: '/named' },
      to: { queue: 'CALLS', reply: { ...replyOn('REPLIES'), correlation } },
    },
    send: { from: { http: '/send' }, to: { queue: 'ORDERS', oneWay: true } },
    steps: {
      from: { http: '/steps' },
      request: [{ call: calls }, { if: '$message.status >= 400', then: ['respond'] }],
      to: calls,
    },
    serve: { from: from('CALLS'), to: { http: serviceUrl } },
    ask: { from: from('ASKS'), to: calls },
    relay: {
      from: from('ORDERS'),
      request: [{ setHeader: { 'X-Relayed': 'yes' } }],
      to: { queue: 'RELAYED', oneWay: isKafka },
    },
    deliver: { from: from('RELAYED'), to: { http: serviceUrl } },
    publish: { from: { http: '/news' }, to: { topic: 'NEWS', oneWay: true } },
    subscribe: {
      from: { topic: 'NEWS', durable, concurrency, deadLetter: `${durable}.DLQ` },
      to: { http: `${serviceUrl}/${durable}` },
    },
    group: {
      from: { http: '/group' },
      to: { queue: 'GROUPED', oneWay: true, group: isRabbit ? undefined : { header: 'X-Group' } },
    },
    inOrder: { from: from('GROUPED'), to: { http: serviceUrl } },
    spill: {
      from: from('SPILL'),
      to: { queue: SPILL_TARGET, oneWay: isKafka },
      retry: { attempts: 2, delay: '100ms' },
    },
  };
  for (const proxy of Object.values(proxies)) proxy.timeout = '4s';
  // Its requests outlive every fault, so each 202 is owed a result.
  proxies.async = { from: { http: '/async' }, to: { queue: 'CALLS', reply: replyOn('RESULTS') }, timeout: '30m' };
  // These wait so long that a busy machine is not taken for a stall.
  proxies.bystander = { from: { http: '/bystander' }, to: calls, timeout: '20s' };
  const into = (http, queue) => ({ from: { http }, to: { queue, oneWay: true }, timeout: '20s' });
  proxies.tiny = into('/TINY/{number}', 'TINY.{number}');
  proxies.roomy = into('/ROOMY/{number}', 'ROOMY.{number}');
  proxies.toSpill = into('/SPILL', 'SPILL');
  proxies.unanswered = { from: { http: '/unanswered' }, to: { ...calls, queue: 'UNANSWERED' }, timeout: '2s' };
  const brokers = { default: { url: brokerUrl, heartbeat: '1s' } };
  return JSON.stringify({ http: { port }, admin: { port: 0 }, log: { level: 'debug' }, brokers, redis, proxies });
}

async function linkToPort(broker, _index, protocol) {
  const link = await openLink(broker.address[protocol]);
  return { link, brokerUrl: `${SCHEMES[protocol]}://127.0.0.1:${link.port}` };
}

/**
 * Brokers, Redis, a service, and two bridge processes that each reach a broker over a link of their own. In a network,
 * each has its own broker. `command` starts a bridge.
 */
export async function startRig({ protocol, start, linkTo = linkToPort }, ledger, command) {
  const brokers = await start();
  const [folder, [servicePort, ...ports]] = [await mkdtemp(join(tmpdir(), 'replyway-chaos-')), await freePorts(3)];
  const redis = await startRedis(folder);
  const server = createServer(async (request, response) => {
    const token = await text(request).catch(() => undefined);
    // Messages of one group that ran side by side would then be recorded in any order.
    if (token?.startsWith('group')) await pause(Math.random() * 5);
    const subscriber = request.url.slice(1);
    if (token) ledger.ran(subscriber ? copyFor(subscriber, token) : token);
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
      const broker = brokers[index % brokers.length];
      const bridge = {
        broker,
        index,
        port,
        ...(await linkTo(broker, index, protocol)),
        reloads: 0,
        async start() {
          await write();
          const onStart = ({ child }) => createInterface(child.stdout).on('line', onLogLine);
          bridge.process = await spawnBridge(file, { command, waitUntilReady: false, onStart });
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
    await Promise.all([...brokers.map((broker) => broker.stop()), redis.stop(), rm(folder, { recursive: true })]);
  };
  const ready = () => Promise.all(bridges.map(({ process }) => process.ready()));
  return { brokers, service, bridges, ready, stop };
}
