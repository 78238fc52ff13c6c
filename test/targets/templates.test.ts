import { expect, it } from 'vitest';
import { CLOSED, problemsOf, proxyWith } from '../mediation/support.js';
import { backend, bridgeOn, configWith } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, RABBITMQ, unique } from '../support/sites.js';

it("fills in a target's headers, and keeps no header of the caller's where a value is missing", async () => {
  const service = await backend();
  const headers = {
    'X-Order': 'no. {{ $path.id }}',
    'X-Total': '{{ $.net * 1.19 }}',
    'X-Tier': '{{ $auth.claims.tier }}',
    'X-Fixed': 'a',
  };
  const { post } = await proxyWith({ from: { http: '/{id}' }, to: { http: service.url, headers } });
  await post('json', { net: 100 }, '/7').set('x-tier', 'gold').expect(200);
  const [{ headers: seen }] = service.requests;
  expect(['x-order', 'x-total', 'x-tier', 'x-fixed'].map((name) => seen[name])).toEqual([
    'no. 7',
    '119',
    undefined,
    'a',
  ]);
});

it('gives each member of a group its own, and neither the next target nor the caller any', async () => {
  const service = await backend();
  const member = (http, name) => ({ http, headers: { [name]: `{{ $.n }} for ${name}` } });
  const call = { failover: [member(CLOSED, 'X-First'), member(service.url, 'X-Second')] };
  const { post } = await proxyWith({ request: [{ call, into: 'found' }], to: { http: service.url } });
  await post('json', { n: 1 }).expect(200);
  expect(service.requests.map(({ headers }) => [headers['x-first'], headers['x-second']])).toEqual([
    [undefined, '1 for X-Second'],
    [undefined, undefined],
  ]);
});

it('keeps apart the cached look-ups and the batches of calls whose values differ', async () => {
  const service = await backend(({ headers }) => headers['x-user']);
  const call = { http: service.url, method: 'GET', headers: { 'X-User': '{{ $auth.user }}' } };
  const auth = { basic: { users: { ann: 'pw', bob: 'pw' } } };
  const { http } = await bridgeOn(undefined, {
    cached: {
      from: { http: '/cached', auth },
      request: [{ call, into: 'who', cache: { for: '1h', ignoreHeaders: ['*'] } }, { payload: '{{ $var.who }}' }],
    },
    batched: {
      from: { http: '/batched', auth },
      request: [{ batch: { as: 'json', first: 2, wait: '1m' }, steps: [{ call: { ...call, method: 'POST' } }] }],
    },
  });
  for (const user of ['ann', 'bob']) await http.get('/cached').auth(user, 'pw').expect(200, user);
  await Promise.all(['ann', 'bob', 'ann', 'bob'].map((user) => http.post('/batched').auth(user, 'pw').send({ user })));
  const batches = service.requests
    .slice(2)
    .map(({ headers, text }) => [headers['x-user'], ...JSON.parse(text).map(({ user }) => user)]);
  expect(batches.sort()).toEqual([Array(3).fill('ann'), Array(3).fill('bob')]);
});

it.each([
  [{ 'X-A': '{{ $.a > }}' }, 'to.headers.X-A cannot be used'],
  [{ 'X-A': '{{ $var.user }}' }, 'to.headers.X-A reads $var.user, which no step sets'],
  [{ 'Content-Type': 'text/{{ $.a }}' }, 'set it with a setHeader step'],
])('is refused by check with the headers %j', async (headers, expected) => {
  const config = configWith(undefined, { p: { from: { http: '/' }, to: { http: CLOSED, headers } } });
  expect(await problemsOf(config)).toEqual([expect.stringContaining(expected)]);
});

describeOn([ACTIVEMQ, RABBITMQ], "a target's properties", (site) => {
  it('are filled in, and a replier that copies them does not hand them to the caller', async () => {
    const [queue, peer] = [unique('orders'), await site.peer()];
    await peer.serve(queue, ({ properties }) => ({ text: `${properties.order_id} ${properties.tier}`, properties }));
    const properties = { order_id: '{{ $path.id }}', tier: '{{ $auth.claims.tier }}' };
    const { http } = await bridgeOn(site, { p: { from: { http: '/{id}' }, to: { queue, properties } } });
    const answer = await http.post('/7').set('tier', 'gold').type('text').send('a').expect(200, '7 undefined');
    expect(answer.headers.order_id).toBeUndefined();
  });
});
