// Fills parts of a broker while the traffic runs, and checks that calls which do not need those parts still succeed.
import { setTimeout as pause } from 'node:timers/promises';
import { connectPeer } from '../support/peers.js';
import { until } from '../support/processes.js';
import { within } from './within.js';

const numbered = (count, prefix) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

/** The test brokers keep these queues tiny. There are more of them than a connection has sockets to begin with. */
export const TINY_QUEUES = numbered(20, 'TINY.');
export const ROOMY_QUEUES = numbered(30, 'ROOMY.');
/** Where the proxy `spill` forwards to. */
export const SPILL_TARGET = 'TINY.SPILLED';

/** Longer than any proxy's timeout. */
const NO_RESPONSE_AFTER = 30_000;
const PADDING = ' '.repeat(8192);
const HURRIED = { 'replyway-timeout': '2s' };
const MEBIBYTE = 'x'.repeat(2 ** 20);

/** RabbitMQ's peer declares a queue that it is given by name, and the tiny ones have other arguments. */
const existing = (peer, queue) => (peer.channel ? { queue, address: queue } : queue);

export const takeSpill = (peer, ledger) =>
  peer.listen(existing(peer, SPILL_TARGET), ({ text }) => ledger.ran(text.trim()));

const pathOf = (queue) => `/${queue.replace('.', '/')}`;

/** Resolves with the status, or 0 if there was none. */
async function post({ port }, path, body, headers) {
  const signal = AbortSignal.timeout(NO_RESPONSE_AFTER);
  const request = { method: 'POST', body, signal, headers: { 'content-type': 'text/plain', ...headers } };
  const response = await fetch(`http://127.0.0.1:${port}${path}`, request).catch(() => undefined);
  await response?.arrayBuffer();
  return response?.status ?? 0;
}

/** Artemis lets a sender use up its credit of 1,000 messages first, so each round sends more and smaller ones. */
function fillQueue(bridge, queue) {
  let count = 1;
  const isFull = async () => {
    const body = PADDING.slice(0, PADDING.length / count);
    const statuses = await Promise.all(Array.from({ length: count }, () => post(bridge, pathOf(queue), body, HURRIED)));
    count = Math.min(count * 2, 16);
    return statuses.every((status) => status >= 500);
  };
  return until(isFull, `${queue} to fill`, 120_000);
}

/** Makes a call, and sends to many healthy queues, through each bridge. */
async function checkBystanders({ bridges }, ledger, during) {
  const paths = ['/bystander', ...ROOMY_QUEUES.map((queue) => pathOf(queue))];
  const check = async (bridge, path) => {
    const status = await post(bridge, path, 'bystander');
    if (status !== 200 && status !== 202) ledger.stalled(`${path} got ${status} while ${during}`);
  };
  await Promise.all(bridges.flatMap((bridge) => paths.map((path) => check(bridge, path))));
}

/** Each fills something, checks the bystanders, and makes room again. `peer` is a client of the first broker. */
const FILLS = {
  async queues(rig, ledger, peer) {
    const [bridge] = rig.bridges;
    const spilled = [];
    for (let count = 0; count < 24; count++) {
      const token = ledger.newToken('spill');
      if ((await post(bridge, pathOf('SPILL'), token + PADDING)) === 202) spilled.push(token);
    }
    for (const token of spilled) ledger.confirmed(token);
    await Promise.all(TINY_QUEUES.map((queue) => fillQueue(bridge, queue)));
    await checkBystanders(rig, ledger, 'queues were full');
    // Long enough for a bridge that blamed the message to use up its attempts.
    await pause(3000);
    for (const queue of TINY_QUEUES) await peer.listen(existing(peer, queue), () => undefined);
    await takeSpill(peer, ledger);
    // The peer must not leave with a message of the spill in its hands, so it stays until each is accounted for.
    const isAccountedFor = async () =>
      spilled.filter((token) => !ledger.hasRun(token)).length <= (await peer.stats('SPILL.DLQ')).messages;
    await until(isAccountedFor, 'the spill to arrive', 120_000);
    await until(async () => (await peer.stats('SPILL')).messages === 0, 'the spill to be acknowledged', 120_000);
  },

  /** Sends more requests that nobody consumes than the memory and the temporary store can hold together. */
  async unanswered(rig, ledger, peer) {
    const flood = () => post(rig.bridges[0], '/unanswered', MEBIBYTE);
    for (let round = 0; round < 6; round++) await Promise.all(Array.from({ length: 24 }, flood));
    await checkBystanders(rig, ledger, 'requests went unanswered');
    await peer.listen('UNANSWERED', () => undefined);
    await until(async () => (await peer.stats('UNANSWERED')).messages === 0, 'the requests to be taken', 120_000);
  },

  /** Another client fills the temporary store. */
  async store(rig, ledger, peer) {
    const filler = await connectPeer(rig.brokers[0].address);
    let isChecked = false;
    const filling = (async () => {
      while (!isChecked) await filler.send('JUNK', { text: MEBIBYTE });
    })();
    await until(async () => (await peer.stats()).isTemporaryStoreFull, 'the store to fill', 120_000);
    // A bridge takes about half a second to notice, and the calls that it sends until then wait for room.
    const hasNoticed = async (bridge) => (await post(bridge, '/bystander', 'bystander', HURRIED)) === 200;
    const noticing = rig.bridges.map((bridge) => until(() => hasNoticed(bridge), 'a call to succeed', 15_000));
    await Promise.allSettled(noticing);
    await checkBystanders(rig, ledger, 'the temporary store was full');
    isChecked = true;
    await peer.listen('JUNK', () => undefined);
    await within('the send that found the store full', filling);
    await until(async () => (await peer.stats('JUNK')).messages === 0, 'the store to empty', 120_000);
    await within('the client that filled the store to close', filler.close());
  },
};

/** Runs while nothing else is broken, so that a bystander has no other reason to fail. */
export async function fill(name, rig, ledger) {
  const peer = await connectPeer(rig.brokers[0].address);
  await within(`the fill "${name}" to end`, FILLS[name](rig, ledger, peer), 240_000);
  await within(`the client of the fill "${name}" to close`, peer.close());
}
