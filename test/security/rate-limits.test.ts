// Whom a rate limit counts, and how it holds across instances and reloads.
import { expect, it, onTestFinished } from 'vitest';
import { problemsOf, projectWith } from '../mediation/support.js';
import { documentWith } from '../openapi/support.js';
import {
  collect,
  describeWith,
  privateBroker,
  REDIS,
  redisServer,
  submit,
  throughQueue,
} from '../operations/support.js';
import { backend, bridgeFor, bridgeOn, configWith, times } from '../support/bridges.js';
import { issuer } from '../support/issuer.js';
import { openLink } from '../support/link.js';
import { until } from '../support/processes.js';
import { issuer as exactIssuer } from '../targets/support.js';

const limited = (rateLimit, auth?) => ({
  p: { from: { http: '/', auth, rateLimit: { per: '1h', ...rateLimit } }, request: [{ payload: 'in' }] },
});

/** The status of each call, made one after the other. */
async function statusesOf({ http }, calls) {
  const statuses = [];
  for (const headers of calls) statuses.push((await http.get('/').set(await headers)).status);
  return statuses;
}

/** How many calls are let in, of `count` to each bridge at once. */
async function admitted(bridges, count, headers = {}) {
  const answers = await Promise.all(bridges.flatMap(({ http }) => times(count, () => http.get('/').set(headers))));
  expect(answers.filter(({ status }) => status !== 200 && status !== 429)).toEqual([]);
  return answers.filter(({ status }) => status === 200).length;
}

it('counts by the address that a trusted proxy reports, and keeps its counts through a reload', async () => {
  const from = (address) => ({ 'X-Forwarded-For': address });
  const calls = ['192.0.2.1', '192.0.2.2', '6.6.6.6, 192.0.2.1:99'].map(from);
  const proxies = limited({ requests: 1 });
  const bridge = await bridgeOn(undefined, proxies, { http: { trustedProxies: ['127.0.0.1'] } });
  expect(await statusesOf(bridge, calls)).toEqual([200, 200, 429]);
  await bridge.reload(configWith(undefined, proxies));
  expect(await statusesOf(bridge, calls)).toEqual([200, 429, 429]);
  await bridge.reload(configWith(undefined, limited({ requests: 4 })));
  expect(await statusesOf(bridge, calls)).toEqual([200, 429, 429]);
});

it('counts the public IPv6 addresses of one /64 together, and other addresses apart', async () => {
  const bridge = await bridgeOn(undefined, limited({ requests: 1 }), { http: { trustedProxies: ['127.0.0.1'] } });
  const statusesFrom = (...addresses) =>
    statusesOf(
      bridge,
      addresses.map((address) => ({ 'X-Forwarded-For': address })),
    );
  const ofOneNetwork = [
    '2001:db8::1',
    '2001:0DB8:0:0:f:e:d:c',
    '[2001:db8::5:6:7:8]:99',
    '2001:db8::1.2.3.4',
    '2001:db8::',
  ];
  expect(await statusesFrom(...ofOneNetwork)).toEqual([200, 429, 429, 429, 429]);
  expect(await statusesFrom('2001:db8::4:5:6:7:8', '2001:db8:0:4::')).toEqual([200, 429]);
  expect(await statusesFrom('fd00::1', 'fd00::2', '64:ff9b::c000:201', '64:ff9b::c000:202')).toEqual([
    200, 200, 200, 200,
  ]);
});

it('counts by a claim, for each issuer, and by itself a caller without it', async () => {
  const [one, other] = [await issuer(), await exactIssuer()];
  const auth = { jwt: [one.jwt, other.jwt], apiKey: { keys: 'k' } };
  const bridge = await bridgeOn(undefined, limited({ requests: 1, by: { claim: 'org.id' } }, auth));
  const ofOrg = (id, sub) => one.bearing({ org: { id }, sub });
  const ofOthersOrg = async (id) => ({ Authorization: `Bearer ${await other.sign(`"org":{"id":${id}}`)}` });
  const orgs = [ofOrg('a', 'ann'), ofOrg('a', 'bob'), ofOrg('b', 'ann'), ofOthersOrg('"a"')];
  expect(await statusesOf(bridge, orgs)).toEqual([200, 429, 200, 200]);
  expect(await statusesOf(bridge, ['9007199254740992', '9007199254740993'].map(ofOthersOrg))).toEqual([200, 200]);
  const without = [one.bearing(), one.bearing(), one.bearing({ sub: 'bob' }), { 'X-API-Key': 'k' }];
  expect(await statusesOf(bridge, without)).toEqual([200, 429, 200, 200]);
});

it.each([
  [{ claim: 'tenant' }, 'proxies.p.from.rateLimit.by counts by a claim, which needs "auth.jwt"'],
  ['tenant', 'proxies.p.from.rateLimit.by is not a choice'],
  [{ clam: 'tenant' }, 'did you mean "claim"'],
])('explains by: %j', async (by, problem) => {
  expect((await problemsOf({ proxies: limited({ requests: 1, by }) })).join()).toContain(problem);
});

describeWith(REDIS, 'a rate limit with Redis', () => {
  const instances = (proxies, url, broker?) =>
    Promise.all(times(2, () => bridgeOn(broker, proxies, { redis: { url } })));

  it('holds across instances and restarts, for each caller, until its window ends', async () => {
    const redis = await redisServer();
    const proxies = limited({ requests: 10 }, { basic: { users: { ann: 'a', bob: 'b' } } });
    const [ann, bob] = ['ann:a', 'bob:b'].map((login) => ({ Authorization: `Basic ${btoa(login)}` }));
    const pair = await instances(proxies, redis.url);
    expect([await admitted(pair, 10, ann), await admitted(pair, 10, bob)]).toEqual([10, 10]);
    const fresh = await bridgeOn(undefined, proxies, { redis: { url: redis.url } });
    expect(Number((await fresh.http.get('/').set(ann).expect(429)).headers['retry-after'])).toBeGreaterThan(3000);
    const window = await redis.ask('KEYS', 'replyway:rate:*');
    expect(await redis.ask('HKEYS', window)).not.toMatch(/user:/);
    await redis.ask('PEXPIRE', window, 0);
    await redis.ask('CONFIG', 'SET', 'maxmemory', 1);
    expect(await admitted(pair, 10, ann)).toBe(10);
  });

  it.each([
    ['is down', (link) => link.down()],
    ['is silent', (link) => link.freeze()],
  ])('counts in each instance while Redis %s, and together again afterwards', async (_how, fail) => {
    const redis = await redisServer();
    const link = await openLink(redis.port);
    onTestFinished(() => link.close());
    const pair = await instances(limited({ requests: 4 }), `redis://127.0.0.1:${link.port}`);
    expect(await admitted(pair, 1)).toBe(2);
    fail(link);
    expect(await admitted(pair, 5)).toBe(6);
    expect(pair[0].logs.filter(({ msg }) => /counts only this instance's calls.*Redis at/.test(msg))).toHaveLength(1);
    link.up();
    for (const { http, logs } of pair) {
      await until(async () => (await http.get('/'), logs.some(({ msg }) => /across instances again/.test(msg))));
    }
    await redis.ask('FLUSHALL');
    expect(await admitted(pair, 5)).toBe(4);
  });

  it('counts the operations of an API together', async () => {
    const redis = await redisServer();
    const document = documentWith({ '/a': { get: {} }, '/b': { get: {} } });
    const api = {
      from: { openapi: 'api.json', rateLimit: { requests: 2, per: '1h' } },
      to: { http: (await backend()).url },
    };
    const file = await projectWith({ 'api.json': JSON.stringify(document) }, { api }, { redis: { url: redis.url } });
    const [one, other] = [await bridgeFor(file), await bridgeFor(file)];
    await one.http.get('/a').expect(200);
    await other.http.get('/b').expect(200);
    await other.http.get('/a').expect(429);
  });

  it('does not count polls for a result, or keep a refusal under an idempotency key', async () => {
    const redis = await redisServer();
    const proxies = throughQueue(await backend(), { from: { rateLimit: { requests: 1, per: '1h' } } });
    const [one, other] = await instances(proxies, redis.url, privateBroker());
    const accepted = await submit(one).expect(202);
    for (const bridge of [other, one]) await collect(bridge, accepted).expect(200, 'work');
    const withKey = () => other.http.post('/call').set('Idempotency-Key', 'k');
    await withKey().expect(429);
    await redis.ask('DEL', 'replyway:rate:front/3600000');
    await withKey().expect(200);
  });
});
