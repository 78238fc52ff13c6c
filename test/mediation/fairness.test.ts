import { describe, expect, it } from 'vitest';
import { backend, bridgeProcess, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { projectWith, proxyWith } from './support.js';

const large = () => backend(() => 'x'.repeat(100_000));

describe('the results of branches', () => {
  const gather = { as: 'json', select: '$message.body' };

  it.each([
    ['forEach', (steps) => ({ forEach: '$', steps })],
    ['forEach that gathers failures', (steps) => ({ forEach: '$', steps, gatherFailures: true })],
    ['gather', (steps) => ({ forEach: '$', steps, gather, concurrency: 4 })],
    ['copies of a branch', (steps) => ({ parallel: { steps }, times: 300, gather, concurrency: 4 })],
  ])('are refused as soon as they pass maxBody, in %s', async (_where, stepWith) => {
    const service = await large();
    const request = [stepWith([{ call: { http: service.url } }])];
    const { post } = await proxyWith({ request, limits: { maxBody: '1MiB' } });
    await post('json', times(300, Number)).expect(413, /results .* over the limit of 1048576 bytes/);
    expect(service.requests.length).toBeLessThan(20);
  });

  it('are refused once they pass the memory budget, where they go into variables', async () => {
    const service = await large();
    const parallel = Object.fromEntries(times(40, (n) => [`b${n}`, [{ call: { http: service.url } }]]));
    const limits = { maxBody: '200KiB', maxBuffered: '1MiB' };
    const { post } = await proxyWith({ request: [{ parallel, concurrency: 1 }], limits });
    await post('json', {}).expect(413, /over the limit of 1048576 bytes/);
  });

  it("leave the budget to other callers once an item's reply has been dropped", async () => {
    let meanwhile;
    const service = await backend(async () => {
      if (service.requests.length === 30) meanwhile = await post('json', []);
      return 'x'.repeat(100_000);
    });
    const request = [{ forEach: '$', steps: [{ call: { http: service.url } }, { payload: 'ok' }] }];
    const { post } = await proxyWith({ request, limits: { maxBody: '200KiB', maxBuffered: '1MiB' } });
    await post('json', times(30, Number)).expect(200);
    expect(meanwhile.status).toBe(200);
  });
});

describe('workers', () => {
  const script = (code) => ({ request: [{ script: { text: `export default async () => { ${code} }` } }] });
  const other = { request: [{ payload: '{{ $.a }}' }] };
  const LARGE_ENOUGH_FOR_A_WORKER = { a: 1, rest: 'x'.repeat(20_000) };
  const bridgeWith = async (proxies, maxBuffered) =>
    bridgeProcess(await projectWith({}, proxies, { limits: { maxBuffered } }));
  const inProgress = async ({ admin }) => (await admin.get('/api/status')).body.proxies[0].pending;

  /** A proxy whose scripts wait until `release` is opened. */
  async function waitingScripts() {
    const release = latch();
    const service = await backend(() => release.opened.then(() => 'go'));
    return { release, service, slow: script(`await fetch('${service.url}'); return 'done';`) };
  }

  it("serve another proxy ahead of one proxy's backlog", async () => {
    const slow = script("for (const end = Date.now() + 100; Date.now() < end; ); return 'done';");
    const bridge = await bridgeWith({ slow, other }, '128MiB');
    await bridge.http.post('/other').send(LARGE_ENOUGH_FOR_A_WORKER).expect(200);
    let answered = 0;
    for (let n = 0; n < 200; n++)
      bridge.http.post('/slow').then(
        () => answered++,
        () => undefined,
      );
    await until(async () => answered + (await inProgress(bridge)) >= 200);
    await bridge.http.post('/other').send(LARGE_ENOUGH_FOR_A_WORKER).expect(200, '1');
    expect(answered).toBeLessThan(150);
    await bridge.stop('SIGKILL');
  });

  // A worker's size depends on the version of Node, and so does the number that fit.
  it.each([
    ['128MiB', 2, 2],
    ['1GiB', 4, 7],
  ])('stay within a budget of %s, and leave one to another proxy', async (budget, fewest, most) => {
    const { release, service, slow } = await waitingScripts();
    const bridge = await bridgeWith({ slow, other }, budget);
    const calls = Promise.all(times(16, () => bridge.http.post('/slow').expect(200, 'done')));
    await until(async () => service.requests.length >= fewest && (await inProgress(bridge)) === 16);
    await bridge.http.post('/other').send(LARGE_ENOUGH_FOR_A_WORKER).expect(200, '1');
    expect(service.requests.length).toBeLessThanOrEqual(most);
    release.open();
    await calls;
  });

  it('take their memory from what calls may hold', async () => {
    const { release, service, slow } = await waitingScripts();
    const holding = { request: [{ setHeader: { 'X-Held': 'whole' } }], to: { http: service.url } };
    const bridge = await bridgeWith({ slow, holding, quick: { request: [{ payload: 'ok' }] } }, '16MiB');
    const send = (path) =>
      bridge.http
        .post(path)
        .type('text')
        .send('x'.repeat(5 * 2 ** 20));
    const calls = [bridge.http.post('/slow').then(({ status }) => status)];
    await until(() => service.requests.length === 1);
    calls.push(send('/holding').then(({ status }) => status));
    await until(() => service.requests.length === 2);
    await send('/quick').expect(503, /proxies and workers already hold/);
    release.open();
    expect(await Promise.all(calls)).toEqual([200, 200]);
  });

  it("give each item its own call's variables, as they are changed and removed", async () => {
    const steps = [
      { if: '$.drop', then: [{ removeVariable: 'tag' }] },
      { payload: '{{ $var.order.id }}/{{ $var.index }}/{{ $var.tag }}' },
    ];
    const request = [
      { setVariable: { order: '{{ $ }}', tag: 't{{ $.id }}' } },
      { forEach: '$.items', concurrency: 3, steps },
    ];
    const { post } = await proxyWith({ request });
    const items = times(40, (n) => ({ drop: n % 3 === 0 }));
    await Promise.all(
      times(4, async (id) => {
        const { body } = await post('json', { id, items, rest: 'x'.repeat(20_000) }).expect(200);
        expect(body).toEqual(items.map(({ drop }, n) => `${id}/${n}/${drop ? '' : `t${id}`}`));
      }),
    );
  });
});

describe('remember', () => {
  const request = [
    { if: '$query.token', then: [{ remember: 'token', value: '{{ $query.token }}' }] },
    { forEach: '$.names', gather: false, steps: [{ remember: 'user {{ $ }}', value: 'known' }] },
    { recall: 'token', into: 'token' },
    { recall: 'user {{ $query.user }}', into: 'user', otherwise: 'unknown' },
    { payload: '{{ $var.token }} {{ $var.user }}' },
  ];

  it("lets one request's 10,000 names neither fail another caller nor evict its values", async () => {
    const { post, logs } = await proxyWith({ request });
    await post('json', { names: ['ann'] }, '/?token=t').expect(200);
    await post('json', { names: times(10_000, String) }).expect(200);
    await post('json', { names: ['bob'] }, '/?user=bob').expect(200, 't known');
    await post('json', {}, '/?user=ann').expect(200, 't known');
    await post('json', {}, '/?user=0').expect(200, 't unknown');
    expect(logs.filter(({ msg }) => msg.includes('out of room'))).toHaveLength(1);
  });

  it('evicts the least recently used computed name when many requests fill it, and no fixed one', async () => {
    const { post } = await proxyWith({ request });
    await post('json', { names: ['ann', 'bob'] }, '/?token=t').expect(200);
    for (let call = 0; call < 100; call++) {
      await post('json', { names: times(100, (n) => `${call}-${n}`) }, '/?user=ann').expect(200, 't known');
    }
    await post('json', {}, '/?user=bob').expect(200, 't unknown');
  });

  it('refuses a value for which fixed names leave no room, and keeps the old one', async () => {
    const value = '{{ $message.body }}';
    const { post } = await proxyWith({
      request: [{ if: '$query.a', then: [{ remember: 'a', value }], else: [{ remember: 'b', value }] }],
      fault: [{ recall: 'b', into: 'b' }, { payload: '{{ $var.b }}: {{ $fault.message }}' }, 'respond'],
    });
    const nineMiB = 'x'.repeat(9 * 2 ** 20);
    await post('text', nineMiB, '/?a=1').expect(200);
    await post('text', 'old').expect(200);
    await post('text', nineMiB).expect(500, /^old: .*no room/);
  });
});

it('gives the turns of callers that leave during pace to those who come later', async () => {
  const bridge = await proxyWith({ request: [{ pace: '1h' }], timeout: '25.5h' });
  const waiting = (count) =>
    until(async () => (await bridge.admin.get('/api/status')).body.proxies[0].pending === count);
  await bridge.post('text', 'first').expect(200);
  for (let round = 0; round < 2; round++) {
    const leaving = new AbortController();
    for (let n = 0; n < 25; n++) fetch(bridge.url, { signal: leaving.signal }).catch(() => undefined);
    await waiting(25);
    await bridge.post('text', 'one too many').expect(503, /after its deadline/);
    leaving.abort();
    await waiting(0);
  }
});
