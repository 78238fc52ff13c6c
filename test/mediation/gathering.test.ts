import { describe, expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { CLOSED, problemsOf, proxyWith } from './support.js';

describe('branches', () => {
  it('are gathered as XML, with a message that is JSON converted', async () => {
    const parallel = { a: [{ payload: '<a/>' }, 'done', { payload: '<never/>' }], b: [], c: ['drop'] };
    const request = [{ parallel, gather: { as: 'xml', root: 'all' } }, { setHeader: { Count: '{{ $var.gathered }}' } }];
    await (
      await proxyWith({ request })
    )
      .post('json', { b: 1 })
      .expect(200, '<all><a/><b>1</b></all>')
      .expect('Count', '2');
  });

  it('answer the caller only once all have ended', async () => {
    const service = await backend();
    const parallel = { a: [{ payload: 'first' }, 'respond'], b: [{ call: { http: service.url } }, 'respond'] };
    await (await proxyWith({ request: [{ parallel }, { payload: 'never' }] })).post('text', 'x').expect(200, 'first');
    expect(service.requests).toHaveLength(1);
  });

  it('go on when one with fault steps fails, whose fault then stands', async () => {
    const service = await backend();
    const failing = [{ onFault: [{ log: 'seen' }] }, { call: { http: CLOSED } }];
    const request = [{ parallel: { failing, other: [{ call: { http: service.url } }] }, concurrency: 1 }];
    const { post, logs } = await proxyWith({ request, fault: [{ log: 'seen' }] });
    await post('text', 'x').expect(/unreachable/);
    expect([service.requests.length, logs.filter(({ msg }) => msg === 'seen').length]).toEqual([1, 1]);
  });

  it('are refused as soon as their results are over the limit together', async () => {
    const steps = [{ log: 'item' }];
    const request = [{ forEach: '$.a', within: '$.a', steps, gather: { as: 'json' } }];
    const { post, logs } = await proxyWith({ request, limits: { maxBody: '64KiB' } });
    await post('json', { a: Array(1000).fill(0), rest: 'x'.repeat(10_000) }).expect(413);
    expect(logs.filter(({ msg }) => msg === 'item').length).toBeLessThan(10);
  });

  it.each([
    [['done'], 'is only for steps of parallel or forEach'],
    [[{ parallel: { a: [] }, share: true }], 'needs a concurrency of 1'],
    [[{ parallel: { a: [] }, gather: { as: 'xml', merge: true } }], 'only for JSON'],
    [[{ forEach: '$.a', within: '/a', steps: [], gather: false }], 'one kind of path'],
  ])('refuse %j', async (request, reason) => {
    expect(await problemsOf({ proxies: { p: { from: { http: '/' }, request } } })).toEqual([
      expect.stringContaining(reason),
    ]);
  });
});

describeOn([ACTIVEMQ], 'branches of a one-way message', (site) => {
  it('do not let it be acknowledged when one answers with an error status, after another has answered', async () => {
    const [peer, queue] = [await site.peer(), unique('Split')];
    const service = await backend((_request, response) => void response.writeHead(400).end());
    const parallel = { good: ['respond'], bad: [{ call: { http: service.url } }, 'respond'] };
    await bridgeOn(site, { p: { from: { queue }, request: [{ parallel }] } });
    await peer.send(queue, { text: 'x' });
    expect((await (await peer.collect(`${queue}.DLQ`)).next()).text).toBe('x');
  });

  it.each([[[]], [['respond']]])(
    'do not let it be acknowledged when fault steps %j have seen a failure',
    async (onFault) => {
      const [peer, queue] = [await site.peer(), unique('Split')];
      const parallel = { good: [], bad: [{ onFault }, { fail: 'no' }] };
      const request = [{ parallel, gather: { as: 'json', first: 1, wait: '1s' } }, 'drop'];
      await bridgeOn(site, { p: { from: { queue }, request } });
      const parked = await peer.collect(`${queue}.DLQ`);
      await peer.send(queue, { text: '{}' });
      expect((await parked.next()).text).toBe('{}');
    },
  );
});
