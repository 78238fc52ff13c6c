import { once } from 'node:events';
import express from 'express';
import supertest from 'supertest';
import { expect, it, onTestFinished, vi } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith } from '../support/bridges.js';
import { freePorts, until } from '../support/processes.js';
import { rawRequest } from '../support/raw-http.js';
import { collect, privateBroker, submit, throughQueue } from './support.js';

const ON = { log: { access: true } };
const answering = (from) => ({ from, request: ['respond'] });
const linesOf = (bridge) => bridge.logs.filter(({ msg }) => msg === 'access');
const lines = (bridge, count) => until(() => linesOf(bridge).length >= count && linesOf(bridge));

it('has one line for each call, refused and unknown ones too, with the id that its caller got', async () => {
  const [port] = await freePorts(1);
  const proxies = {
    orders: {
      from: { http: '/orders/{id}', methods: ['GET'], cors: { origins: ['*'] } },
      to: { http: (await backend()).url },
    },
    locked: answering({ http: '/locked', auth: { apiKey: { keys: ['a-long-enough-token'] } } }),
    own: answering({ http: '/own', port }),
  };
  const bridge = await bridgeOn(undefined, proxies, ON);
  const responses = [
    await bridge.http.get('/orders/42?page=2'),
    await bridge.http.post('/orders/42'),
    await bridge.http.get('/locked').set('X-Request-Id', 'mine'),
    await bridge.http.get('/nothing'),
    await supertest(`http://127.0.0.1:${port}`).get('/own'),
  ];
  await bridge.http.options('/orders/1').set({ Origin: 'http://shop.test', 'Access-Control-Request-Method': 'GET' });
  await bridge.admin.get('/readyz');
  const written = await lines(bridge, 6);
  expect(written.map(({ method, path, status, proxy }) => [method, path, status, proxy])).toEqual([
    ['GET', '/orders/42', 200, 'orders'],
    ['POST', '/orders/42', 405, undefined],
    ['GET', '/locked', 401, 'locked'],
    ['GET', '/nothing', 404, undefined],
    ['GET', '/own', 200, 'own'],
    ['OPTIONS', '/orders/1', 204, 'orders'],
  ]);
  responses.forEach(({ headers }, at) => {
    const requestId = headers['x-request-id'];
    expect(written[at]).toMatchObject({ requestId, caller: '127.0.0.1', milliseconds: expect.any(Number) });
    expect(written[at]).not.toHaveProperty('incomplete');
  });
});

it('has a line for a request that cannot be read, for a caller that left, and for a reply that broke', async () => {
  const service = await backend(({ url }, response) => {
    if (url === '/breaks') response.write('half', () => response.socket.end());
  });
  const bridge = await bridgeOn(undefined, { p: { from: { http: '/*' }, to: { http: service.url } } }, ON);
  expect(await rawRequest(bridge.url, 'no request\r\n\r\n').status()).toBe(400);
  await lines(bridge, 1);
  await bridge.http.get('/').set('Cookie', 'x'.repeat(20_000)).expect(431);
  await lines(bridge, 2);
  const { socket } = rawRequest(bridge.url, 'GET /hangs HTTP/1.1\r\nHost: a\r\n\r\n');
  await until(() => service.requests.length === 1);
  socket.destroy();
  await lines(bridge, 3);
  await expect(bridge.http.get('/breaks')).rejects.toThrow();
  expect(await lines(bridge, 4)).toMatchObject([
    { status: 400, caller: '127.0.0.1' },
    { status: 431, caller: '127.0.0.1' },
    { path: '/hangs', status: 499, caller: '127.0.0.1', incomplete: true },
    { path: '/breaks', status: 200, incomplete: true },
  ]);
});

it('shows no secret of a path or a query, and leaves other paths as they are', async () => {
  vi.stubEnv('HOOK_SECRET', 'open-sesame');
  onTestFinished(() => void vi.unstubAllEnvs());
  const proxies = {
    reset: answering({ http: '/users/{id}/reset/{token}', methods: ['GET'] }),
    forgot: answering({ http: '/password/forgot' }),
    hook: answering({ http: '/hooks/open-sesame' }),
    locked: answering({ http: '/locked/*', auth: { apiKey: { keys: ['the-configured-one'] } } }),
  };
  const bridge = await bridgeOn(undefined, proxies, ON);
  const unchanged = [
    '/password/forgot',
    '/orders/123e4567-e89b-12d3-a456-426614174000/lines/7',
    '/services/StockQuoteProxy.StockQuoteProxyHttpSoap11Endpoint',
    '/caf%C3%A9//a%2Fb/%zz',
  ];
  const cases = [
    ['GET /users/7/reset/abc?code=xyz', '/users/7/reset/(hidden)'],
    ['POST /users/7/reset/abc', '/users/7/reset/(hidden)'],
    ['GET /users/7/%72eset//abc/more', '/users/7/%72eset//(hidden)/more'],
    ['GET /hooks/open-sesame', '/hooks/(hidden)'],
    ['GET /locked/the-configured-one', '/locked/(hidden)'],
    ['GET /locked/the%2Dconfigured%2Done', '/locked/(hidden)'],
    ['GET /a/the-callers-own', '/a/(hidden)'],
    ['GET /cart;jsessionid=abcdef', '/cart;jsessionid=(hidden)'],
    ['GET /apikey/abc/orders', '/apikey/(hidden)/orders'],
    ['GET /services/T000/Xk3fP9qLm2ZbV7nWc4RtY8hd', '/services/T000/(hidden)'],
    ['GET http://user:word@shop.test/a#access_token=abc', '/a'],
    ...unchanged.map((path) => [`GET ${path}`, path]),
  ];
  for (const [start] of cases) {
    await rawRequest(bridge.url, `${start} HTTP/1.1\r\nHost: a\r\nX-Api-Key: the-callers-own\r\n\r\n`).status();
  }
  expect((await lines(bridge, cases.length)).map(({ path }) => path)).toEqual(cases.map(([, path]) => path));
});

it("hides the address of an async call's result", async () => {
  const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()), ON);
  await collect(bridge, await submit(bridge).expect(202)).expect(200);
  expect(await lines(bridge, 2)).toMatchObject([
    { path: '/call', status: 202 },
    { path: '/_replyway/results/front/(hidden)', status: 200, proxy: 'front' },
  ]);
});

it('is off by default, follows a reload, and is written whatever the level', async () => {
  const proxies = { p: answering({ http: '/*' }) };
  const bridge = await bridgeOn(undefined, proxies);
  bridge.log.level = 'error';
  for (const [path, more] of [['/before'], ['/on', ON], ['/off'], ['/again', ON]]) {
    await bridge.reload(configWith(undefined, proxies, more));
    await bridge.http.get(path).expect(200);
  }
  expect((await lines(bridge, 2)).map(({ path }) => path)).toEqual(['/on', '/again']);
});

it('names the caller that a trusted proxy names, and takes no word from another', async () => {
  const proxies = { p: answering({ http: '/' }) };
  const bridge = await bridgeOn(undefined, proxies, { ...ON, http: { trustedProxies: ['127.0.0.1'] } });
  for (const path of ['/', '/nothing']) await bridge.http.get(path).set('X-Forwarded-For', '203.0.113.7');
  await bridge.reload(configWith(undefined, proxies, ON));
  await bridge.http.get('/').set('X-Forwarded-For', '203.0.113.7');
  expect((await lines(bridge, 3)).map(({ caller }) => caller)).toEqual(['203.0.113.7', '203.0.113.7', '127.0.0.1']);
});

it("in a user's app, has the whole path of the bridge's calls, and no line for the app's own", async () => {
  const proxies = { p: answering({ http: '/reset/{token}' }) };
  const bridge = await bridgeFor(configWith(undefined, proxies, ON), { listen: false });
  const server = express().use('/bridge', bridge.middleware).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  await supertest(server).get('/bridge/other').expect(404);
  await supertest(server).get('/bridge/reset/abc').expect(200);
  expect(await lines(bridge, 1)).toMatchObject([{ path: '/bridge/reset/(hidden)' }]);
});
