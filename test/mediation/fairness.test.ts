import { describe, expect, it } from 'vitest';
import { backend, times } from '../support/bridges.js';
import { proxyWith } from './support.js';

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
