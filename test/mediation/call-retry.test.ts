// The `retry` of a `call` step.
import { expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { byPath, routed } from './error-backends.js';
import { CLOSED, problemOf, proxyWith } from './support.js';

const retry = { attempts: 3, delay: '1ms' };

/** Answers with each status in turn, and then with 200. */
async function answering(statuses, headers) {
  const service = await backend((_request, response) => {
    response.writeHead(statuses[service.requests.length - 1] ?? 200, headers).end(`try ${service.requests.length}`);
  });
  return service;
}

it('repeats only the statuses that it safely can, or is told to', async () => {
  const { at, sentTo } = await byPath();
  const cases = {
    '503/post': [3, {}],
    '429/oneWay': [3, { target: { oneWay: true } }],
    '500/post': [1, {}],
    '504/post': [1, {}],
    '500/get': [3, { target: { method: 'GET' } }],
    '404/get': [1, { target: { method: 'GET' } }],
    '500/idempotent': [3, { proxy: { idempotent: true } }],
    '409/listed': [3, { own: { on: [409] } }],
    '503/unlisted': [1, { own: { on: [409] } }],
    '503/inherited': [2, { own: { attempts: undefined }, proxy: { retry: { attempts: 2, on: [409] } } }],
  };
  const proxies = Object.entries(cases).map(([path, [, { target, own, proxy }]], index) => [
    `p${index}`,
    { request: [{ call: at(path, target), retry: { ...retry, ...own } }], ...proxy },
  ]);
  const { http } = await bridgeOn(undefined, routed(Object.fromEntries(proxies)));
  for (const [name] of proxies) await http.post(`/${name}`);
  for (const [path, [tries]] of Object.entries(cases)) expect([path, sentTo(path).length]).toEqual([path, tries]);
});

it('goes on with the first good reply, caches only that, and counts each retry', async () => {
  const service = await answering([503, 503]);
  const lookUp = { call: { http: service.url }, into: 'x', retry, cache: { for: '1h' } };
  const { http, seen } = await proxyWith({ request: [lookUp, { payload: '{{ $var.x }}' }] });
  await http.get('/').expect(200, 'try 3');
  await http.get('/').expect(200, 'try 3');
  expect(seen.retry.map(({ fault }) => fault.facts.backendStatus)).toEqual([503, 503]);
});

it('gives the last error to `catch`, and does not wait for a Retry-After beyond its time', async () => {
  const [always, busy] = [await answering([503, 503, 503]), await answering([503], { 'Retry-After': '3600' })];
  const trying = ({ url }) => ({
    request: [{ try: [{ call: { http: url }, retry }], catch: [{ payload: '{{ $fault.body }}' }] }],
  });
  const { http } = await bridgeOn(undefined, routed({ always: trying(always), busy: trying(busy) }));
  await http.get('/always').expect(200, 'try 3');
  await http.get('/busy').expect(200, 'try 1');
});

it("takes the place of the proxy's retries, and says how far any try came", async () => {
  const leaving = await backend((_request, response) => {
    response.writeHead(503, { connection: 'close' }).end();
    leaving.server.close();
  });
  const calling = (url, attempts) => ({
    request: [{ call: { http: url }, retry: { attempts } }],
    retry: { attempts: 5, delay: '1ms' },
  });
  const { http, seen } = await bridgeOn(
    undefined,
    routed({ once: calling(CLOSED, 1), twice: calling(leaving.url, 2) }),
  );
  expect((await http.post('/once')).body).toMatchObject({ kind: 'unreachable', delivery: 'not-sent' });
  expect((await http.post('/twice')).body).toMatchObject({ kind: 'unreachable', delivery: 'sent' });
  expect(seen.retry.map(({ proxy }) => proxy)).toEqual(['twice']);
});

it('is checked', async () => {
  expect(await problemOf({ call: { http: CLOSED }, retry: { attemps: 2 } })).toMatch(/did you mean "attempts"/);
});

describeOn([ACTIVEMQ], "a call's retry on queue messages", (site) => {
  it('gives the message back when a stop comes between two tries, although a step accepts errors', async () => {
    const [queue, peer, { at }] = [unique('in'), await site.peer(), await byPath()];
    const request = [{ call: at(503), retry: { delay: '10m', maxDelay: '10m' } }, 'accept', 'drop'];
    const bridge = await bridgeOn(site, { p: { from: { queue }, request, timeout: '1h' } }, { shutdownGrace: '50ms' });
    await peer.send(queue, { text: 'order' });
    await until(() => bridge.seen.retry.length === 1);
    await bridge.close();
    expect((await (await peer.collect(queue)).next()).text).toBe('order');
  });
});
