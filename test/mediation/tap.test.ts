// The `tap` step.
import { expect, it } from 'vitest';
import { backend, bridgeFor, configWith, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, EACH_PROTOCOL, linkTo, unique } from '../support/sites.js';
import { byPath, routed } from './error-backends.js';
import { CLOSED, problemOf } from './support.js';

/** A bridge whose `tapped` lists what became of each copy. */
async function tapping(proxies, { site, ...more } = {}) {
  const configOf = (some) => configWith(site, routed(some), { shutdownGrace: '50ms', ...more });
  const bridge = await bridgeFor(configOf(proxies));
  const tapped = [];
  bridge.events.on('tapped', (copy) => tapped.push(copy));
  const outcomes = async (count) => (await until(() => tapped.length >= count), tapped.map(({ outcome }) => outcome));
  return Object.assign(bridge, { tapped, outcomes, configOf });
}

/** A backend that answers once `open` is called. */
async function held() {
  const { open, opened } = latch();
  return { ...(await backend(() => opened.then(() => 'ok'))), open };
}

it("posts a copy of the message as it is then, without the caller's path or anybody's login", async () => {
  const [audit, orders] = [await backend(), await backend()];
  const request = [
    { setHeader: { 'X-Erp-Token': 's3cret' } },
    { setVariable: { area: 'eu' } },
    { tap: { http: `${audit.url}/{area}`, headers: { 'X-Area': '{{ $var.area }}' } } },
    { setVariable: { area: 'us' } },
    { payload: 'changed' },
  ];
  const { http, outcomes } = await tapping({ p: { from: { http: '/*' }, request, to: { http: orders.url } } });
  await http
    .delete('/7?all=1')
    .set({ Authorization: 'Bearer abc', 'X-Session-Token': 'mine', 'X-Tenant': 't' })
    .send('order')
    .expect(200, 'changed');
  expect(await outcomes(1)).toEqual(['sent']);
  const [copy] = audit.requests;
  expect(copy).toMatchObject({
    method: 'POST',
    url: '/eu',
    text: 'order',
    headers: { 'x-tenant': 't', 'x-area': 'eu' },
  });
  expect(Object.keys(copy.headers).filter((name) => /authorization|token/.test(name))).toEqual([]);
  expect(orders.requests[0]).toMatchObject({ method: 'DELETE', url: '/7?all=1', headers: { 'x-erp-token': 's3cret' } });
});

it('leaves the call as it would have been, however its copies fail', async () => {
  const { at, url } = await byPath();
  const taps = [
    { tap: at(500) },
    { tap: { http: CLOSED } },
    { tap: at('hang'), timeout: '100ms' },
    { tap: at(200, { headers: { 'X-Id': '{{ $.id }}' } }) },
    { tap: { choose: 'which', among: { a: { http: url } } } },
  ];
  const start = [{ setVariable: { which: 'b' } }, { setHeader: { 'X-Session-Token': 'for the caller' } }];
  const { http, tapped, outcomes, logs } = await tapping({
    mock: { request: [...start, ...taps], retry: { attempts: 1 } },
    failing: { request: [{ tap: at(200) }, { fail: 'no' }] },
  });
  await http
    .post('/mock')
    .type('json')
    .send('{')
    .buffer()
    .parse((reply, done) => reply.resume().on('end', done))
    .expect(200)
    .expect('X-Session-Token', 'for the caller');
  expect(await outcomes(5)).toEqual(times(5, () => 'failed'));
  expect(tapped.map(({ fault }) => fault.kind).sort()).toEqual([
    'backend-error',
    'bad-request',
    'bad-request',
    'timeout',
    'unreachable',
  ]);
  expect(logs).toContainEqual(expect.objectContaining({ level: 40, kind: 'timeout', step: 'proxies.mock.request[4]' }));
  expect((await http.get('/failing').expect(400)).body.delivery).toBe('not-sent');
});

it('copies from branches, batches, replies and fault steps, and outlives a branch that is cancelled', async () => {
  const audit = await held();
  const tap = { tap: { http: audit.url } };
  const { http, outcomes } = await tapping({
    items: {
      request: [
        { forEach: '$.lines', steps: [tap] },
        { parallel: { a: [{ payload: 'a' }, tap], b: [{ fail: 'no' }] } },
      ],
      fault: [{ payload: 'fault' }, tap],
    },
    batch: { request: [{ batch: { as: 'json', first: 1, wait: '1h' }, steps: [tap] }] },
    reply: { request: [{ payload: 'reply' }], response: [tap] },
  });
  await http
    .post('/items')
    .send({ lines: [1, 2] })
    .expect(400);
  await http.post('/batch').send({ n: 3 }).expect(202);
  await http.get('/reply').expect(200, 'reply');
  audit.open();
  expect(await outcomes(6)).toEqual(times(6, () => 'sent'));
  expect(audit.requests.map(({ text }) => text).sort()).toEqual(['1', '2', '[{"n":3}]', 'a', 'fault', 'reply']);
});

it('drops copies beyond a quarter of the memory budget, serves on, and has room again afterwards', async () => {
  const audit = await held();
  const request = [{ tap: { http: audit.url } }, 'drop'];
  const { http, outcomes, tapped } = await tapping({
    p: { request, limits: { maxBuffered: '1MiB', maxBody: '1MiB' } },
  });
  const post = (bytes) => http.post('/p').send('x'.repeat(bytes)).expect(202);
  for (let sent = 0; sent < 12; sent++) await post(100_000);
  await post(800_000);
  expect(await outcomes(11)).toEqual(times(11, () => 'dropped'));
  expect(tapped[0].fault.message).toMatch(/a quarter of limits.maxBuffered/);
  audit.open();
  await outcomes(13);
  await post(250_000);
  expect((await outcomes(14)).slice(11)).toEqual(['sent', 'sent', 'sent']);
});

it("shares a quarter of the bridge's budget among the taps of all proxies", async () => {
  const audit = await held();
  const proxy = { request: [{ tap: { http: audit.url } }, 'drop'], limits: { maxBody: '1MiB' } };
  const { http, outcomes } = await tapping({ a: proxy, b: proxy }, { limits: { maxBuffered: '2MiB' } });
  for (const path of ['/a', '/b']) await http.post(path).send('x'.repeat(300_000)).expect(202);
  expect(await outcomes(1)).toEqual(['dropped']);
});

it('has at most 1000 copies in progress, and ends them with the grace period of a stop', async () => {
  const tap = { tap: { http: CLOSED } };
  const waiting = { attempts: 2, delay: '1h', maxDelay: '1h' };
  const bridge = await tapping({
    p: { request: [{ forEach: '$.lines', steps: [tap] }], retry: waiting, timeout: '2h' },
  });
  await bridge.http
    .post('/p')
    .send({ lines: times(1003, () => 1) })
    .expect(200);
  expect(await bridge.outcomes(3)).toEqual(times(3, () => 'dropped'));
  await bridge.close();
  expect((await bridge.outcomes(1003)).slice(3)).toEqual(times(1000, () => 'failed'));
});

it('finishes its copies through a reload and a stop', async () => {
  const audit = await held();
  const bridge = await tapping({ p: { request: [{ tap: { http: audit.url } }] } }, { shutdownGrace: '1m' });
  await bridge.http.get('/p').expect(200);
  await bridge.reload(bridge.configOf({ p: { request: [{ payload: 'new' }, { tap: { http: audit.url } }] } }));
  await bridge.http.get('/p').expect(200, 'new');
  const closed = bridge.close();
  await until(() => audit.requests.length === 2);
  audit.open();
  await closed;
  expect(bridge.tapped.map(({ outcome }) => outcome)).toEqual(['sent', 'sent']);
});

it('takes a group, whose members are all one-way', async () => {
  const { at } = await byPath();
  const { http, outcomes } = await tapping({ p: { request: [{ tap: { failover: [{ http: CLOSED }, at(500)] } }] } });
  await http.get('/p').expect(200);
  expect(await outcomes(1)).toEqual(['failed']);
});

it('has its target checked like any other', async () => {
  expect(await problemOf({ tap: { http: `${CLOSED}/{id}` } })).toMatch(/uses \{id\}/);
  expect(await problemOf({ tap: { htp: CLOSED } })).toMatch(/did you mean "http"/);
});

describeOn(EACH_PROTOCOL, 'a tap to a queue', (site) => {
  it('is one-way, and is sent once however often its message is tried', async () => {
    const [queue, audit, peer, { at }] = [unique('in'), unique('audit'), await site.peer(), await byPath()];
    const copies = await peer.collect(audit);
    const { seen, outcomes } = await tapping(
      {
        p: { from: { queue }, request: [{ tap: { queue: audit } }], to: at(500), retry: { attempts: 3, delay: '1ms' } },
      },
      { site },
    );
    await peer.send(queue, { text: 'order' });
    const copy = await copies.next();
    expect([copy.text, copy.replyTo ?? undefined]).toEqual(['order', undefined]);
    await until(() => seen.deadLetter.length === 1);
    expect(await outcomes(1)).toEqual(['sent']);
  });
});

describeOn([ACTIVEMQ], 'a tap to a broker in trouble', (site) => {
  it('holds up no call to another queue while its own is full', async () => {
    const orders = unique('orders');
    const { http, tapped } = await tapping(
      {
        p: { request: [{ tap: { queue: unique('TINY.audit') }, timeout: '1h' }], to: { queue: orders } },
        service: { from: { queue: orders }, request: [{ payload: 'done' }] },
      },
      { site },
    );
    for (let sent = 0; sent < 20; sent++) await http.post('/p').send('x'.repeat(100_000)).expect(200, 'done');
    expect(tapped.length).toBeLessThan(20);
  });

  it('leaves its proxy able to serve while the broker is down', async () => {
    const link = await linkTo(site);
    const bridge = await tapping(
      { p: { request: [{ tap: { queue: unique('audit') } }], retry: { attempts: 1 } } },
      { site: link.url },
    );
    link.down();
    await until(() => bridge.problems().length > 0);
    await bridge.http.get('/p').expect(200);
    expect(await bridge.outcomes(1)).toEqual(['failed']);
    const { body } = await bridge.admin.get('/api/status');
    expect(body.proxies[0].state).toBe('serving');
  });
});
