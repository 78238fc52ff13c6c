import { describe, onTestFinished } from 'vitest';
import { folderWith } from '../support/bridges.js';
import { freePorts, run, startProcess, until } from '../support/processes.js';
import { skipBecause, unique } from '../support/sites.js';
import { needPackage, Unavailable } from '../support/system-packages.js';

/** Defines tests that need a Debian package, or says why they cannot run. */
export function describeWith([name, file], title, define) {
  describe(title, async () => {
    try {
      await needPackage(name, file);
    } catch (error) {
      if (error instanceof Unavailable) return skipBecause(error.message);
      throw error;
    }
    define();
  });
}

export const REDIS = ['redis-server', 'redis-server'];

/** A private Redis, stopped when the test ends. */
export async function redisServer(...options) {
  const [port] = await freePorts(1);
  const args = ['--port', String(port), '--bind', '127.0.0.1', '--save', '', '--dir', await folderWith(), ...options];
  const server = startProcess('redis-server', args);
  onTestFinished(() => server.stop());
  await server.printed(/Ready to accept connections/);
  const ask = async (...words) => (await run('redis-cli', ['-p', String(port), ...words.map(String)])).stdout.trim();
  return { port, url: `redis://127.0.0.1:${port}`, ask };
}

/** An in-process broker that no other test shares. */
export const privateBroker = () => `memory:${unique('broker')}`;

/** HTTP to a queue, and that queue to `service`. */
export const throughQueue = (service, front = {}, queue = 'work') => ({
  front: { ...front, from: { http: '/call', ...front.from }, to: { queue, ...front.to } },
  back: { from: { queue }, to: { http: service.url } },
});

export const submit = (bridge, text = 'work', path = '/call') =>
  bridge.http.post(path).set('Prefer', 'respond-async').type('text').send(text);

export const collect = (bridge, accepted, seconds = 20) =>
  bridge.http.get(accepted.headers.location).set('Prefer', `wait=${seconds}`);

export const statusOf = async (bridge) => (await bridge.admin.get('/api/status').expect(200)).body;

/** The first recent failure that has a cause like `pattern`. */
export const failureWith = (bridge, pattern) =>
  until(
    async () => (await statusOf(bridge)).failures.find(({ causes }) => causes.some((cause) => pattern.test(cause))),
    `a failure explained by ${pattern}`,
  );
