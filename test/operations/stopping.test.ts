import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { shutdownDelayOf } from '../../src/bridge/shutdown-delay.ts';
import { loadConfig } from '../../src/load.ts';
import { backend, bridgeFor, bridgeOn, bridgeProcess, configWith, folderWith } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { freePorts, root, run, until } from '../support/processes.js';
import { privateBroker, statusOf, throughQueue } from './support.js';

const LONG_DELAY = { shutdownDelay: '1h', shutdownGrace: '2h' };

it('on SIGTERM fails /readyz first and serves on, until Ctrl-C ends the delay', async () => {
  const bridge = await bridgeProcess(configWith(privateBroker(), throughQueue(await backend()), LONG_DELAY));
  await bridge.admin.post('/api/proxies/back/pause').expect(200);
  bridge.child.kill('SIGTERM');
  await until(async () => (await bridge.admin.get('/readyz')).status === 503);
  expect((await statusOf(bridge)).proxies.map(({ state }) => state)).toEqual(['stopping', 'stopping']);
  bridge.child.kill('SIGTERM');
  await bridge.admin.get('/healthz').expect(200);
  const response = await fetch(`${bridge.url}/nothing`);
  expect([response.status, response.headers.get('connection')]).toEqual([404, 'close']);
  expect(await bridge.stop('SIGINT')).toBe(0);
});

it('does not delay Ctrl-C', async () => {
  const bridge = await bridgeProcess(configWith(privateBroker(), throughQueue(await backend()), LONG_DELAY));
  expect(await bridge.stop('SIGINT')).toBe(0);
});

it('keeps its consumers during the delay, since a call may need one, and takes no reload', async () => {
  const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()), LONG_DELAY);
  const drained = bridge.drain();
  await bridge.admin.get('/readyz').expect(503, /stopping/);
  await bridge.http.post('/call').type('text').send('late').expect(200, 'late');
  await expect(bridge.reload()).rejects.toThrow('stopping');
  await Promise.all([bridge.close(), drained]);
  expect(bridge.url).toBeUndefined();
});

it.each([
  [{ http: { host: '0.0.0.0' } }, 5000],
  [{}, 1000],
  [{ http: { host: '0.0.0.0' }, shutdownGrace: '4s' }, 2000],
  [{ shutdownDelay: '0s' }, 0],
])('with %j delays for %i ms', async (settings, delay) =>
  expect(shutdownDelayOf((await loadConfig({ ...settings, proxies: {} })).config)).toBe(delay),
);

it('has no delay where no port takes calls', async () => {
  const { back } = throughQueue(await backend());
  await expect((await bridgeOn(privateBroker(), { back }, LONG_DELAY)).drain()).resolves.toBeUndefined();
});

it('refuses a delay that uses up the grace period', () =>
  expect(bridgeFor(configWith(undefined, {}, { shutdownDelay: '30s', shutdownGrace: '25s' }))).rejects.toThrow(
    'shutdownDelay is part of shutdownGrace (25 s)',
  ));

it("the image's health check follows the admin port through reloads, to one that wants a client certificate", async () => {
  const env = { ...process.env, REPLYWAY_ADMIN_URL_FILE: join(await folderWith(), 'admin-url') };
  const check = () => run(process.execPath, [join(root, 'dist/commands/health-check.js')], { env });
  const bridge = await bridgeProcess(configWith(undefined, {}), { env });
  await check();
  const admin = { port: (await freePorts(1))[0], tls: (await authority()).server.files };
  await writeFile(bridge.file, JSON.stringify(configWith(undefined, {}, { admin })));
  bridge.child.kill('SIGHUP');
  await bridge.printed(/reloaded the configuration/);
  await check();
  await bridge.stop();
  await expect(check()).rejects.toThrow(`https://127.0.0.1:${admin.port}: connect ECONNREFUSED`);
});
