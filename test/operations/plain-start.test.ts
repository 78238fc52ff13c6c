import { join } from 'node:path';
import { expect, it } from 'vitest';
import { backend, bridgeProcess, configWith, folderWith } from '../support/bridges.js';
import { collect, privateBroker, submit } from './support.js';

/** Prints every script of the process on SIGUSR2. A loader's hook would miss those that are loaded by `require`. */
const LISTER = `let times = 0;
process.on('SIGUSR2', () => {
  const session = new (require('node:inspector').Session)();
  const urls = [];
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url));
  session.post('Debugger.enable');
  session.disconnect();
  console.log('scripts ' + ++times + ': ' + urls.filter((url) => /\\/dist\\//.test(url)).join(' '));
});`;

async function listingBridge(broker, to) {
  const node = ['--require', join(await folderWith({ 'lister.cjs': LISTER }), 'lister.cjs')];
  const bridge = await bridgeProcess(configWith(broker, { p: { from: { http: '/call' }, to } }), { node });
  let times = 0;
  const loaded = async () => {
    bridge.child.kill('SIGUSR2');
    return (await bridge.printed(new RegExp(`scripts ${++times}: (.*)\n`)))[1];
  };
  return Object.assign(bridge, { loaded });
}

it('a bridge from HTTP to HTTP loads no code for messaging', async () => {
  const bridge = await listingBridge(undefined, { http: (await backend()).url });
  await bridge.http.get('/call').expect(200);
  const loaded = await bridge.loaded();
  expect(loaded).toContain('/outbound/relay.js');
  expect(loaded).not.toMatch(/\/(async|jms|content-disposition)\/|access-log/);
});

it('a bridge from HTTP to a queue loads no consumer, and its store of results only for the first async calls', async () => {
  const bridge = await listingBridge(privateBroker(), { queue: 'work', oneWay: true });
  await bridge.http.post('/call').expect(202);
  expect(await bridge.loaded()).not.toMatch(/\/async\/|\/jms\/inbound\/consumer/);
  const accepted = await Promise.all([submit(bridge).expect(202), submit(bridge).expect(202)]);
  for (const one of accepted) await collect(bridge, one).expect(204);
  const loaded = await bridge.loaded();
  expect(loaded).toContain('/async/memory-store.js');
  expect(loaded).not.toContain('redis');
});
