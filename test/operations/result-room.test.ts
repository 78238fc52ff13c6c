// How much room stored results take, how callers share it, and how two releases share one Redis.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, it, onTestFinished } from 'vitest';
import { MemoryStore } from '../../src/async/memory-store.ts';
import { randomToken } from '../../src/async/tokens.ts';
import { backend, bridgeFor, bridgeOn, configWith, latch, times } from '../support/bridges.js';
import { openLink } from '../support/link.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { collect, describeWith, privateBroker, REDIS, redisServer, submit, throughQueue } from './support.js';

const LARGE = 100_000;

/** Asks for an answer of `size` bytes. */
const withKey = (bridge, key, size, headers = {}) =>
  bridge.http.post('/call').set(headers).set('Idempotency-Key', key).type('text').send(String(size));

const sizedService = (opened?) => backend(async ({ text }) => (await opened, 'x'.repeat(Number(text))));

/** Makes calls until one is refused, and gives the keys of those that were not. */
async function fill(call) {
  const keys = [];
  for (;;) {
    const key = unique('key');
    const { status, body } = await call(key, keys.length);
    if (status !== 200) {
      expect(body).toMatchObject({ status: 503, delivery: 'not-sent', detail: expect.stringContaining('this caller') });
      return keys;
    }
    keys.push(key);
  }
}

/** `instances` gives two bridges that share a store, or one bridge twice. */
function sharingContract(instances) {
  const start = async (front, opened?) => {
    const service = await sizedService(opened);
    const results = { maxBytes: '1MB', ...front.results };
    return { service, ...(await instances(throughQueue(service, { ...front, results }))) };
  };
  const auth = { apiKey: { keys: ['ann', 'bob'] } };

  it.each([
    [
      'auth',
      { from: { auth } },
      (n) => ({ 'X-API-Key': 'ann', 'X-Forwarded-For': `10.0.0.${n}` }),
      { 'X-API-Key': 'bob' },
    ],
    [
      'callerHeader',
      { results: { callerHeader: 'X-User' } },
      (n) => ({ 'X-User': 'ann', Authorization: `t${n}` }),
      { 'X-User': 'bob' },
    ],
    ['unchecked credentials', {}, () => ({ Authorization: 'ann' }), { Authorization: 'bob' }],
    [
      'X-Forwarded-For',
      {},
      (n) => ({ 'X-Forwarded-For': `10.0.0.1:${4000 + n}, 10.9.9.${n}` }),
      { 'X-Forwarded-For': '10.0.0.2' },
    ],
    [
      'Forwarded',
      {},
      (n) => ({ Forwarded: `for="[fd00::1]:${4000 + n}";proto=https` }),
      { Forwarded: 'for="[fd00::2]"' },
    ],
    ['an IPv6 network', {}, (n) => ({ 'X-Real-IP': `2001:db8::${n + 1}` }), { 'X-Real-IP': '2001:db8:0:1::1' }],
    ['User-Agent', {}, () => ({ 'User-Agent': 'reports' }), { 'User-Agent': 'shop' }],
  ])('refuses only the caller with the large results, known by %s', async (_how, front, heavy, light) => {
    const { one, other, service } = await start(front);
    const keys = await fill((key, n) => withKey(n % 2 ? one : other, key, LARGE, heavy(n)));
    expect(keys.length).toBeGreaterThanOrEqual(6);
    for (const key of times(10, String)) await withKey(other, key, 1000, light).expect(200);
    for (const [n, key] of keys.entries()) {
      await withKey(one, key, LARGE, heavy(n)).expect('Idempotent-Replayed', 'true').expect(200, 'x'.repeat(LARGE));
    }
    expect(service.requests).toHaveLength(keys.length + 10);
  });

  it('replays a key from another address, though that has a share of its own', async () => {
    const { one, other } = await start({});
    await withKey(one, 'k', 5, { 'X-Forwarded-For': '10.0.0.1' }).expect(200);
    await withKey(other, 'k', 5, { 'X-Forwarded-For': '10.0.0.2' }).expect('Idempotent-Replayed', 'true');
  });

  it('leaves room for others when the large replies to one caller all come at once', async () => {
    const { open, opened } = latch();
    const { one, other } = await start({ from: { auth } }, opened);
    const accepted = await Promise.all(times(15, () => submit(one, String(LARGE)).set('X-API-Key', 'ann').expect(202)));
    open();
    const results = await Promise.all(accepted.map((call) => collect(other, call).set('X-API-Key', 'ann')));
    expect(new Set(results.map(({ body, text }) => body.detail ?? text.length))).toEqual(
      new Set([LARGE, 'the answer came, but there was no room to keep it, so it is parked on Replyway.LATE']),
    );
    await withKey(other, 'k', 1000, { 'X-API-Key': 'bob' }).expect(200);
    await withKey(one, 'k', 1000, { 'X-API-Key': 'bob' }).expect(200).expect('Idempotent-Replayed', 'true');
  });

  it('keeps each result for the time it was promised through a reload, and then gives its room back', async () => {
    const { one, config } = await start({});
    await withKey(one, 'long', 10).expect(200);
    const brief = structuredClone(config);
    brief.proxies.front.results.keepFor = '500ms';
    await one.reload(brief);
    const accepted = await submit(one, '700000').expect(202);
    await until(async () => (await collect(one, accepted)).status === 404);
    await one.reload(config);
    await until(async () => (await withKey(one, 'room', 10)).ok);
    await withKey(one, 'again', 600_000).expect(200);
    await withKey(one, 'again', 600_000).expect(200).expect('Idempotent-Replayed', 'true');
    await withKey(one, 'long', 10).expect('Idempotent-Replayed', 'true');
  });

  it('replays answers of every size byte for byte, whatever their headers', async () => {
    const answerOf = (size) => Buffer.from(times(size, (at) => (at * 7 + size) % 256));
    const service = await backend(({ text, headers }, response) => {
      const note = 'n'.repeat(Number(headers['x-note']));
      response
        .writeHead(201, { 'Content-Type': 'application/octet-stream', 'X-Told': note })
        .end(answerOf(Number(text)));
    });
    const { one, other } = await instances(throughQueue(service));
    const cases = [0, 1, 8000, 8193, 70_000, 300_000].flatMap((size) => [1, 9000].map((note) => [size, note]));
    const call = (bridge, [size, note]) => withKey(bridge, `${size}-${note}`, size, { 'X-Note': note }).expect(201);
    for (const each of cases) await call(one, each);
    for (const [size, note] of cases) {
      const { body, headers } = await call(other, [size, note]);
      expect([answerOf(size).equals(body), headers['x-told'].length]).toEqual([true, note]);
    }
    expect(service.requests).toHaveLength(cases.length);
  });
}

describe('room in memory', () => {
  sharingContract(async (proxies) => {
    const config = configWith(privateBroker(), proxies);
    const bridge = await bridgeFor(config);
    return { one: bridge, other: bridge, config };
  });

  // The store is used directly, because HTTP calls would take minutes to fill it.
  it.each([
    [20, 120_000],
    [1024, 25_000],
    [20_000, 1500],
  ])('is counted as it is taken, by answers of %i bytes', async (size, leastCount) => {
    setFlagsFromString('--expose-gc');
    const collectGarbage = runInNewContext('gc');
    const used = () => {
      times(2, () => collectGarbage());
      const { heapUsed, arrayBuffers } = process.memoryUsage();
      return heapUsed + arrayBuffers;
    };
    const store = new MemoryStore(() => Infinity);
    const caps = { maxBytes: 64 * 2 ** 20 };
    const response = {
      status: 200,
      contentType: 'text/plain',
      headers: {},
      body: Buffer.alloc(2 * size).subarray(size),
    };
    const before = used();
    let count = 0;
    for (; ; count++) {
      const [place, secret] = [`front/${randomToken()}`, randomToken()];
      const record = { secret, owner: secret, fingerprint: secret, requestId: secret, account: 'ann', response };
      if ((await store.write(place, { mode: 'create', record, timeToLive: 60_000, caps })) === 'full') break;
      await store.write(place, { mode: 'finish', record, timeToLive: 60_000, caps });
    }
    const taken = used() - before;
    await store.close();
    expect(count).toBeGreaterThan(leastCount);
    const counted = caps.maxBytes * 0.9 * 0.75;
    expect(taken / counted).toBeGreaterThan(0.85);
    expect(taken / counted).toBeLessThan(1.1);
  });
});

describeWith(REDIS, 'room in Redis', () => {
  sharingContract(async (proxies) => {
    const config = configWith(privateBroker(), proxies, { redis: { url: (await redisServer()).url } });
    const [one, other] = await Promise.all([bridgeFor(config), bridgeFor(config)]);
    return { one, other, config };
  });

  /** The bytes that the bridge has counted, and those that Redis says its keys take. */
  async function countedAndTaken({ ask }) {
    const sum = `local sum = 0
      for _, key in ipairs(redis.call('KEYS', '*')) do sum = sum + redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0) end
      return sum`;
    return [Number(await ask('HGET', 'replyway:usage:front', 'total')), Number(await ask('EVAL', sum, 0))];
  }

  it.each([
    [20, 400],
    [1024, 1550],
    [LARGE, 116_000],
  ])('is counted as it is taken, by answers of %i bytes', async (size, mostEach) => {
    const redis = await redisServer();
    const bridge = await bridgeOn(privateBroker(), throughQueue(await sizedService()), { redis: { url: redis.url } });
    await Promise.all(times(50, (n) => withKey(bridge, `k${n}`, size).expect(200)));
    const [counted, taken] = await countedAndTaken(redis);
    // Redis leaves a key's expiry out of its figure.
    expect(counted / taken).toBeGreaterThanOrEqual(1);
    expect(counted / taken).toBeLessThan(1.3);
    expect(counted / 50).toBeLessThan(mostEach);
  });

  it('goes on when Redis has forgotten its scripts', async () => {
    const { url, ask } = await redisServer();
    const bridge = await bridgeOn(privateBroker(), throughQueue(await sizedService()), { redis: { url } });
    for (const replayed of [undefined, 'true', 'true']) {
      expect((await withKey(bridge, 'k', 3).expect(200, 'xxx')).headers['idempotent-replayed']).toBe(replayed);
      await ask('SCRIPT', 'FLUSH');
    }
  });

  it('counts what an earlier release has stored, until that expires', async () => {
    const { url, ask } = await redisServer();
    const proxies = throughQueue(await sizedService(), { results: { maxBytes: '1MB' } });
    const bridge = await bridgeOn(privateBroker(), proxies, { redis: { url } });
    await ask('HSET', 'replyway:sizes:front', 'front/old', 950_000, 'total', 950_000);
    await ask('ZADD', 'replyway:expiries:front', Date.now() + 3_600_000, 'front/old');
    await withKey(bridge, 'k', 1).expect(503);
    await ask('ZADD', 'replyway:expiries:front', 1, 'front/old');
    await withKey(bridge, 'k', 1).expect(200);
  });

  it('has no limit on the number of results, unless one is set', async () => {
    const { url, ask } = await redisServer();
    const service = await sizedService();
    const configFor = (results) => configWith(privateBroker(), throughQueue(service, { results }), { redis: { url } });
    const bridge = await bridgeFor(configFor({}));
    await ask('HSET', 'replyway:usage:front', 'count', 5_000_000);
    await withKey(bridge, 'first', 1).expect(200);
    await bridge.reload(configFor({ maxCount: 100_000 }));
    await withKey(bridge, 'second', 1).expect(503);
  });

  it('opens a result of format 2', async () => {
    const { url, ask } = await redisServer();
    const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()), { redis: { url } });
    // As it was first written for the request below. It must never be changed.
    const record =
      '[2,"8Y3KaQ5MhR6Yk_zBR1fN2w","_kSozM2J7a5wtUxeWDmZeb","uYoqU6cW_Y4z_Ose_qbOUK",[],"first",201,"text/plain; charset=utf-8",{"X-Order":"7"}]\nstored:\nGrüße';
    await ask('SET', 'replyway:result:front/Cj1wCMa-ODZ0QbfYAXKt9F', record, 'PX', 60_000);
    const repeat = (text) => bridge.http.post('/call?a=1').set('Idempotency-Key', 'order-1').type('text').send(text);
    const poll = bridge.http.get('/_replyway/results/front/Cj1wCMa-ODZ0QbfYAXKt9F8Y3KaQ5MhR6Yk_zBR1fN2w');
    for (const response of [await poll, await repeat('Grüße')]) {
      const headers = { 'x-order': '7', 'x-request-id': 'first' };
      expect(response).toMatchObject({ status: 201, text: 'stored:\nGrüße', headers });
    }
    await repeat('other').expect(422);
  });

  it('finishes in format 1 a call that an earlier release began', async () => {
    const { url, ask } = await redisServer();
    const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()), { redis: { url } });
    const [slot, secret] = ['A'.repeat(22), 'B'.repeat(22)];
    const owner = '_kSozM2J7a5wtUxeWDmZeb19ixJkOoOWrWLQiaeBtpI';
    const overdue = { format: 1, state: 'pending', secret, owner, requestId: 'first', keepFor: 3_600_000 };
    const key = `replyway:result:front/${slot}`;
    await ask('HSET', key, 'record', JSON.stringify(overdue), 'writer', secret);
    await ask('PEXPIRE', key, 60_000);
    await bridge.http.get(`/_replyway/results/front/${slot}${secret}`).expect(504);
    const stored = JSON.parse(await ask('HGET', key, 'record'));
    expect(stored).toMatchObject({ ...overdue, state: 'done', response: { status: 504 } });
    expect(Buffer.from(stored.response.body, 'base64').toString()).toContain('stored no outcome');
  });

  describeOn([ACTIVEMQ], 'of a pending call', (site) => {
    /** Two instances that reach the broker through `link`, and a service that answers once it is released. */
    async function start(to) {
      const [redis, peer, link] = await Promise.all([redisServer(), site.peer(), openLink(site.port)]);
      onTestFinished(() => link.close());
      const { open, opened } = latch();
      const requests = [];
      await peer.serve(to.queue, async (request) => (requests.push(request), await opened, { text: 'done' }));
      const front = { from: { http: '/call' }, to, idempotent: true };
      const config = configWith(`tcp://127.0.0.1:${link.port}`, { front }, { redis: { url: redis.url } });
      const [one, other] = await Promise.all([bridgeFor(config), bridgeFor(config)]);
      const accepted = await submit(one).set('Idempotency-Key', 'k').expect(202);
      return { redis, link, requests, release: open, config, one, other, accepted };
    }

    it('includes the ids of its reply, which go when it ends', async () => {
      const { redis, release, other, accepted } = await start({
        queue: unique('slow'),
        reply: { queue: unique('re') },
      });
      expect(await redis.ask('KEYS', 'replyway:reply:*')).not.toBe('');
      const [counted, taken] = await countedAndTaken(redis);
      expect(counted / taken).toBeGreaterThan(0.85);
      release();
      await collect(other, accepted).expect(200, 'done');
      expect(await redis.ask('KEYS', 'replyway:reply:*')).toBe('');
    });

    it('is counted once through a retry and a reload', async () => {
      const { redis, link, requests, release, config, one, other, accepted } = await start({ queue: unique('slow') });
      link.cut();
      await until(() => requests.length === 2);
      await one.reload(config);
      release();
      await collect(other, accepted).expect(200, 'done');
      await submit(other).set('Idempotency-Key', 'k').expect('Idempotent-Replayed', 'true');
      expect(await redis.ask('HGET', 'replyway:usage:front', 'count')).toBe('1');
      expect(await redis.ask('ZCARD', 'replyway:tallies:front')).toBe('1');
    });
  });
});
