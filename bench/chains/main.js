// npm run bench:chains -- [--cases REGEX] [--seconds N]
// Prints the CPU that a bridge takes for a call through several steps, beside that of a plain call. It needs no Java.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { Pool } from 'undici';
import { spawnBridge } from '../../test/support/bridge-process.js';
import { cpuMicroseconds } from '../contestants.js';
import { orderOf } from '../steps/orders.js';

const CALLERS = 16;
const SIZES = [1024, 102_400];
const CASES = [
  { title: 'no step', file: 'replyway.yaml', path: '/plain' },
  { title: 'validate, look up, map, call, map back', file: 'replyway.yaml', path: '/chain' },
  { title: 'the same behind an in-process queue', file: 'replyway.yaml', path: '/queue' },
  { title: 'an OpenAPI facade with JWT', file: 'replyway.yaml', path: '/api/orders' },
  {
    title: 'a WSO2 proxy: route, map, call, map back',
    file: 'OrderProxy.xml',
    path: '/services/Orders',
    format: 'soap',
  },
];

const { values } = parseArgs({
  options: { cases: { type: 'string', default: '' }, seconds: { type: 'string', default: '3' } },
});

const { publicKey, privateKey } = await generateKeyPair('RS256');
const token = await new SignJWT({ iss: 'bench', aud: 'orders' })
  .setProtectedHeader({ alg: 'RS256' })
  .setExpirationTime('1h')
  .sign(privateKey);
const ANSWERS = { '/keys': { keys: [await exportJWK(publicKey)] }, '/customer': { tier: 'gold' } };

const backend = createServer(async (request, response) => {
  const body = await buffer(request);
  const answer = ANSWERS[request.url];
  response.setHeader('Content-Type', answer ? 'application/json' : request.headers['content-type']);
  response.end(answer ? JSON.stringify(answer) : body);
});
await once(backend.listen(0, '127.0.0.1'), 'listening');

/** Calls for so many seconds, and gives the number of calls. Throws unless each is answered with 200. */
async function load(pool, path, { body, contentType }, seconds) {
  const headers = { 'Content-Type': contentType, Authorization: `Bearer ${token}` };
  const end = performance.now() + seconds * 1000;
  let calls = 0;
  const caller = async () => {
    for (; performance.now() < end; calls++) {
      const response = await pool.request({ method: 'POST', path, headers, body });
      const text = await response.body.text();
      if (response.statusCode !== 200) throw new Error(`${path} gave ${response.statusCode}: ${text}`);
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, caller));
  return calls;
}

/** Node goes on compiling for many seconds, so this measures until a round costs no less than the one before it. */
async function onceSteady(measure) {
  let earlier = await measure();
  for (;;) {
    const latest = await measure();
    if (latest >= earlier) return (earlier + latest) / 2;
    earlier = latest;
  }
}

async function cpuOfCalls({ file, path, format = 'json' }) {
  const bridge = await spawnBridge(fileURLToPath(new URL(file, import.meta.url)), {
    args: ['--port', '0', '--admin-port', '0'],
    env: { BACKEND: `http://127.0.0.1:${backend.address().port}` },
    node: process.env.BRIDGE_NODE_OPTIONS?.split(' '),
  });
  const pool = new Pool(bridge.url);
  const figures = [];
  try {
    for (const bytes of SIZES) {
      const order = orderOf(format, 'plain', bytes);
      const measure = async () => {
        const before = cpuMicroseconds(bridge.child.pid);
        const calls = await load(pool, path, order, Number(values.seconds));
        return (cpuMicroseconds(bridge.child.pid) - before) / calls;
      };
      figures.push(await onceSteady(measure));
    }
  } finally {
    await pool.close();
    await bridge.stop('SIGTERM');
  }
  return figures.map((figure) => Math.round(figure).toLocaleString('en'));
}

console.log(`| the bridge's CPU in µs, on Node ${process.versions.node} | 1 KiB | 100 KiB |\n| --- | --: | --: |`);
for (const one of CASES.filter(({ title }) => new RegExp(values.cases, 'i').test(title)))
  console.log(`| ${one.title} | ${(await cpuOfCalls(one)).join(' | ')} |`);
backend.close().closeAllConnections();
