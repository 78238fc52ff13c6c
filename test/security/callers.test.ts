import { gzipSync } from 'node:zlib';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { describe, expect, it } from 'vitest';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { rawRequest } from '../support/raw-http.js';
import { unique } from '../support/sites.js';

/** HTTP over a queue to a backend that records what got through. */
async function guarded(from, { limits, ...more } = {}) {
  const [queue, service] = [unique('hop'), await backend(() => 'in')];
  const proxies = {
    front: { from: { http: '/*', ...from }, to: { queue }, limits },
    back: { from: { queue }, to: { http: `${service.url}/base` } },
  };
  return { ...(await bridgeOn('memory:', proxies, more)), service };
}

describe('authentication', () => {
  it('takes an API key or a password, and passes neither on', async () => {
    const auth = { apiKey: { header: 'Shop-Key', keys: ['k-1', 'k-2'] }, basic: { users: { zoë: 'pä:ss' } } };
    const { http, service } = await guarded({ auth });
    const refusals = [
      await http.get('/'),
      await http.get('/').set('Shop-Key', 'k-3'),
      await http.get('/').set('Shop-Key', ''),
      await http.get('/').auth('zoë', 'wrong'),
      await http.get('/').auth('constructor', ''),
    ];
    expect(refusals.map(({ status }) => status)).toEqual(times(5, () => 401));
    expect(refusals[0].headers['www-authenticate']).toContain('Basic realm');
    expect(service.requests).toEqual([]);
    await http.get('/').set('Shop-Key', 'k-2').expect(200);
    await http
      .get('/')
      .set('Authorization', `Basic ${Buffer.from('zoë:pä:ss').toString('base64')}`)
      .expect(200);
    expect(JSON.stringify(service.requests.map(({ headers }) => headers))).not.toMatch(/k-2|Basic/);
  });

  it("takes only an unexpired token of the issuer's, for this audience", async () => {
    const [issuer, impostor] = await Promise.all(times(2, () => generateKeyPair('ES256')));
    const keys = await backend(async () => JSON.stringify({ keys: [await exportJWK(issuer.publicKey)] }));
    const { http, service } = await guarded({ auth: { jwt: { jwks: keys.url, issuer: 'idp', audience: 'quotes' } } });
    const claims = { iss: 'idp', aud: 'quotes', exp: Date.now() / 1000 + 600 };
    const sign = (changes, key = issuer.privateKey, alg = 'ES256') =>
      new SignJWT({ ...claims, ...changes }).setProtectedHeader({ alg }).sign(key);
    const bad = [
      await sign({ iss: 'other' }),
      await sign({ aud: 'other' }),
      await sign({ exp: 1 }),
      await sign({ exp: undefined }),
      await sign({}, impostor.privateKey),
      await sign({}, Buffer.alloc(32), 'HS256'),
      new UnsecuredJWT(claims).encode(),
      'nonsense',
    ];
    for (const token of bad) await http.get('/').auth(token, { type: 'bearer' }).expect(401);
    expect(service.requests).toEqual([]);
    await http
      .get('/')
      .auth(await sign(), { type: 'bearer' })
      .expect(200);
  });
});

it('limits the rate of each caller', async () => {
  const { http } = await guarded({ auth: { apiKey: { keys: ['a', 'b'] } }, rateLimit: { requests: 2, per: '1h' } });
  const get = (key) => http.get('/').set('X-API-Key', key);
  for (const key of 'aabb') await get(key).expect(200);
  expect(Number((await get('a').expect(429)).headers['retry-after'])).toBeGreaterThan(3000);
});

it('answers preflights before authentication, and only for the listed origins', async () => {
  const origin = 'https://shop.example';
  const { http, service } = await guarded({ auth: { apiKey: { keys: 'a' } }, cors: { origins: origin } });
  const allowed = async (request, from) => (await request.set('Origin', from)).headers['access-control-allow-origin'];
  const preflight = () => http.options('/').set('Access-Control-Request-Method', 'PUT');
  expect(await allowed(preflight(), origin)).toBe(origin);
  expect(await allowed(preflight(), `${origin}.other.example`)).toBeUndefined();
  expect(await allowed(http.get('/').expect(401), origin)).toBe(origin);
  expect(service.requests).toEqual([]);
});

describe('a request past a limit', () => {
  it('gets 413 on its headers alone, and is not asked for its body', async () => {
    const { url } = await guarded();
    const head = `POST / HTTP/1.1\r\nHost: a\r\nContent-Length: ${10 * 2 ** 20 + 1}\r\n`;
    expect(await rawRequest(url, `${head}\r\n`).status()).toBe(413);
    expect(await rawRequest(url, `${head}Expect: 100-continue\r\n\r\n`).status()).toBe(413);
  });

  it('gets 413 as soon as its chunks or its decompressed body pass it', async () => {
    const { url, http, service } = await guarded({}, { limits: { maxBody: '64KiB' } });
    const endless = `POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n20000\r\n${'x'.repeat(70_000)}`;
    expect(await rawRequest(url, endless).status()).toBe(413);
    const bomb = gzipSync(Buffer.alloc(50e6));
    await http.post('/').type('bin').set('Content-Encoding', 'gzip').send(bomb).expect(413);
    expect(service.requests).toEqual([]);
  });

  it('gets 408 for slow headers or a slow body', async () => {
    const { url } = await guarded({}, { http: { headersTimeout: '300ms' } });
    expect(await rawRequest(url, 'POST / HTTP/1.1\r\nHost: a\r\n').status()).toBe(408);
    const slowBody = 'POST / HTTP/1.1\r\nHost: a\r\nReplyway-Timeout: 300ms\r\nContent-Length: 9\r\n\r\nx';
    expect(await rawRequest(url, slowBody).status()).toBe(408);
  });
});

it.each(['/../x', '/a/%2e%2e/x', '/a/..%2fx', '/%252e%252e/x', '/..\\x', '/..;/x', '/a/.%00'])(
  "keeps %s inside the backend's base path",
  async (path) => {
    const { url, service } = await guarded();
    expect(await rawRequest(url, `GET ${path} HTTP/1.1\r\nHost: a\r\n\r\n`).status()).toBe(400);
    expect(service.requests).toEqual([]);
  },
);
