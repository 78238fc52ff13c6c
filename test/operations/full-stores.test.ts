import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, bridgeProcess, configWith, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, RABBITMQ, unique } from '../support/sites.js';
import { collect, describeWith, REDIS, redisServer, submit } from './support.js';

/** A service that answers every request once it is released. */
async function heldService(site, answer) {
  const [queue, peer, { open, opened }] = [unique('reports'), await site.peer(), latch()];
  await peer.serve(queue, async (request) => (await opened, answer(request)));
  return { queue, peer, release: open };
}

describeOn([ACTIVEMQ, RABBITMQ], 'a reply that comes after its accepted call has timed out', (site) => {
  it('is parked, though the target has no late queue', async () => {
    const { queue, peer, release } = await heldService(site, () => ({ text: 'at last' }));
    const proxy = unique('reports');
    const bridge = await bridgeOn(site, { [proxy]: { from: { http: '/call' }, to: { queue }, timeout: '1s' } });
    const accepted = await submit(bridge, 'report').expect(202);
    await until(() => collect(bridge, accepted).expect(504));
    release();
    const { messages } = await peer.collect('Replyway.LATE');
    const parked = await until(() => messages.find(({ properties }) => properties.replywayProxy === proxy));
    expect(parked.text).toBe('at last');
  });
});

describeOn([ACTIVEMQ, RABBITMQ], 'replies that outgrow the store of results', (site) => {
  it.each([
    ['a temporary queue', () => ({})],
    ['a named queue', () => ({ queue: unique('replies'), exclusive: true })],
  ])('are each kept or parked when they come on %s', async (_where, replyFor) => {
    const report = (text) => `${text} ${'x'.repeat(200_000)}`;
    const { queue, peer, release } = await heldService(site, ({ text }) => ({ text: report(text) }));
    const [reply, proxy] = [replyFor(), unique('reports')];
    const limits = { maxBody: '1MiB', maxBuffered: '1MiB' };
    const bridge = await bridgeOn(site, {
      [proxy]: { from: { http: '/call' }, to: { queue, reply }, results: { maxBytes: '2MiB' }, limits },
    });
    const accepted = await Promise.all(times(30, (index) => submit(bridge, String(index)).expect(202)));
    release();
    // A poll gets 503 while the replies fill the memory budget.
    const resultOf = (one) => until(() => collect(bridge, one).expect('Replyway-Result', 'done'));
    const results = await Promise.all(accepted.map(resultOf));

    const lateQueue = reply.queue ? `${reply.queue}.LATE` : 'Replyway.LATE';
    const unkept = results.filter(({ ok }) => !ok);
    expect(new Set(unkept.map(({ body }) => body.detail))).toEqual(
      new Set([`the answer came, but there was no room to keep it, so it is parked on ${lateQueue}`]),
    );
    const { messages } = await peer.collect(lateQueue);
    const parked = () => messages.filter(({ properties }) => properties.replywayProxy === proxy);
    await until(() => parked().length === unkept.length);
    const parkedFor = ({ body }) => parked().find(({ properties }) => properties.replywayRequestId === body.requestId);
    expect(results.map((result) => (result.ok ? result : parkedFor(result)).text)).toEqual(times(30, report));
  });
});

describeWith(REDIS, 'with Redis', () => {
  describeOn([ACTIVEMQ], 'a pending call of a proxy with request steps', (site) => {
    const marking = { setHeader: { 'X-Erp-Client': 'of-the-bridge' } };
    const copying = ({ text, properties }) => ({ text: `re ${text}`, properties });

    it.each([
      ['to', 'SIGTERM', (to) => ({ request: [marking], to, fault: [{ payload: 'sorry' }, 'respond'] })],
      ['send', 'SIGKILL', (to) => ({ request: [marking, { send: to, timeout: '50s' }] })],
      ['a group', 'SIGTERM', (to) => ({ request: [marking], to: { failover: [{ http: 'http://127.0.0.1:1' }, to] } })],
    ])('is finished by another instance, after %s and %s, also in a full Redis', async (_how, signal, flowTo) => {
      const { queue, release } = await heldService(site, copying);
      const redis = await redisServer();
      const proxy = {
        from: { http: '/call' },
        timeout: '60s',
        ...flowTo({ queue, reply: { queue: unique('replies') } }),
      };
      const config = configWith(site, { proxy }, { redis: { url: redis.url } });
      const [leaving, staying] = await Promise.all([bridgeProcess(config), bridgeFor(config)]);
      await redis.ask('CONFIG', 'SET', 'maxmemory', 1);
      const accepted = await submit(leaving, 'sales').expect(202);
      await leaving.stop(signal);
      release();
      const { headers } = await collect(staying, accepted).expect(200, 're sales');
      expect(headers['x-erp-client']).toBeUndefined();
    });

    it('is not finished with a reply that its steps have yet to work on', async () => {
      const { queue, release } = await heldService(site, copying);
      const redis = { url: (await redisServer()).url };
      const to = { queue, reply: { queue: unique('replies') } };
      const proxies = {
        call: { from: { http: '/call' }, request: [{ call: to }, { payload: 'redacted' }] },
        response: { from: { http: '/response' }, to, response: [{ payload: 'redacted' }] },
      };
      const config = configWith(site, proxies, { redis });
      const [leaving, staying] = await Promise.all([bridgeFor(config), bridgeFor(config)]);
      const accepted = await Promise.all(
        ['/call', '/response'].map((path) => submit(leaving, 'sales', path).expect(202)),
      );
      await leaving.close();
      release();
      for (const one of accepted) await collect(staying, one).expect(503);
    });
  });

  async function twoScheduled() {
    const [service, redis] = [await backend(), await redisServer()];
    const tick = { from: { schedule: '200ms' }, to: { http: service.url } };
    const config = configWith(undefined, { tick }, { redis: { url: redis.url } });
    const bridges = await Promise.all([bridgeFor(config), bridgeFor(config)]);
    const runsGoOn = async () => {
      const before = service.requests.length;
      await until(() => service.requests.length >= before + 3);
    };
    return { redis, bridges, runsGoOn };
  }

  it('runs a schedule on when Redis is at maxmemory', async () => {
    const { redis, bridges, runsGoOn } = await twoScheduled();
    await redis.ask('CONFIG', 'SET', 'maxmemory', 1);
    expect(await redis.ask('SET', 'other', 'value')).toContain('OOM');
    await runsGoOn();
    expect(bridges.flatMap((bridge) => bridge.problems())).toEqual([]);
  });

  it('says in the log, the metrics and /readyz that Redis refuses a schedule, until it no longer does', async () => {
    const {
      redis,
      bridges: [bridge],
      runsGoOn,
    } = await twoScheduled();
    await redis.ask('ACL', 'SETUSER', 'default', '-hset');
    await until(() =>
      bridge.logs.some(({ level, msg }) => level === 40 && msg.startsWith('no run can start: Redis at')),
    );
    expect((await bridge.admin.get('/readyz').expect(503)).text).toContain('no run can start');
    expect((await bridge.admin.get('/metrics')).text).toMatch(
      /replyway_proxy_state\{proxy="tick",state="scheduled"\} 0/,
    );
    await redis.ask('ACL', 'SETUSER', 'default', '+hset');
    await runsGoOn();
    await bridge.ready();
  });
});
