import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CLOSED, problemsOf, proxyWith } from '../mediation/support.js';
import { backend, bridgeOn, bridgeProcess, configWith, latch, times } from '../support/bridges.js';
import { root, until } from '../support/processes.js';
import { ANY_PORTS } from '../support/quotes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { movableClock } from '../security/clock.js';
import { json, postInChunks, tokenServer } from './support.js';

const api = (accepts = () => true) =>
  backend(({ headers: { authorization }, body }, response) =>
    accepts(authorization) ? `${authorization} ${body.length}` : void response.writeHead(401).end('who?'),
  );

describe.each([
  ['streamed', (to) => ({ to })],
  ['buffered', (to) => ({ to, idempotent: true })],
  ['called by a step', (to) => ({ request: [{ call: to }] })],
])('a target with OAuth2, %s', (_path, proxyTo) => {
  it('shares one token, and one renewal after a 401, whatever the body', async () => {
    let valid = 'Bearer t1';
    const [tokens, service] = [await tokenServer(), await api((given) => given === valid)];
    const { http, url } = await proxyWith(proxyTo({ http: service.url, auth: tokens.auth({ scope: ['a', 'b'] }) }));
    const burst = async () =>
      new Set(
        (await Promise.all(times(20, () => http.post('/').auth('me', 'mine').send('x')))).map(({ text }) => text),
      );
    expect(await burst()).toEqual(new Set(['Bearer t1 1']));
    valid = 'Bearer t2';
    expect(await burst()).toEqual(new Set(['Bearer t2 1']));
    valid = 'Bearer t3';
    expect(await (await postInChunks(url, 'x'.repeat(1e6))).text()).toBe('Bearer t3 1000000');
    expect(tokens.forms()).toEqual(times(3, () => ({ grant_type: 'client_credentials', scope: 'a b' })));
    expect(tokens.requests[0].headers.authorization).toBe(`Basic ${btoa('app:hush%3Ahush')}`);
  });

  it('asks for one more token, not 50, when the backend refuses every token, and tries again later', async () => {
    const skip = movableClock();
    const [tokens, service] = [await tokenServer(), await api((given) => given === 'Bearer t3')];
    const { http } = await proxyWith(proxyTo({ http: service.url, auth: tokens.auth() }));
    for (let call = 0; call < 10; call++) await http.post('/').expect(401);
    await Promise.all(times(40, () => http.post('/').expect(401)));
    expect([tokens.requests.length, service.requests.length]).toEqual([2, 51]);
    skip('11s');
    await http.post('/').expect(200);
  });

  it('passes a second 401 on', async () => {
    const [tokens, service] = [await tokenServer(), await api(() => false)];
    const { http } = await proxyWith(proxyTo({ http: service.url, auth: tokens.auth() }));
    await http.post('/').expect(401);
    expect(service.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer t1', 'Bearer t2']);
  });

  it('says how far a request came when there is no token, and shows no secret', async () => {
    const refusal = { status: 401, error: 'invalid_client', error_description: 'hush:hush is wrong' };
    const tokens = await tokenServer((count) => (count === 1 ? { access_token: 'hush-token' } : refusal));
    const service = await api(() => false);
    const bridge = await proxyWith(proxyTo({ http: service.url, auth: tokens.auth() }));
    const pages = [await bridge.http.post('/').expect(502), await bridge.http.post('/').expect(502)];
    expect(pages.map(({ body }) => body.delivery)).toEqual(['sent', 'not-sent']);
    expect([service.requests.length, tokens.requests.length]).toEqual([1, 2]);
    pages.push(await bridge.admin.get('/api/status').expect(200, /401 invalid_client/));
    expect(JSON.stringify([bridge.logs, pages.map(({ text }) => text)])).not.toMatch(/hush/);
  });
});

it('renews a token before it expires, and keeps a rotated refresh token through a reload', async () => {
  const skip = movableClock();
  const tokens = await tokenServer((count) => ({ expires_in: '3600', refresh_token: `r${count}` }));
  const auth = tokens.auth({ refreshToken: 'r0', credentialsIn: 'body', parameters: { audience: 'erp' } });
  const proxies = { p: { from: { http: '/' }, to: { http: (await api()).url, auth } } };
  const bridge = await bridgeOn(undefined, proxies);
  await bridge.http.get('/').expect('Bearer t1 0');
  await bridge.reload(configWith(undefined, { p: { ...proxies.p, timeout: '9s' } }));
  skip('3571s');
  await until(async () => (await bridge.http.get('/')).text === 'Bearer t2 0');
  const form = { grant_type: 'refresh_token', client_id: 'app', client_secret: 'hush:hush', audience: 'erp' };
  expect(tokens.forms()).toEqual(['r0', 'r1'].map((refresh_token) => ({ ...form, refresh_token })));
  expect(tokens.requests[0].headers.authorization).toBeUndefined();
});

it.each([
  ['fails', () => ({ status: 503 })],
  ['is refused', () => ({ status: 400, error: 'invalid_client' })],
])('uses a token to its end if its renewal %s, and no longer', async (_how, failure) => {
  const skip = movableClock();
  let isDown = false;
  const tokens = await tokenServer(() => (isDown ? failure() : {}));
  const { http, logs } = await proxyWith({
    to: { http: (await api()).url, auth: tokens.auth() },
    retry: { attempts: 1 },
  });
  await http.get('/').expect('Bearer t1 0');
  isDown = true;
  skip('3571s');
  await Promise.all(times(10, () => http.get('/').expect('Bearer t1 0')));
  await until(() => logs.some(({ msg }) => /cannot be renewed, so the last one stays in use.*answered/.test(msg)));
  await http.get('/').expect('Bearer t1 0');
  expect(tokens.requests.length).toBeLessThan(5);
  skip('30s');
  await http.get('/').expect(502);
  isDown = false;
  skip('3s');
  await http.get('/').expect(200, /Bearer t[3-9]/);
});

it('does not make calls wait out a renewal that hangs', async () => {
  const skip = movableClock();
  const hung = latch();
  const tokens = await tokenServer((count) => (count === 1 ? {} : hung.opened));
  const { http } = await proxyWith({ to: { http: (await api()).url, auth: tokens.auth() } });
  await http.get('/').expect('Bearer t1 0');
  skip('3571s');
  await Promise.all(times(3, () => http.get('/').expect('Bearer t1 0')));
  hung.open({});
  await until(async () => (await http.get('/')).text === 'Bearer t2 0');
});

it.each([undefined, 0, 'soon'])('renews a token whose expires_in is %s after five minutes', async (expires_in) => {
  const skip = movableClock();
  const tokens = await tokenServer(() => ({ expires_in }));
  const { http } = await proxyWith({ to: { http: (await api()).url, auth: tokens.auth() } });
  await http.get('/').expect('Bearer t1 0');
  skip('4m');
  await http.get('/').expect('Bearer t1 0');
  skip('1m');
  await until(async () => (await http.get('/')).text === 'Bearer t2 0');
});

it('has the password grant, for a client with no secret too', async () => {
  const tokens = await tokenServer();
  const auth = tokens.auth({ username: 'ann', password: 'a&b', clientSecret: undefined });
  const { http } = await proxyWith({ to: { http: (await api()).url, auth, headers: { authorization: 'old' } } });
  await http.get('/').expect('Bearer t1 0');
  expect(tokens.forms()).toEqual([{ grant_type: 'password', username: 'ann', password: 'a&b', client_id: 'app' }]);
});

it('lets a caller time out without taking the token from the next', async () => {
  const slow = latch();
  const tokens = await tokenServer(() => slow.opened);
  const { http } = await proxyWith({ to: { http: (await api()).url, auth: tokens.auth() } });
  expect((await http.get('/').set('Replyway-Timeout', '100ms').expect(504)).body.delivery).toBe('not-sent');
  slow.open({});
  await http.get('/').expect('Bearer t1 0');
});

it('refuses settings that name no grant', async () => {
  const problemsWith = (oauth2) =>
    problemsOf({ proxies: { p: { from: { http: '/' }, to: { http: CLOSED, auth: { oauth2 } } } } });
  const client = { tokenUrl: CLOSED, clientId: 'a' };
  expect((await problemsWith(client)).join()).toMatch(/oauth2.clientSecret is required/);
  expect((await problemsWith({ ...client, username: 'u' })).join()).toMatch(/username and password together/);
});

describeOn([ACTIVEMQ], 'a one-way message to a target with OAuth2', (site) => {
  it('waits out the token server, and is sent again after a 401', async () => {
    const tokens = await tokenServer((count) => (count < 4 ? { status: 503 } : {}));
    const [queue, service] = [unique('in'), await api((given) => given === 'Bearer t5')];
    const { http, seen } = await bridgeOn(site, {
      in: { from: { http: '/' }, to: { queue, oneWay: true } },
      out: { from: { queue }, to: { http: service.url, auth: tokens.auth() }, retry: { attempts: 1, delay: '5ms' } },
    });
    await http.post('/').send('x').expect(202);
    await until(() => service.requests.length === 2);
    expect(service.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer t4', 'Bearer t5']);
    expect(seen.deadLetter).toEqual([]);
  });
});

it('the oauth2-api sample looks a customer up once, and chooses its backend', async () => {
  const tokens = await tokenServer();
  const service = await backend(({ url }, response) => json(response, { region: 'us', url }));
  const env = { API_URL: service.url, TOKEN_URL: tokens.url, CLIENT_SECRET: 's' };
  const { http } = await bridgeProcess(join(root, 'samples/oauth2-api/replyway.yaml'), { args: ANY_PORTS, env });
  for (const query of ['?status=open', '']) await http.get(`/customers/7/orders${query}`).expect(200);
  expect(service.requests.map(({ url, headers }) => `${url} ${headers.authorization}`)).toEqual(
    ['/customers/7', '/us/orders?id=7&status=open', '/us/orders?id=7'].map((url) => `${url} Bearer t1`),
  );
});
