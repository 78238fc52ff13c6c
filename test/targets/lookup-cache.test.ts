import { expect, it } from 'vitest';
import { CLOSED, problemsOf, proxyWith } from '../mediation/support.js';
import { backend, bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';

/** Gives the function that resolves with the number of the backend's reply that a request was given. */
async function caching(cache, { before = [], auth, answer } = {}) {
  const service = await backend((seen, response) => (answer?.(seen, response), `${service.requests.length}`));
  const lookup = { call: { http: `${service.url}/{id}` }, into: 'n', cache: { for: '1h', ...cache } };
  const request = [...before, lookup, { payload: '{"n":{{ $var.n }}}' }];
  const { http } = await proxyWith({ from: { http: '/{id}', auth }, request });
  return async (id, headers = {}, body) => (await http.post(`/${id}`).set(headers).send(body)).body.n;
}

it('answers only a look-up that sends the same', async () => {
  const ask = await caching({ ignoreHeaders: ['X-Noise'] });
  const same = [await ask('a'), await ask('a'), await ask('a', { 'x-noise': '1' })];
  const others = [
    await ask('b'),
    await ask('a', { 'X-Tenant': 't' }),
    await ask('a', {}, 'x'),
    await ask('a', {}, 'y'),
  ];
  expect([same, others]).toEqual([
    [1, 1, 1],
    [2, 3, 4, 5],
  ]);
});

it.each([
  ['a credential', { Authorization: '{{ $header.Authorization }}' }, undefined],
  ['an identity', { 'X-User': '{{ $auth.user }}' }, { basic: { users: { ann: 'a', bob: 'b' } } }],
])('keeps callers apart when the look-up carries %s, whatever is ignored', async (_what, setHeader, auth) => {
  const ask = await caching({ ignoreHeaders: ['*', 'Authorization', 'X-User'] }, { before: [{ setHeader }], auth });
  const as = (login) => ask('me', { Authorization: `Basic ${btoa(login)}` });
  expect([await as('ann:a'), await as('bob:b'), await as('ann:a')]).toEqual([1, 2, 1]);
});

it.each([{ maxEntries: 2 }, { maxBytes: '1100B' }])('holds no more than %j', async (bound) => {
  const [ask, seen] = [await caching(bound), []];
  for (const id of 'abacab') seen.push(await ask(id));
  expect(seen).toEqual([1, 2, 1, 3, 1, 4]);
});

it('forgets in time, and keeps no failure and nothing marked no-store', async () => {
  const brief = await caching({ for: '30ms' });
  await until(async () => (await brief('a')) === 2);
  const answer = ({ url }, response) =>
    url === '/bad' ? (response.statusCode = 404) : response.setHeader('Cache-Control', 'no-store');
  const ask = await caching({}, { answer });
  expect([await ask('bad'), await ask('bad'), await ask('a'), await ask('a')]).toEqual([undefined, undefined, 3, 4]);
});

it('hits behind a balancer, and sends no header that is left out of its key', async () => {
  const sent = [];
  const ask = await caching({ ignoreHeaders: ['X-Noise'] }, { answer: ({ headers }) => sent.push(headers) });
  const added = (n) => ({
    'X-Amzn-Trace-Id': `Root=1-${n}`,
    'X-Forwarded-For': `192.0.2.${n}`,
    Forwarded: `for=192.0.2.${n}`,
    'X-Real-IP': `192.0.2.${n}`,
    'X-Request-Id': `r${n}`,
    'X-Request-Start': `t=${n}`,
    'X-Unique-ID': `u${n}`,
    'CF-Ray': `${n}-FRA`,
    traceparent: `00-${`${n}`.repeat(32)}-${'1'.repeat(16)}-01`,
    'X-Noise': `${n}`,
  });
  const inLanguage = (language, n) => ask('a', { ...added(n), 'Accept-Language': language });
  expect([await inLanguage('de', 1), await inLanguage('de', 2), await inLanguage('fr', 3)]).toEqual([1, 1, 2]);
  expect(sent[0]['accept-language']).toBe('de');
  expect(Object.keys(added(1)).filter((name) => name.toLowerCase() in sent[0])).toEqual([]);
});

it("sends the caller's address, and keeps callers apart by it, once a step names it", async () => {
  const sent = [];
  const before = [{ setHeader: { 'X-Real-IP': '{{ $header.X-Real-IP }}' } }];
  const ask = await caching({}, { before, answer: ({ headers }) => sent.push(headers['x-real-ip']) });
  for (const address of ['192.0.2.1', '192.0.2.2', '192.0.2.1']) await ask('a', { 'X-Real-IP': address });
  expect(sent).toEqual(['192.0.2.1', '192.0.2.2']);
});

it('is only for a look-up', async () => {
  const request = [{ call: { http: CLOSED }, cache: { for: '1s' } }];
  expect((await problemsOf({ proxies: { p: { from: { http: '/' }, request } } })).join()).toMatch(/needs "into"/);
});

describeOn([ACTIVEMQ], 'a cached look-up', (site) => {
  it("depends on the caller's path only where its service is told that path", async () => {
    const [queue, service] = [unique('lookup'), await backend(() => 'rate')];
    const lookup = (call, into) => ({ call, into, cache: { for: '1h' } });
    const request = [lookup({ queue }, 'a'), lookup({ http: service.url }, 'b'), { payload: '{"a":{{ $var.a }}}' }];
    const { http } = await bridgeOn(site, {
      front: { from: { http: '/{id}' }, request },
      service: { from: { queue }, request: [{ payload: '["{{ $path.id }}","{{ $system.uuid }}"]' }] },
    });
    const ask = async (id) => (await http.get(`/${id}`).expect(200)).body.a;
    const [first, other, again] = [await ask('x'), await ask('y'), await ask('x')];
    expect([first[0], other[0], again, service.requests.length]).toEqual(['x', 'y', first, 1]);
  });

  it('depends on the correlation id where its service is sent that', async () => {
    const queue = unique('lookup');
    const request = [
      { set: { correlationId: '{{ $header.X-Customer }}' } },
      { removeHeader: 'X-Customer' },
      { call: { queue, reply: { passCorrelationId: true } }, into: 'a', cache: { for: '1h' } },
      { payload: '{{ $var.a }}' },
    ];
    const { http } = await bridgeOn(site, {
      front: { from: { http: '/' }, request },
      service: { from: { queue }, request: [{ payload: 'for {{ $message.correlationId }}' }] },
    });
    const ask = async (customer) => (await http.get('/').set('X-Customer', customer).expect(200)).text;
    expect([await ask('ann'), await ask('bob')]).toEqual(['for ann', 'for bob']);
  });
});

it.each([
  [{ 'Cache-Control': 'private, max-age=0, no-cache' }, 2],
  [{ 'Cache-Control': 'Private' }, 2],
  [{ 'Cache-Control': 'no-cache' }, 2],
  [{ 'Cache-Control': 'max-age=0' }, 2],
  [{ 'Cache-Control': 'max-age=600, s-maxage=0' }, 2],
  [{ 'Cache-Control': 'max-age=600', Age: '600' }, 2],
  [{ Pragma: 'no-cache' }, 2],
  [{ Expires: '0' }, 2],
  [{ Expires: 'Thu, 01 Jan 1970 00:00:00 GMT' }, 2],
  [{ Vary: '*' }, 2],
  [{ Vary: 'Origin, X-Noise' }, 1],
  [{ Vary: 'Accept-Encoding, Origin' }, 1],
  [{ 'Cache-Control': 'public, max-age=600', Expires: '0' }, 1],
])('after a reply with %j, gives the next caller reply number %d', async (headers, expected) => {
  const answer = (_seen, response) => response.setHeaders(new Headers(headers));
  const ask = await caching({ ignoreHeaders: ['X-Noise'] }, { answer });
  expect([await ask('a'), await ask('a')]).toEqual([1, expected]);
});

it('keeps a reply no longer than its backend allows', async () => {
  const ask = await caching({}, { answer: (_seen, response) => response.setHeader('Cache-Control', 'max-age=1') });
  await ask('a');
  expect(await until(async () => (await ask('a')) === 2)).toBe(true);
});
