import { describe, onTestFinished } from 'vitest';
import { folderWith } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { startRedis } from '../support/redis.js';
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
  const server = await startRedis(await folderWith(), ...options);
  onTestFinished(server.stop);
  return server;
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

/** A bridge's own metrics, as values by series, such as `ready` or `retries_total{proxy="orders"}`. */
export async function metricsOf(bridge) {
  const { text } = await bridge.admin.get('/metrics').expect(200);
  return Object.fromEntries([...text.matchAll(/^replyway_(.+) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
}
