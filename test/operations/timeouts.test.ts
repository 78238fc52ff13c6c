import { expect, it } from 'vitest';
import { bridgeOn, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, ALL, describeOn, unique } from '../support/sites.js';
import { failureWith, privateBroker, statusOf } from './support.js';

const proxyTo = (queue) => ({ from: { http: `/${queue}` }, to: { queue }, timeout: '400ms' });
const timeOut = async (bridge, queue) => (await bridge.http.post(`/${queue}`).type('text').send('x').expect(504)).body;

describeOn(ALL, 'a timeout', (site) => {
  it('is put down to a missing consumer only where there is none, and the connection lives on', async () => {
    const [deaf, empty, peer] = [unique('deaf'), unique('empty'), await site.peer()];
    await Promise.all([peer.collect(deaf), peer.declare(empty)]);
    const bridge = await bridgeOn(site, { deaf: proxyTo(deaf), empty: proxyTo(empty) });
    await timeOut(bridge, deaf);
    const { requestId } = await timeOut(bridge, empty);
    expect(await failureWith(bridge, /no consumer/)).toMatchObject({ proxy: 'empty', requestId, kind: 'timeout' });
    expect((await statusOf(bridge)).failures.find(({ proxy }) => proxy === 'deaf').causes).toEqual([]);
    expect(bridge.logs.filter(({ msg }) => /no consumer|lost the connection/.test(msg))).toMatchObject([
      { requestIds: [requestId], msg: `why no reply came: queue ${empty} has no consumer` },
    ]);
  });
});

describeOn([ACTIVEMQ], 'a timeout', (site) => {
  it('names the other correlation id that a reply came with, to operators alone', async () => {
    const queue = unique('confused');
    await (await site.peer()).serve(queue, () => ({ text: 're', correlationId: 'made-up' }));
    const bridge = await bridgeOn(site, { proxy: { ...proxyTo(queue), timeout: '1s' } });
    const problem = await timeOut(bridge, queue);
    const { requestId } = await failureWith(bridge, /another correlation id, "made-up"/);
    expect(bridge.logs.find((line) => line.requestId === requestId).cause).toContain('"made-up"');
    expect([problem.requestId, JSON.stringify(problem).includes('made-up')]).toEqual([requestId, false]);
  });

  it('learns afterwards how late its reply came', async () => {
    const [queue, { open, opened }] = [unique('slow'), latch()];
    await (await site.peer()).serve(queue, () => opened.then(() => ({ text: 're' })));
    const bridge = await bridgeOn(site, { proxy: proxyTo(queue) });
    const { requestId } = await timeOut(bridge, queue);
    open();
    expect(await failureWith(bridge, /it came [\d.]+ m?s after its call ended/)).toMatchObject({
      requestId,
      kind: 'timeout',
    });
    await until(() => bridge.logs.some((line) => line.requestId === requestId && line.lateBy > 0));
  });
});

it('keeps the cause of a timeout in sight through a flood of failures, of which it keeps a bounded number', async () => {
  const bridge = await bridgeOn(privateBroker(), { proxy: { ...proxyTo('nobody'), timeout: '100ms' } });
  await timeOut(bridge, 'nobody');
  await failureWith(bridge, /no consumer/);
  await Promise.all(times(100, () => bridge.http.post('/nobody').set('Replyway-Timeout', 'never').expect(400)));
  await failureWith(bridge, /no consumer/);
  expect((await statusOf(bridge)).failures.length).toBeLessThan(30);
});
