// Callers' tokens: several issuers, their keys through rotations and outages, and tokens that are remembered.
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { expect, it, onTestFinished, vi } from 'vitest';
import { problemsOf } from '../mediation/support.js';
import { documentWith, facadeOf } from '../openapi/support.js';
import { describeWith, privateBroker, throughQueue } from '../operations/support.js';
import { backend, bridgeOn, configWith, latch, times } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { until } from '../support/processes.js';
import { movableClock } from './clock.js';

async function keyNamed(kid?) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  return { kid, privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/** An issuer whose `keys` the test may change. `trouble` may wait, and gives a status in place of the keys. */
async function issuerNamed(iss, keys, tls?) {
  const issuer = { keys, trouble: () => undefined };
  const server = await backend(
    async (_seen, response) => {
      response.statusCode = (await issuer.trouble()) ?? 200;
      return JSON.stringify({ keys: issuer.keys.map(({ jwk }) => jwk) });
    },
    { tls },
  );
  async function bearing(claims = {}, { kid, privateKey } = issuer.keys[0]) {
    const token = new SignJWT({ iss, aud: 'shop', sub: 'ann', exp: Date.now() / 1000 + 1e6, ...claims });
    return { Authorization: `Bearer ${await token.setProtectedHeader({ alg: 'ES256', kid }).sign(privateKey)}` };
  }
  return Object.assign(issuer, { server, bearing, jwt: { jwks: server.url, issuer: iss, audience: 'shop' } });
}

async function trusting(jwt) {
  const proxiesWith = (jwt) => ({ p: { from: { http: '/', auth: { jwt } }, request: [{ payload: 'in' }] } });
  const bridge = await bridgeOn(undefined, proxiesWith(jwt));
  return Object.assign(bridge, {
    statusFor: async (headers) => (await bridge.http.get('/').set(await headers)).status,
    trust: (jwt) => bridge.reload(configWith(undefined, proxiesWith(jwt))),
  });
}

it("takes each issuer's tokens only by its own keys, audiences and scopes", async () => {
  const staff = await issuerNamed('staff', [await keyNamed('k')]);
  const partners = await issuerNamed('partners', [await keyNamed('k')]);
  const { statusFor } = await trusting([
    staff.jwt,
    { ...staff.jwt, audience: 'app' },
    { ...partners.jwt, scopes: 'b2b' },
  ]);
  const tokens = [
    staff.bearing(),
    staff.bearing({ aud: ['app'] }),
    partners.bearing({ scope: 'b2b' }),
    partners.bearing(),
    partners.bearing({ scope: 'b2b', aud: 'app' }),
    partners.bearing({ iss: 'staff' }),
    staff.bearing({ iss: 'nobody' }),
  ];
  expect(await Promise.all(tokens.map(statusFor))).toEqual([200, 200, 200, 403, 401, 401, 401]);
  expect(staff.server.requests).toHaveLength(1);
});

it('keeps the results and keys of one subject at two issuers apart', async () => {
  const one = await issuerNamed('one', [await keyNamed()]);
  const other = await issuerNamed('other', [await keyNamed()]);
  const service = await backend(() => `call ${service.requests.length}`);
  const from = { auth: { jwt: [one.jwt, other.jwt] } };
  const { http } = await bridgeOn(privateBroker(), throughQueue(service, { from }));
  const post = async (issuer, more = {}) => http.post('/call').set({ ...(await issuer.bearing()), ...more });
  const texts = [];
  for (const issuer of [one, other, one]) texts.push((await post(issuer, { 'Idempotency-Key': 'k' })).text);
  expect(texts).toEqual(['call 1', 'call 2', 'call 1']);
  const { location } = (await post(one, { Prefer: 'respond-async' })).headers;
  await http
    .get(location)
    .set(await other.bearing())
    .expect(404);
  await http
    .get(location)
    .set(await one.bearing())
    .set('Prefer', 'wait=20')
    .expect(200);
});

it("asks for an operation's scopes and the issuer's together", async () => {
  const one = await issuerNamed('one', [await keyNamed()]);
  const other = await issuerNamed('other', [await keyNamed()]);
  const components = { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } };
  const document = documentWith({ '/a': { get: { security: [{ token: ['read'] }] } } }, { components });
  const { http } = await facadeOf(document, { from: { auth: { jwt: [one.jwt, { ...other.jwt, scopes: 'b2b' }] } } });
  await http
    .get('/a')
    .set(await one.bearing({ scope: 'read' }))
    .expect(200);
  await http
    .get('/a')
    .set(await other.bearing({ scope: 'read' }))
    .expect(403)
    .expect('WWW-Authenticate', /scope="b2b read"/);
  await http
    .get('/a')
    .set(await other.bearing({ scope: 'read b2b' }))
    .expect(200);
});

it('tries each key for a token with no kid', async () => {
  const [first, second, stranger] = await Promise.all(['a', 'b', 'c'].map(keyNamed));
  const issuer = await issuerNamed('idp', [first, second]);
  const { statusFor, http } = await trusting(issuer.jwt);
  const bare = ({ privateKey }, claims = {}) => issuer.bearing(claims, { privateKey });
  expect(await Promise.all([first, second, stranger].map((key) => statusFor(bare(key))))).toEqual([200, 200, 401]);
  await http
    .get('/')
    .set(await bare(second, { exp: 1 }))
    .expect(401, /exp/);
});

it.each([
  ['a kid', ['old', 'new']],
  ['no kid', [undefined, undefined]],
])('follows a rotation of keys with %s, and fetches seldom for unknown ones', async (_how, kids) => {
  const skip = movableClock();
  const [old, next] = await Promise.all(kids.map(keyNamed));
  const issuer = await issuerNamed('idp', [old]);
  const { statusFor } = await trusting(issuer.jwt);
  const remembered = await issuer.bearing();
  expect(await statusFor(remembered)).toBe(200);
  issuer.keys = [next];
  expect(await Promise.all(times(5, () => statusFor(issuer.bearing())))).toEqual(times(5, () => 401));
  skip('31s');
  expect([await statusFor(issuer.bearing()), await statusFor(remembered)]).toEqual([200, 401]);
  expect(issuer.server.requests).toHaveLength(2);
});

it('keeps the keys for a day while the issuer is down, through a reload too', async () => {
  const skip = movableClock();
  const issuer = await issuerNamed('idp', [await keyNamed('k')]);
  const { statusFor, trust, logs } = await trusting(issuer.jwt);
  expect(await statusFor(issuer.bearing())).toBe(200);
  issuer.trouble = () => 500;
  skip('23h');
  await trust({ ...issuer.jwt, scopes: 's' });
  const token = await issuer.bearing({ scope: 's' });
  expect(await Promise.all(times(10, () => statusFor(token)))).toEqual(times(10, () => 200));
  expect(await statusFor(issuer.bearing({}, await keyNamed('k')))).toBe(401);
  expect(await statusFor(issuer.bearing({}, await keyNamed('new')))).toBe(503);
  expect(issuer.server.requests.length).toBeLessThan(6);
  expect(logs.filter(({ msg }) => /cannot be fetched, so the last ones stay in use/.test(msg))).toHaveLength(1);
  skip('1h');
  expect(await statusFor(token)).toBe(503);
  issuer.trouble = () => undefined;
  expect(await statusFor(token)).toBe(200);
});

it('goes on while a fetch of the keys hangs, and then drops a key that was withdrawn', async () => {
  const skip = movableClock();
  const issuer = await issuerNamed('idp', [await keyNamed('k')]);
  const { statusFor } = await trusting(issuer.jwt);
  const token = await issuer.bearing();
  expect(await statusFor(token)).toBe(200);
  const hung = latch();
  issuer.trouble = () => hung.opened;
  issuer.keys = [];
  skip('10m');
  expect(await statusFor(token)).toBe(200);
  hung.open();
  await until(async () => (await statusFor(token)) === 401);
});

it("checks a token's signature once, and still heeds its expiry and a reload", async () => {
  const issuer = await issuerNamed('idp', [await keyNamed('k')]);
  const { statusFor, trust } = await trusting(issuer.jwt);
  const verify = vi.spyOn(crypto.subtle, 'verify');
  onTestFinished(() => void (verify.mockRestore(), vi.useRealTimers()));
  const [brief, lasting] = [await issuer.bearing({ exp: Date.now() / 1000 + 300 }), await issuer.bearing()];
  for (const token of [brief, lasting, brief, lasting]) expect(await statusFor(token)).toBe(200);
  expect(verify).toHaveBeenCalledTimes(2);
  const [head, , signature] = lasting.Authorization.split('.');
  expect(await statusFor({ Authorization: [head, brief.Authorization.split('.')[1], signature].join('.') })).toBe(401);
  vi.setSystemTime(Date.now() + 310_000);
  expect([await statusFor(brief), await statusFor(lasting)]).toEqual([401, 200]);
  await trust({ ...issuer.jwt, audience: 'other' });
  expect(await statusFor(lasting)).toBe(401);
});

it('names the mistake in a list of issuers', async () => {
  const jwt = [
    { jwks: 'https://a.example', issuer: 'a', audience: 'x' },
    { jwks: 'https://b.example', issuer: 'b' },
  ];
  const problemsWith = (jwt) =>
    problemsOf({ proxies: { p: { from: { http: '/', auth: { jwt } }, to: { http: 'http://a' } } } });
  expect(await problemsWith(jwt)).toEqual(['proxies.p.from.auth.jwt[1].audience is required']);
  expect(await problemsWith(jwt[1])).toEqual(['proxies.p.from.auth.jwt.audience is required']);
  expect((await problemsWith({ ...jwt[0], tls: { ca: 'none.pem' } })).join()).toMatch(/jwt.tls.ca names a file/);
});

describeWith(['openssl', 'openssl'], 'an issuer with a private authority', () => {
  it('is trusted only with tls.ca', async () => {
    const { ca, server } = await authority();
    const issuer = await issuerNamed('idp', [await keyNamed()], server.pem);
    const { statusFor, trust, logs } = await trusting(issuer.jwt);
    expect(await statusFor(issuer.bearing())).toBe(503);
    expect(JSON.stringify(logs)).toMatch(/self.signed|unable to verify/);
    await trust({ ...issuer.jwt, tls: { ca } });
    expect(await statusFor(issuer.bearing())).toBe(200);
  });
});
