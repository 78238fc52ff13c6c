// What the timeout of a proxy with steps says was being waited for.
import { expect, it } from 'vitest';
import { bridgeOn } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { byPath, routed } from './error-backends.js';

describeOn([ACTIVEMQ], 'a timeout', (site) => {
  it('names the call that hung, and not the queue that was next', async () => {
    const [{ at, url }, queue] = [await byPath(), unique('Orders')];
    const audit = { call: at('hang') };
    const lists = {
      plain: [audit],
      gathered: [{ parallel: { audit: [audit] }, gatherFailures: true }],
      dropped: [{ parallel: { audit: [{ onFault: ['drop'] }, audit] } }, { call: { queue } }],
      caught: [{ try: [audit], catch: [] }],
      thenWorker: [
        { try: [audit], catch: [] },
        { if: '$message.body', matches: '(a+)+b' },
      ],
    };
    const proxies = Object.entries(lists).map(([name, request]) => [name, { request, to: { queue }, timeout: '1s' }]);
    const { http, logs } = await bridgeOn(site, routed(Object.fromEntries(proxies)));
    await Promise.all(
      Object.keys(lists).map(async (name) => {
        const { body } = await http.post(`/${name}`).expect(504);
        expect([name, body.detail]).toEqual([name, expect.stringMatching(/^no reply from the backend within/)]);
        expect(logs.find(({ proxy, level }) => proxy === name && level === 40)).toMatchObject({
          step: expect.stringContaining(`${name}.request[0]`),
          cause: `it was waiting for ${url}/hang`,
        });
      }),
    );
  });

  it('names an earlier call that left the queue little time', async () => {
    const [{ at, url }, queue] = [await byPath(), unique('Orders')];
    const request = [{ try: [{ call: at('hang'), timeout: '1200ms' }], catch: [] }];
    const { http, seen } = await bridgeOn(site, routed({ p: { request, to: { queue }, timeout: '1800ms' } }));
    const { body } = await http.post('/p').expect(504);
    expect(body.detail).toMatch(/after an earlier call had taken/);
    expect(JSON.stringify(body)).not.toContain(url);
    expect(seen.ended[0].fault.cause).toContain(`the call to ${url}/hang at proxies.p.request[0].try[0] took`);
  });

  it('says that nothing was sent where only a look-up hung', async () => {
    const { at } = await byPath();
    const request = [{ try: [{ call: at('hang', { method: 'GET' }), into: 'x' }], catch: [] }];
    const { http } = await bridgeOn(
      site,
      routed({ p: { request, to: { queue: unique('Orders') }, timeout: '600ms' } }),
    );
    expect((await http.post('/p').expect(504)).body.delivery).toBe('not-sent');
  });
});
