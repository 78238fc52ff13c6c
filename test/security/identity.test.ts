import { join } from 'node:path';
import { expect, it } from 'vitest';
import { proxyWith } from '../mediation/support.js';
import { bridgeOn, bridgeProcess } from '../support/bridges.js';
import { root } from '../support/processes.js';
import { ANY_PORTS } from '../support/quotes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { issuer } from '../targets/support.js';

const WHO = { payload: '{"user":{{ $auth.user }},"role":{{ $auth.claims.role }},"at":{{ $request.remoteAddress }}}' };
const FORGED = {
  user: 'root',
  role: 'root',
  'auth.user': 'root',
  'X-Forwarded-For': '10.0.0.9',
  Forwarded: 'for=10.0.0.9',
};
const at = '127.0.0.1';

it('knows a caller by what it proved, and by nothing that it claims', async () => {
  const { jwt, sign } = await issuer();
  const auth = { jwt, basic: { users: { ann: 'pw' } }, apiKey: { keys: { shop: 'k' } } };
  const { http, admin } = await proxyWith({ from: { http: '/', auth }, request: [WHO] });
  const token = await sign('"sub":"bob","role":"clerk"');
  const unsigned = `Bearer ${token.replace(/[^.]*$/, '')}`;
  const ask = () => http.get('/').set(FORGED);
  await ask().auth('ann', 'pw').expect({ user: 'ann', role: null, at });
  await ask().auth(token, { type: 'bearer' }).expect({ user: 'bob', role: 'clerk', at });
  await ask().set({ 'X-API-Key': 'k', Authorization: unsigned }).expect({ user: 'shop', role: null, at });
  await ask().set({ Authorization: unsigned }).expect(401);
  const tested = await admin.post('/api/proxies/proxy/test').send({ headers: FORGED });
  expect(JSON.parse(tested.body.replies[0].body)).toEqual({ user: null, role: null, at: null });
});

it('reads nested claims, claims named by URL and long numbers, in a worker too', async () => {
  const { jwt, sign } = await issuer();
  const parts = [
    '$.n',
    '$auth.user',
    '$auth.claims.realm.roles',
    '$auth.claims.realm.roles.1',
    "lookup('auth.claims.https://shop.test/tier')",
    '$auth.claims.id',
    '$auth.claims.constructor',
  ];
  const payload = `[${parts.map((part) => `{{ ${part} }}`).join()}]`;
  const { http } = await proxyWith({ from: { http: '/', auth: { jwt } }, request: [{ payload }] });
  const token = await sign(
    '"sub":"bob","realm":{"roles":["a","b"]},"https://shop.test/tier":"gold","id":12345678901234567890',
  );
  for (const padding of ['', 'x'.repeat(1e5)]) {
    const { text } = await http.post('/').auth(token, { type: 'bearer' }).send({ n: 1, padding });
    expect(text).toBe('[1,"bob",["a","b"],"b","gold",12345678901234567890,null]');
  }
});

describeOn([ACTIVEMQ], 'a service on a queue', (site) => {
  it('learns who called, in async and idempotent calls too', async () => {
    const queue = unique('who');
    const { http } = await bridgeOn(site, {
      front: {
        from: { http: '/', auth: { basic: { users: { ann: 'a', bob: 'b' } } } },
        request: [{ setHeader: { User: '{{ $auth.user }}', Role: '{{ $auth.claims.role }}' } }],
        to: { queue },
      },
      service: { from: { queue }, request: [{ payload: '[{{ $header.user }},{{ $header.role }},{{ $auth.user }}]' }] },
    });
    const as = (user, headers) => http.post('/').auth(user, user[0]).set(FORGED).set(headers);
    for (const headers of [{}, { 'Idempotency-Key': 'k' }, { Prefer: 'respond-async, wait=20' }]) {
      for (const user of ['ann', 'bob']) await as(user, headers).expect(200, [user, null, null]);
    }
  });

  it('has no caller, whatever its properties say', async () => {
    const queue = unique('who');
    await bridgeOn(site, { p: { from: { queue }, request: [WHO] } });
    const { call } = await (await site.peer()).requester();
    const properties = { httpMethod: 'GET', httpCaller: '{"user":"root"}', httpParam_caller: 'root', user: 'root' };
    expect((await call(queue, { text: 'x', properties })).text).toBe('{"user":null,"role":null,"at":null}');
  });
});

it('the caller-identity sample names the caller', async () => {
  const { http } = await bridgeProcess(join(root, 'samples/caller-identity/replyway.yaml'), { args: ANY_PORTS });
  await http.post('/whoami').auth('ann', 'secret').set('caller', 'root').expect({ user: 'ann', address: at });
});
