import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { Pool } from 'undici';
import { cli } from '../support/bridge-process.js';
import { connectPeer } from '../support/peers.js';
import { until } from '../support/processes.js';
import { DEPLOYMENTS } from './deployments.js';
import { FAULTS, partsOf } from './faults.js';
import { fill, ROOMY_QUEUES, SPILL_TARGET, takeSpill, TINY_QUEUES } from './fills.js';
import { copyFor, Ledger } from './ledger.js';
import { DEAD_LETTER_QUEUES, PARKING_QUEUES, QUEUES, startRig, SUBSCRIBERS } from './rig.js';
import { collect, runTraffic } from './traffic.js';
import { within } from './within.js';

const FAULTS_AT_ONCE = 3;
const DRAINED_AFTER = 10_000;
/** Artemis takes a minute to give back what a black-holed consumer holds. */
const STUCK_AFTER = 120_000;
const LONGEST_DRAIN = 600_000;

/** Every kind in a seeded order, and then again. */
function schedule(kinds, count, seed) {
  const rounds = fc.sample(fc.shuffledSubarray(kinds, { minLength: kinds.length }), { seed, numRuns: count });
  const randoms = fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: count });
  return randoms.map((random, index) => ({ kind: rounds.flat()[index], bridge: random % 2, random: random / 1000 }));
}

/** Starts the faults within half a second of each other. */
function causeTogether(faults, causes, rig, onFault) {
  const busy = new Map();
  const cause = ({ kind, bridge, random }) => {
    const parts = partsOf(kind, bridge);
    const free = Promise.all([pause(random * 500), ...parts.map((part) => busy.get(part))]);
    const mended = free.then(() => {
      onFault(kind);
      return within(`the fault "${kind}" to be mended`, causes[kind](rig, rig.bridges[bridge], random));
    });
    for (const part of parts) busy.set(part, mended);
    return mended;
  };
  return Promise.all(faults.map(cause));
}

/** Declares what RabbitMQ would not create by itself. Killed while it creates a quorum queue, it can lose that for good. */
async function declareQueues({ address }) {
  const peer = await connectPeer(address);
  for (const queue of ['ANSWERS', 'HELD', ...ROOMY_QUEUES, ...PARKING_QUEUES]) await peer.declare(queue);
  const tiny = { arguments: { 'x-max-length': 2, 'x-overflow': 'reject-publish' } };
  for (const queue of [SPILL_TARGET, ...TINY_QUEUES]) await peer.channel.assertQueue(queue, tiny);
  await peer.close();
}

/** A network keeps a topic's messages for a subscriber only once it has heard of the subscription. */
async function awaitSubscribers(pools, ledger) {
  for (const [index, pool] of pools.entries()) {
    const token = `first news from ${index}`;
    await until(async () => {
      const { body } = await pool.request({ method: 'POST', path: '/news', body: token });
      await body.dump();
      return SUBSCRIBERS.every((subscriber) => ledger.hasRun(copyFor(subscriber, token)));
    }, 'both subscribers to get news');
  }
}

async function drain({ brokers, ready }, ledger, collectResults) {
  await ready();
  const peers = await Promise.all(brokers.map(({ address }) => connectPeer(address)));
  await peers[0].listen('HELD', ({ text }) => ledger.ran(text));
  await takeSpill(peers[0], ledger);
  for (const peer of peers) {
    await peer.listen('ANSWERS', ({ correlationId, text }) => ledger.answered(correlationId, text));
    for (const queue of DEAD_LETTER_QUEUES) {
      const subscriber = SUBSCRIBERS.find((name) => queue.startsWith(name));
      await peer.listen(queue, ({ text = '', properties }) =>
        ledger.deadLettered(subscriber ? copyFor(subscriber, text) : text.trim(), properties.replywayKind, queue),
      );
    }
  }
  const queuesWithMessages = async () => {
    const queues = [...QUEUES, ...DEAD_LETTER_QUEUES, 'ANSWERS'];
    // Only Kafka tells what a durable subscriber has left.
    const groups = brokers[0].address.kafka ? SUBSCRIBERS : [];
    const measure = async (peer, queue, group) => ({ queue, messages: (await peer.stats(queue, group)).messages });
    const figures = await Promise.all([
      ...peers.flatMap((peer) => queues.map((queue) => measure(peer, queue))),
      ...groups.map((group) => measure(peers[0], 'NEWS', group)),
    ]);
    return figures.filter(({ messages }) => messages !== 0);
  };
  for (let progress, since; ; await pause(200)) {
    await within('the results of async calls', collectResults());
    if (progress !== ledger.progress) [progress, since] = [ledger.progress, performance.now()];
    const left = await within('the sizes of the queues', queuesWithMessages());
    const patience = left.length > 0 ? STUCK_AFTER : ledger.failures().lost.length > 0 ? DRAINED_AFTER : 0;
    if (performance.now() - since < patience) continue;
    for (const { queue, messages } of left) ledger.stalled(`${queue} still had ${messages} messages at the end`);
    break;
  }
  await within('the draining clients to close', Promise.all(peers.map((peer) => peer.close())));
}

/**
 * Sends at least `requests` while it fills the broker and then causes `faults`. It heals, drains, and resolves with the
 * ledger. `sabotage` names a file here that is loaded into the bridges, and `cli` is the build that they run.
 */
export async function runChaos(deploymentName, options) {
  const deployment = DEPLOYMENTS[deploymentName];
  const { causes = FAULTS, node = async () => process.execPath } = deployment;
  const { requests, faults, seed, kinds = Object.keys(causes), fills = deployment.fills, sabotage, onFault } = options;
  const ledger = new Ledger();
  const preload = sabotage ? ['--import', import.meta.resolve(`./${sabotage}.js`)] : [];
  const rig = await startRig(deployment, ledger, [await node(), ...preload, options.cli ?? cli]);
  const pools = rig.bridges.map(({ port }) => new Pool(`http://127.0.0.1:${port}`));
  const results = new Map();
  let isOver = false;
  try {
    await within('the bridges to be ready', rig.ready());
    if (deployment.protocol === 'amqp091') await within('the queues to be declared', declareQueues(rig.brokers[0]));
    await within('the subscribers', awaitSubscribers(pools, ledger));
    const { keepsGroupOrder } = deployment;
    const traffic = runTraffic({ rig, pools, ledger, results, keepsGroupOrder }, () => isOver);
    const reach = async (count) => {
      const working = (ledger.outcomes.replied ?? 0) + 50;
      await until(() => ledger.requests >= count && ledger.outcomes.replied >= working, 'calls to succeed', 300_000);
    };
    for (const name of fills) {
      await reach(0);
      onFault?.(`fill: ${name}`, ledger);
      await fill(name, rig, ledger);
    }
    const planned = faults > 0 ? schedule(kinds, faults, seed) : [];
    for (let done = 0; done < faults; done += FAULTS_AT_ONCE) {
      await reach((requests * (done + 1)) / (faults + 1));
      await causeTogether(planned.slice(done, done + FAULTS_AT_ONCE), causes, rig, (kind) => onFault?.(kind, ledger));
    }
    await reach(requests);
    await until(() => ledger.scrapes > 0, 'the metrics to show a queue', 120_000);
    isOver = true;
    await within('the traffic to end', traffic);
    const collectResults = () => collect(pools[0], results, ledger);
    await within('the queues to drain', drain(rig, ledger, collectResults), LONGEST_DRAIN);
    return ledger;
  } finally {
    isOver = true;
    await within('the bridges and brokers to stop', Promise.all([rig.stop(), ...pools.map((pool) => pool.destroy())]));
  }
}
