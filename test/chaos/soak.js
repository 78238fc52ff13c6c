// npm run soak -- [requests]. A tenth of the requests time out. It fails if the bridge then holds more than before.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { Pool } from 'undici';
import { spawnBridge } from '../support/bridge-process.js';
import { startBroker } from '../support/brokers.js';
import { connectPeer } from '../support/peers.js';

const REQUESTS = Number(process.argv[2] ?? 1_000_000);
/** Enough to compile the code, and to fill the bounded record of timed-out calls that explains late replies. */
const WARM_UP = 200_000;
const HEAP_TOLERANCE_MB = 2;

const [broker, folder] = [await startBroker('activemq', { jvm: [] }), await mkdtemp(join(tmpdir(), 'replyway-soak-'))];
const peer = await connectPeer(broker.address);
await peer.echo('ECHO', { consumers: 2 });
await peer.listen('SILENT', () => undefined);
const proxies = {};
for (const [name, reply] of Object.entries({ temporary: {}, named: { queue: 'REPLIES' } })) {
  proxies[name] = { from: { http: `/${name}` }, to: { queue: 'ECHO', reply } };
  proxies[`${name}-silent`] = { from: { http: `/${name}-silent` }, to: { queue: 'SILENT', reply }, timeout: '100ms' };
}
const brokers = { default: { url: broker.address.nativeUrl } };
const file = join(folder, 'soak.json');
await writeFile(file, JSON.stringify({ http: { port: 0 }, admin: { port: 0 }, brokers, proxies }));
const bridge = await spawnBridge(file, { node: ['--expose-gc', '--import', import.meta.resolve('./vital-signs.js')] });

async function load(requests) {
  const pool = new Pool(bridge.url);
  let [sent, wrong] = [0, 0];
  const caller = async () => {
    while (sent < requests) {
      const [index, isSilent] = [sent++, sent % 10 === 0];
      const path = `/${index % 20 < 10 ? 'temporary' : 'named'}${isSilent ? '-silent' : ''}`;
      const { statusCode, body } = await pool.request({ method: 'POST', path, body: String(index) });
      const text = await body.text();
      if (isSilent ? statusCode !== 504 : text !== String(index)) wrong++;
    }
  };
  await Promise.all(Array.from({ length: 256 }, caller));
  await pool.close();
  return wrong;
}

let readings = 0;
async function measure() {
  // Longer than the 4 s for which this script's own connection to the admin port is kept.
  await pause(6000);
  bridge.child.kill('SIGUSR2');
  const [, json] = await bridge.printed(new RegExp(`reading ${++readings} (.*)\n`));
  const { consumers, temporaryQueues } = await peer.stats('REPLIES');
  return { ...JSON.parse(json), consumers, temporaryQueues: temporaryQueues.length };
}

const cold = await measure();
await load(WARM_UP);
const before = await measure();
const wrongAnswers = await load(REQUESTS);
const after = await measure();
console.table({ cold, before, after });
console.log(`${REQUESTS} requests, ${wrongAnswers} wrong answers`);
const grown = Object.keys(after).filter((key) => after[key] > before[key] + (key === 'heapMB' ? HEAP_TOLERANCE_MB : 0));
if (grown.length > 0) console.log(`Not back at the starting level: ${grown.join(', ')}`);
process.exitCode = grown.length + wrongAnswers > 0 ? 1 : 0;
await Promise.all([bridge.stop(), peer.close(), rm(folder, { recursive: true })]);
await broker.stop();
