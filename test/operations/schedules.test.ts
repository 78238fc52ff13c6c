import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { CLOSED, problemsOf } from '../mediation/support.js';
import { replyway } from '../support/bridge-process.js';
import {
  backend,
  bridgeFor,
  bridgeOn,
  bridgeProcess,
  configWith,
  folderWith,
  latch,
  times,
} from '../support/bridges.js';
import { root, until } from '../support/processes.js';
import { ANY_PORTS } from '../support/quotes.js';
import { startRedis } from '../support/redis.js';

const job = (from, url, more) => ({ job: { from, to: { http: url }, ...more } });
const statusOf = async ({ admin }) => (await admin.get('/api/status')).body.proxies[0];
const reaches = (bridge, test) => until(async () => test(await statusOf(bridge)));
const finishes = (bridge) => reaches(bridge, ({ state }) => state === 'finished');

it('sends its message so many times, and not again after a reload', async () => {
  const service = await backend();
  const from = { schedule: '20ms', count: 3, body: '<a/>', contentType: 'text/xml', headers: { SOAPAction: 'go' } };
  const bridge = await bridgeOn(undefined, job(from, service.url));
  await finishes(bridge);
  await bridge.reload(configWith(undefined, job(from, service.url, { timeout: '5s' })));
  expect(await statusOf(bridge)).toMatchObject({ state: 'finished', outcomes: { accepted: 3 }, schedule: { runs: 3 } });
  const sent = service.requests.map(({ method, text, headers }) => [method, text, headers.soapaction]);
  expect(sent).toEqual(times(3, () => ['POST', '<a/>', 'go']));
  expect(new Set(service.requests.map(({ headers }) => headers['x-request-id'])).size).toBe(3);
  await bridge.admin.get('/readyz').expect(200);
  await bridge.admin.get('/api/proxies/job/dead-letters').expect(404);
  await bridge.admin.post('/api/proxies/job/test').expect(400);
});

it('follows a cron pattern with seconds', async () => {
  const service = await backend();
  await finishes(await bridgeOn(undefined, job({ schedule: '0/1 * * * * ?', count: 2 }, service.url)));
  expect(service.requests).toHaveLength(2);
});

it.each([
  [{ schedule: '*/5 * * * *' }, '2030-03-01T10:05'],
  [{ schedule: '30 2 * * *', timeZone: 'Asia/Tokyo' }, '2030-03-01T17:30'],
  [{ schedule: '@monthly' }, '2030-04-01T00:00'],
  [{ schedule: '0 0 9 ? * MON-FRI' }, '2030-03-04T09:00'],
  [{ schedule: '0 0 9 ? * 1', dialect: 'quartz' }, '2030-03-03T09:00'],
  [{ schedule: '0 0 9 ? * 1', dialect: 'cron' }, '2030-03-04T09:00'],
  [{ schedule: '0 0 9 ? * 6#3', dialect: 'quartz' }, '2030-03-15T09:00'],
  [{ schedule: '0 0 9 ? * 6L', dialect: 'quartz' }, '2030-03-29T09:00'],
  [{ schedule: '0 0 9 ? * L', dialect: 'quartz' }, '2030-03-02T09:00'],
  [{ schedule: '0 0 9 L * ? 2031', dialect: 'quartz' }, '2031-01-31T09:00'],
  [{ schedule: '0 0 9 L-2 * ?', dialect: 'quartz' }, '2030-03-29T09:00'],
  [{ schedule: '0 0 9 16W * ?', dialect: 'quartz' }, '2030-03-15T09:00'],
  [{ schedule: '0 0 9 L-27 * ?', dialect: 'quartz' }, '2030-03-04T09:00'],
  [{ schedule: '0 0 9 ? * 6-2/2', dialect: 'quartz' }, '2030-03-03T09:00'],
  [{ schedule: '0 0 9 ? * FRI-MON/2', dialect: 'quartz' }, '2030-03-02T09:00'],
  [{ schedule: '0/0 0 9 1 1 ? */7', dialect: 'quartz' }, '2033-01-01T09:00'],
  [{ schedule: '0 0 22-2 * * ?', dialect: 'quartz' }, '2030-03-01T22:00'],
])('%j is next due at %s', async (from, due) => {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2030-03-01T10:01Z') });
  onTestFinished(() => void vi.useRealTimers());
  const bridge = await bridgeOn(undefined, job(from, CLOSED));
  expect(new Date((await statusOf(bridge)).schedule.nextRunAt)).toEqual(new Date(`${due}Z`));
  await bridge.admin
    .get('/metrics')
    .expect(new RegExp(`next_run_timestamp_seconds{proxy="job"} ${Date.parse(`${due}Z`) / 1000}`));
});

it.each([
  [{ schedule: '61 * * * *' }, /from.schedule cannot be used: .*minute/],
  [{ schedule: '30' }, /an interval with its unit/],
  [{ schedule: '0 0 9 L-28 * ?', dialect: 'quartz' }, /furthest back/],
  [{ schedule: '0 0 31 2 *' }, /a day that never comes/],
  [{ schedule: '0s' }, /at least 1ms/],
  [{ schedule: '0 0 9 ? * 2-6' }, /weekday 1 is Sunday to Quartz/],
  [{ schedule: '1h', timeZone: 'Mars/Base' }, /timeZone must be a time zone/],
  [{ schedule: 'once', count: 2 }, /count has no use/],
])('check refuses %j', async (from, problem) => {
  expect((await problemsOf({ proxies: job(from, CLOSED) })).join()).toMatch(problem);
});

it('skips what is due during a run, across a reload to another timetable too', async () => {
  const held = latch();
  const service = await backend(() => held.opened);
  const bridge = await bridgeOn(undefined, job({ schedule: '10ms' }, service.url));
  await until(() => service.requests.length > 0);
  await bridge.reload(configWith(undefined, job({ schedule: '15ms' }, `${service.url}/new`)));
  const { skipped } = (await statusOf(bridge)).schedule;
  await reaches(bridge, ({ schedule }) => schedule.skipped > skipped + 2);
  expect(service.requests).toHaveLength(1);
  await bridge.admin.get('/metrics').expect(/replyway_skipped_runs_total{proxy="job"} [1-9]/);
  held.open('done');
  await until(() => service.requests.at(-1).url === '/new');
});

it('pauses through a reload, and resumes', async () => {
  const [service, clock] = [await backend(), await backend()];
  const proxies = { ...job({ schedule: '10ms' }, service.url), clock: job({ schedule: '10ms' }, clock.url).job };
  const bridge = await bridgeOn(undefined, proxies);
  await bridge.admin.post('/api/proxies/job/pause').expect({ state: 'paused' });
  const [runs, ticks] = [service.requests.length, clock.requests.length];
  await bridge.reload(configWith(undefined, proxies));
  await until(() => clock.requests.length > ticks + 5);
  expect(service.requests).toHaveLength(runs);
  await bridge.admin.post('/api/proxies/job/resume').expect({ state: 'scheduled' });
  await until(() => service.requests.length > runs);
});

it('tries a run again only where that cannot do the work twice', async () => {
  const service = await backend((_seen, response) => void response.writeHead(500).end());
  const failuresOf = async (url, more) => {
    const bridge = await bridgeOn(undefined, job({ schedule: 'once' }, url, { retry: { delay: '1ms' }, ...more }));
    await finishes(bridge);
    return (await statusOf(bridge)).outcomes.failed;
  };
  expect([
    await failuresOf(CLOSED),
    await failuresOf(service.url),
    await failuresOf(service.url, { idempotent: true }),
  ]).toEqual([4, 1, 4]);
});

it('lets a run end within the grace period, and no longer', async () => {
  const service = await backend(() => latch().opened);
  const bridge = await bridgeOn(undefined, job({ schedule: '10ms' }, service.url), { shutdownGrace: '50ms' });
  await until(() => service.requests.length > 0);
  await bridge.close();
  expect(bridge.seen.ended.map(({ fault }) => fault.kind)).toEqual(['cancelled']);
});

describe('with Redis', () => {
  async function instances(proxies) {
    const redis = await startRedis(await folderWith());
    onTestFinished(() => redis.stop());
    const config = configWith(undefined, proxies, { redis: { url: redis.url } });
    return { redis, config, bridges: await Promise.all(times(3, () => bridgeFor(config))) };
  }

  it.each([[{ schedule: '30ms', count: 10 }], [{ schedule: '* * * * * *', count: 2 }], [{ schedule: 'once' }]])(
    'one instance takes each run of %j',
    async (from) => {
      const service = await backend();
      const { bridges, config } = await instances(job(from, service.url));
      await Promise.all(bridges.map(finishes));
      await finishes(await bridgeFor(config));
      expect(service.requests).toHaveLength(from.count ?? 1);
    },
  );

  it('no instance runs while another does, and the others go on when it stops', async () => {
    const held = latch();
    const service = await backend(() => held.opened);
    const { bridges } = await instances(job({ schedule: '10ms' }, service.url));
    await until(() => service.requests.length > 0);
    const statuses = await Promise.all(bridges.map(statusOf));
    const running = bridges[statuses.findIndex(({ pending }) => pending === 1)];
    await running.admin.post('/api/proxies/job/pause');
    const skips = () =>
      bridges.filter((one) => one !== running).flatMap(({ logs }) => logs.filter(({ msg }) => /skipped/.test(msg)))
        .length;
    await until(() => skips() > 3);
    expect(service.requests).toHaveLength(1);
    held.open('done');
    await running.close();
    await until(() => service.requests.length > 3);
  });

  it('nothing runs while Redis is down', async () => {
    const service = await backend();
    const config = configWith(undefined, job({ schedule: 'once' }, service.url), {
      redis: { url: 'redis://127.0.0.1:1' },
    });
    const bridge = await bridgeFor(config, { waitUntilReady: false });
    await until(() => bridge.logs.filter(({ msg }) => /no connection to Redis/.test(msg)).length > 5);
    expect([(await statusOf(bridge)).state, service.requests]).toEqual(['down', []]);
    const redis = await startRedis(await folderWith());
    onTestFinished(() => redis.stop());
    await bridge.reload({ ...config, redis: { url: redis.url } });
    await finishes(bridge);
    expect(service.requests).toHaveLength(1);
  });
});

it('the schedule sample runs, and doctor says when', async () => {
  const file = join(root, 'samples/schedule/replyway.yaml');
  await (await bridgeProcess(file, { args: ANY_PORTS, env: { EVERY: '50ms' } })).printed(/making the stock report/);
  expect((await replyway(['doctor', file])).stdout).toMatch(/the first run is due at \S+[05]:00.000Z/);
});
