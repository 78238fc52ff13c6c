// What callers, other clients and operators do throughout a chaos run.
import { setTimeout as pause } from 'node:timers/promises';
import { waitAtMost } from '../../dist/proxy/durations.js';
import { connectPeer } from '../support/peers.js';
import { copyFor } from './ledger.js';
import { SUBSCRIBERS } from './rig.js';

const CALLERS = 24;
const FLOWS = ['call', 'named', 'send', 'steps', 'async', 'news', 'hold'];
const GROUPS = ['a', 'b', 'c'];
/** Keeps an outage from using up the requests on instant refusals. */
const PAUSE_AFTER_FAILURE = 100;

/** Resolves with the token, if the message was accepted. */
async function callOverHttp(pool, flow, ledger, { results, group }) {
  const token = ledger.newToken(flow);
  const headers = { 'content-type': 'text/plain', 'x-request-id': token };
  if (flow === 'async') headers.prefer = 'respond-async';
  if (group) headers['x-group'] = group;
  let status, body;
  try {
    const response = await pool.request({ method: 'POST', path: `/${flow}`, headers, body: token });
    [status, body] = [response.statusCode, await response.body.text()];
    if (status === 202 && flow === 'async') results.set(token, response.headers.location);
  } catch {
    ledger.count('no response, bridge away');
  }
  if (status === 202) {
    const copies = flow === 'news' ? SUBSCRIBERS.map((subscriber) => copyFor(subscriber, token)) : [token];
    for (const copy of copies) ledger.confirmed(copy);
    ledger.count('accepted');
  } else if (body !== undefined) ledger.answered(token, body);
  if (!(status < 300)) await pause(PAUSE_AFTER_FAILURE);
  return status === 202 ? token : undefined;
}

/** The broker's own client sends persistent requests, whose replies wait on a queue until the end. */
async function askOverQueue(address, ledger, isOver) {
  while (!isOver()) {
    const peer = await connectPeer(address).catch(() => undefined);
    try {
      while (peer && !isOver()) {
        const token = ledger.newToken('ask');
        const properties = { [address.kafka ? 'X-Request-Id' : 'X_HYPHEN_Request_HYPHEN_Id']: token };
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
export async function collect(pool, results, ledger) {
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

/** Reads each bridge's metrics, which makes it measure its queues. */
async function scrapeMetrics({ bridges }, ledger, isOver) {
  for (let turn = 0; !isOver(); turn++, await pause(250)) {
    const metrics = await fetch(`${bridges[turn % 2].process.adminUrl}/metrics`)
      .then((response) => response.text())
      .catch(() => '');
    if (metrics.includes('replyway_queue_messages{')) ledger.scrapes++;
  }
}

/** Resolves once `isOver` has ended all of it. `results` gets the paths at which async calls will have theirs. */
export function runTraffic({ rig, pools, ledger, results, keepsGroupOrder }, isOver) {
  const callers = Array.from({ length: CALLERS }, async (_, caller) => {
    for (let turn = caller; !isOver(); turn++) {
      const flow = FLOWS[turn % FLOWS.length];
      // Held messages all go to the first broker, where they must be found.
      await callOverHttp(pools[flow === 'hold' ? 0 : turn % 2], flow, ledger, { results });
    }
  });
  const groups = GROUPS.map(async (group, index) => {
    for (let turn = 0; !isOver(); turn++) {
      // A network can strand a group that is sent through both of its brokers.
      const pool = pools[(rig.brokers.length > 1 ? index : turn) % 2];
      const token = await callOverHttp(pool, 'group', ledger, { group });
      if (token && keepsGroupOrder) ledger.confirmedInGroup(token, group);
    }
  });
  return Promise.all([
    ...callers,
    ...groups,
    askOverQueue(rig.brokers[0].address, ledger, isOver),
    listDeadLetters(rig, ledger, isOver),
    scrapeMetrics(rig, ledger, isOver),
  ]);
}
