import { expect, it, onTestFinished } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith } from '../support/bridges.js';
import { openLink } from '../support/link.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, linkTo, unique } from '../support/sites.js';
import {
  describeWith,
  metricsOf,
  privateBroker,
  REDIS,
  redisServer,
  statusOf,
  submit,
  throughQueue,
} from './support.js';

const statuses = ({ admin }) =>
  Promise.all(['/readyz', '/readyz?strict'].map(async (path) => (await admin.get(path)).status));
const statesOf = async (bridge) =>
  Object.fromEntries((await statusOf(bridge)).proxies.map(({ name, state }) => [name, state]));
const untilDown = (bridge, count) =>
  until(() => bridge.problems().filter((one) => /^broker/.test(one)).length === count);

describeOn([ACTIVEMQ], 'with two brokers', (site) => {
  /** `proxiesOf` gets a target on each broker, which a service answers. */
  async function twoBrokers(proxiesOf) {
    const queue = unique('service');
    await (await site.peer()).echo(queue);
    const links = { east: await linkTo(site), west: await linkTo(site) };
    const brokers = { east: { url: links.east.url }, west: { url: links.west.url } };
    const config = configWith(undefined, proxiesOf({ queue, broker: 'east' }, { queue, broker: 'west' }), { brokers });
    return { ...links, config };
  }

  it('stays ready while one is down and says so, through a reload, until it can serve nothing', async () => {
    const { east, west, config } = await twoBrokers((toEast, toWest) => ({
      a: { from: { http: '/a' }, to: toEast },
      b: { from: { http: '/b' }, to: toWest },
    }));
    const bridge = await bridgeFor(config);
    east.down();
    await untilDown(bridge, 1);
    await bridge.reload();
    const problems = [expect.stringContaining('broker "east"')];
    expect((await bridge.admin.get('/readyz').expect(200)).body).toEqual({ ready: true, degraded: true, problems });
    await bridge.admin.get('/readyz').set('Host', 'pod.example').expect(200, { ready: true, degraded: true });
    expect(await statuses(bridge)).toEqual([200, 503]);
    expect(await statesOf(bridge)).toEqual({ a: 'down', b: 'serving' });
    expect(await metricsOf(bridge)).toMatchObject({ ready: 1, degraded: 1 });
    await bridge.http.post('/b').type('text').send('hello').expect(200, 'hello');

    const newcomer = await bridgeFor(config, { waitUntilReady: false });
    expect(await statuses(newcomer)).toEqual([503, 503]);

    west.down();
    await untilDown(bridge, 2);
    expect(await statuses(bridge)).toEqual([503, 503]);
    expect(await metricsOf(bridge)).toMatchObject({ ready: 0, degraded: 0 });
    east.up();
    west.up();
    for (const one of [bridge, newcomer]) {
      await one.ready();
      expect(await statuses(one)).toEqual([200, 200]);
    }
  });

  it('counts a proxy that can fail over, but not one that is paused or has lost its source', async () => {
    const { east, west, config } = await twoBrokers((toEast, toWest) => ({
      either: { from: { http: '/' }, to: { failover: [toEast, toWest] } },
      across: { from: { queue: unique('in'), broker: 'east' }, to: toWest },
      job: { from: { schedule: '0 0 1 1 *' }, request: ['drop'] },
    }));
    const bridge = await bridgeFor(config);
    await bridge.admin.post('/api/proxies/job/pause').expect(200);
    east.down();
    await untilDown(bridge, 1);
    expect(await statesOf(bridge)).toEqual({ either: 'degraded', across: 'down', job: 'paused' });
    expect(await statuses(bridge)).toEqual([200, 503]);
    await bridge.http.post('/').type('text').send('hello').expect(200, 'hello');
    west.down();
    await untilDown(bridge, 2);
    expect(await statuses(bridge)).toEqual([503, 503]);
  });
});

describeWith(REDIS, 'with Redis down', () => {
  it('two instances stay ready and serve plain calls, unless schedules are all that they have', async () => {
    const link = await openLink((await redisServer()).port);
    onTestFinished(() => link.close());
    const redis = { url: `redis://127.0.0.1:${link.port}` };
    const config = configWith(privateBroker(), throughQueue(await backend()), { redis });
    const instances = [await bridgeFor(config), await bridgeFor(config)];
    const scheduled = await bridgeOn(
      undefined,
      { job: { from: { schedule: '0 0 1 1 *' }, request: ['drop'] } },
      { redis },
    );
    link.down();
    for (const bridge of instances) {
      await until(() => bridge.problems().length > 0);
      await bridge.admin.get('/readyz').expect(200, /"degraded":true.*Redis at/);
      await bridge.admin.get('/readyz?strict').expect(503);
      await bridge.http.post('/call').type('text').send('plain').expect(200, 'plain');
      await submit(bridge).expect(503);
    }
    await until(async () => (await scheduled.admin.get('/readyz')).status === 503);
  });
});
