import { describe, expect, it } from 'vitest';
import { backend, bridgeOn, latch, reversingBarrier, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';
import { CLOSED, problemsOf, proxyWith } from './support.js';

const calling = ({ url }, path = '', more = {}) => [{ call: { http: url + path }, ...more }];
const never = () => new Promise(() => undefined);

describe('parallel', () => {
  it('calls three backends at once, and keeps the message and its variables', async () => {
    const allHaveCome = reversingBarrier(3);
    const service = await backend(({ url, text }) => allHaveCome().then(() => url + text));
    const branches = {
      a: calling(service, '/a'),
      b: calling(service, '/b'),
      c: [{ setVariable: { own: 'changed' } }, ...calling(service, '/c')],
    };
    const request = [
      { setVariable: { own: 'kept' } },
      { parallel: branches },
      { payload: '{{ $var.a }} {{ $var.b }} {{ $var.c }} {{ $var.own }} {{ $message.body }}' },
    ];
    await (await proxyWith({ request })).post('text', '!').expect(200, '/a/! /b/! /c/! kept !');
  });

  it('cancels the rest when one fails, and says that they may have run', async () => {
    const [slow, started] = [await backend(() => (started.open(), never())), latch()];
    const gate = await backend(() => started.opened.then(() => 'go'));
    const request = [{ parallel: { a: calling(slow), b: [...calling(gate), { fail: 'no' }] } }];
    const { body } = await (await proxyWith({ request })).post('text', 'x');
    expect(body).toMatchObject({ status: 400, detail: 'no', delivery: 'sent' });
    await until(() => slow.sockets.size === 0);
  });

  it('says not-sent only if no branch reached anybody', async () => {
    const [slow, retry] = [await backend(never), { attempts: 1 }];
    const closed = calling({ url: CLOSED });
    const { post } = await proxyWith({ request: [{ parallel: { a: closed, b: closed } }], retry });
    expect((await post('text', 'x')).body).toMatchObject({ kind: 'unreachable', delivery: 'not-sent' });
    const late = await proxyWith({ request: [{ parallel: { a: calling(slow), b: calling(slow) } }], timeout: '1s' });
    expect((await late.post('text', 'x')).body).toMatchObject({ kind: 'timeout', delivery: 'unknown' });
  });

  it('gathers an error status and a branch that runs out of its own time', async () => {
    const service = await backend(({ url }, response) =>
      url === '/slow/' ? never() : ((response.statusCode = url === '/gone/' ? 404 : 200), 'ok'),
    );
    const parallel = {
      a: calling(service, '/gone'),
      b: calling(service, '/slow', { timeout: '300ms' }),
      c: calling(service),
    };
    const request = [
      { parallel, gatherFailures: true },
      { payload: '{{ $var.a.fault.status }} {{ $var.b.fault.kind }} {{ $var.c }}' },
    ];
    await (await proxyWith({ request })).post('text', 'x').expect(200, '404 timeout ok');
  });

  it.each(['loopback', { send: { http: CLOSED } }])('refuses %j in a branch', async (step) => {
    const config = { proxies: { p: { from: { http: '/' }, request: [{ parallel: { a: [step] } }] } } };
    expect(await problemsOf(config)).toEqual([expect.stringContaining('parallel.a[0] cannot be used inside parallel')]);
  });
});

describe('forEach', () => {
  it('runs as many at once as it is told, and keeps their order and every digit', async () => {
    let [open, most] = [0, 0];
    const fourHaveCome = times(2, () => reversingBarrier(4));
    const service = await backend(async ({ body }, response) => {
      most = Math.max(most, ++open);
      await fourHaveCome[Math.floor((service.requests.length - 1) / 4)]();
      open--;
      response.setHeader('content-type', 'application/json').end(body);
    });
    const { post } = await proxyWith({ request: [{ forEach: '$.lines', concurrency: 4, steps: calling(service) }] });
    const lines = `[${times(8, (n) => `{"id":1234567890123456789${n}}`)}]`;
    await post('json', `{"lines":${lines}}`).expect(200, lines);
    expect(most).toBe(4);
  });

  it.each([
    ['$.a', 'json', '{}', '[]'],
    ['$.a', 'json', '{"a":{"n":1}}', '[{"n":1}]'],
    ['$..n', 'json', '{"n":"x","a":{"n":2}}', '["x",2]'],
    ['//a', 'xml', '<r/>', '<results></results>'],
    [
      '//*[@n]',
      'xml',
      '<r xmlns:p="u"><p:a n="1"/><b n="2"/></r>',
      '<results><p:a xmlns:p="u" n="1"/><b n="2"/></results>',
    ],
    ['//@n', 'xml', '<r n="&lt;"/>', '<results><result>&lt;</result></results>'],
  ])('%s on %s %s', async (forEach, type, body, expected) => {
    await (await proxyWith({ request: [{ forEach, steps: [] }] })).post(type, body).expect(200, expected);
  });

  it('leaves out what is dropped, gathers what fails, and keeps mislabelled text as text', async () => {
    const cases = [
      { equals: 0, then: ['drop'] },
      { equals: 1, then: [{ fail: 'no' }] },
    ];
    const steps = [
      { switch: '$var.index', cases },
      { payload: '1],[2', contentType: 'text/plain' },
      { set: { contentType: 'application/json' } },
    ];
    const { post } = await proxyWith({ request: [{ forEach: '$', steps, gatherFailures: true }] });
    const fault = { kind: 'bad-request', status: 400, message: 'no', delivery: 'not-sent' };
    await post('json', '[1,2,3]').expect(200, [{ fault }, '1],[2']);
  });

  it('takes 10,000 items, and no more', async () => {
    const { post } = await proxyWith({ request: [{ forEach: '$', steps: [{ payload: '{"n":{{ $ }}}' }] }] });
    expect((await post('json', JSON.stringify(times(10_000, Number)))).body).toEqual(times(10_000, (n) => ({ n })));
    await post('json', JSON.stringify(times(10_001, Number))).expect(413);
  });
});

describeOn(EACH_PROTOCOL, 'a message that is split onto a queue', (site) => {
  it('is acknowledged only when every part is confirmed', async () => {
    const [orders, lines, peer, release] = [unique('orders'), unique('lines'), await site.peer(), latch()];
    const gate = await backend(({ text }) => (text === '3' ? release.opened.then(() => text) : text));
    const { messages } = await peer.collect(lines);
    const steps = [...calling(gate), { call: { queue: lines, oneWay: true } }];
    const proxy = { from: { queue: orders }, request: [{ forEach: '$', steps }, 'drop'] };
    const first = await bridgeOn(site, { proxy }, { shutdownGrace: '1ms' });
    await peer.send(orders, { text: '[1,2,3]', persistent: true });
    await until(() => messages.length === 2 && gate.requests.length === 3);
    await first.close();
    release.open();
    await bridgeOn(site, { proxy });
    await until(() => messages.length === 5);
    expect(messages.map(({ text }) => text)).toEqual(['1', '2', '1', '2', '3']);
  });
});
