import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { Pool } from 'undici';
import { waitAtMost } from '../../dist/proxy/durations.js';
import { connectPeer } from '../support/peers.js';
import { until } from '../support/processes.js';
import { FAULTS, partsOf } from './faults.js';
import { Ledger } from './ledger.js';
import { PARKING_QUEUES, QUEUES, startRig } from './rig.js';

const CALLERS = 24;
const FLOWS = ['call', 'named', 'send', 'steps', 'async'];
const FAULTS_AT_ONCE = 3;
/** Keeps an outage from using up the requests on instant refusals. */
const PAUSE_AFTER_FAILURE = 100;
const DRAINED_AFTER = 10_000;
/** Artemis takes a minute to give back what a black-holed consumer holds. */
const STUCK_AFTER = 120_000;

/** Every kind in a seeded order, and then again. */
function schedule(kinds, count, seed) {
  const rounds = fc.sample(fc.shuffledSubarray(kinds, { minLength: kinds.length }), { seed, numRuns: count });
  const randoms = fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: count });
  return randoms.map((random, index) => ({ kind: rounds.flat()[index], bridge: random % 2, random: random / 1000 }));
}

async function callOverHttp(pool, flow, ledger, results) {
  const token = ledger.newToken(flow);
  const headers = { 'content-type': 'text/plain', 'x-request-id': token };
  if (flow === 'async') headers.prefer = 'respond-async';
  let status, body;
  try {
    const response = await pool.request({ method: 'POST', path: `/${flow}`, headers, body: token });
    [status, body] = [response.statusCode, await response.body.text()];
    if (status === 202 && flow === 'async') results.set(token, response.headers.location);
  } catch {
    ledger.count('no response, bridge away');
  }
  if (status === 202) {
    ledger.confirmed(token);
    ledger.count('accepted');
  } else if (body !== undefined) ledger.answered(token, body);
  if (!(status < 300)) await pause(PAUSE_AFTER_FAILURE);
}

/** The broker's own client sends persistent requests, whose replies wait on a queue until the end. */
async function askOverQueue(address, ledger, isOver) {
  while (!isOver()) {
    const peer = await connectPeer(address).catch(() => undefined);
    try {
      while (peer && !isOver()) {
        const token = ledger.newToken('ask');
        const properties = { X_HYPHEN_Request_HYPHEN_Id: token };
        const message = { text: token, correlationId: token, replyTo: 'ANSWERS', persistent: true, properties };
        if ((await waitAtMost(10_000, peer.send('ASKS', message))) === 'late') break;
        ledger.confirmed(token);
        await pause(5);
      }
    } catch {
      ledger.count('not confirmed to the JMS client');
    }
    void peer?.close();
    await pause(500);
  }
}

/** Reads the results of async calls, and forgets those that have ended. */
async function collect(pool, results, ledger) {
  const entries = results.entries();
  const read = async () => {
    for (const [token, path] of entries) {
      const { headers, body } = await pool.request({ method: 'GET', path });
      const text = await body.text();
      if (headers['replyway-result'] !== 'done') continue;
      ledger.answered(token, text);
      results.delete(token);
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, read));
}

async function listDeadLetters({ bridges }, ledger, isOver) {
  for (let turn = 0; !isOver(); turn++, await pause(500)) {
    const url = `${bridges[turn % 2].process.adminUrl}/api/proxies/deliver/dead-letters?limit=20`;
    const listing = await fetch(url)
      .then((response) => response.json())
      .catch(() => undefined);
    if (listing?.letters?.length > 0) ledger.listings++;
  }
}

/** Starts the faults within half a second of each other. */
function causeTogether(faults, rig, onFault) {
  const busy = new Map();
  const cause = ({ kind, bridge, random }) => {
    const parts = partsOf(kind, bridge);
    const free = Promise.all([pause(random * 500), ...parts.map((part) => busy.get(part))]);
    const mended = free.then(() => (onFault(kind), FAULTS[kind](rig, rig.bridges[bridge], random)));
    for (const part of parts) busy.set(part, mended);
    return mended;
  };
  return Promise.all(faults.map(cause));
}

async function drain({ broker, ready }, ledger, collectResults) {
  await ready();
  const peer = await connectPeer(broker.address);
  await peer.listen('ANSWERS', ({ correlationId, text }) => ledger.answered(correlationId, text));
  for (const queue of QUEUES)
    await peer.listen(`${queue}.DLQ`, ({ text, properties }) => ledger.deadLettered(text, properties.replywayKind));
  const isEmpty = async (queue) => (await peer.stats(queue)).messages === 0;
  const areAllEmpty = async () => (await Promise.all([...QUEUES, 'ANSWERS'].map(isEmpty))).every(Boolean);
  for (let progress, since; ; await pause(200)) {
    await collectResults();
    if (progress !== ledger.progress) [progress, since] = [ledger.progress, performance.now()];
    const patience = !(await areAllEmpty()) ? STUCK_AFTER : ledger.failures().lost.length > 0 ? DRAINED_AFTER : 0;
    if (performance.now() - since >= patience) break;
  }
  await peer.close();
}

/** Sends at least `requests` while it causes `faults`, heals, drains, and resolves with the ledger. */
export async function runChaos(brokerName, { requests, faults, seed, kinds = Object.keys(FAULTS), earlyAck, onFault }) {
  const ledger = new Ledger();
  const rig = await startRig(brokerName, ledger, earlyAck ? ['--import', import.meta.resolve('./early-ack.js')] : []);
  const pools = rig.bridges.map(({ port }) => new Pool(`http://127.0.0.1:${port}`));
  const results = new Map();
  let isOver = false;
  try {
    await rig.ready();
    const peer = await connectPeer(rig.broker.address);
    // RabbitMQ, killed while it creates a quorum queue, can leave that queue without a leader for good.
    for (const queue of ['ANSWERS', ...PARKING_QUEUES]) await peer.declare(queue);
    await peer.close();
    const callers = Array.from({ length: CALLERS }, async (_, caller) => {
      for (let turn = caller; !isOver; turn++)
        await callOverHttp(pools[turn % 2], FLOWS[turn % FLOWS.length], ledger, results);
    });
    callers.push(
      askOverQueue(rig.broker.address, ledger, () => isOver),
      listDeadLetters(rig, ledger, () => isOver),
    );
    const reach = async (count) => {
      const working = (ledger.outcomes.replied ?? 0) + 50;
      await until(() => ledger.requests >= count && ledger.outcomes.replied >= working, 'calls to succeed', 300_000);
    };
    const planned = schedule(kinds, faults, seed);
    for (let done = 0; done < faults; done += FAULTS_AT_ONCE) {
      await reach((requests * (done + 1)) / (faults + 1));
      await causeTogether(planned.slice(done, done + FAULTS_AT_ONCE), rig, (kind) => onFault?.(kind, ledger));
    }
    await reach(requests);
    isOver = true;
    await Promise.all(callers);
    await drain(rig, ledger, () => collect(pools[0], results, ledger));
    return ledger;
  } finally {
    isOver = true;
    await Promise.all([rig.stop(), ...pools.map((pool) => pool.destroy())]);
  }
}
