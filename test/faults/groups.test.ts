// Message groups when one of them is stuck, and when the connection is lost.
import { expect, it } from 'vitest';
import { bridgeFor, bridgeOn, configWith, latch } from '../support/bridges.js';
import { inGroup, metricOf, numbered, sendAll, statusBackend } from '../support/consuming.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, AMQP10, describeOn, EACH_PROTOCOL, linkTo, OPENWIRE, unique } from '../support/sites.js';

describeOn([...OPENWIRE, ...AMQP10], 'a group whose first message gets 503', (site) => {
  it('holds up no other group, and stays in order', async () => {
    const queue = unique('in');
    const peer = await site.peer();
    let isBusy = true;
    const service = await statusBackend((text) => (text === 'a0' && isBusy ? 503 : 200));
    await sendAll(peer, queue, numbered(100, 'a'), inGroup('a'));
    await sendAll(peer, queue, numbered(5, 'b'), inGroup('b'));
    const retry = { attempts: 'forever', maxDelay: '100ms' };
    await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url }, retry } });
    await until(() => service.taken.length === 5);
    isBusy = false;
    await until(async () => (await peer.stats(queue)).messages === 0);
    expect(service.taken).toEqual([...numbered(5, 'b'), ...numbered(100, 'a')]);
  });
});

describeOn([ACTIVEMQ], 'a stuck group', (site) => {
  it('is read ahead only within the memory budget', async () => {
    const queue = unique('in');
    const peer = await site.peer();
    const service = await statusBackend(() => 503);
    await sendAll(peer, queue, numbered(200, 'x'.repeat(10_000)), inGroup('a'));
    const limits = { maxBody: '20KiB', maxBuffered: '1MiB' };
    const retry = { delay: '20ms', maxDelay: '20ms' };
    const bridge = await bridgeOn(site, {
      proxy: { from: { queue, concurrency: 8 }, to: { http: service.url }, limits, retry },
    });
    await until(() => service.requests.length > 20);
    const waiting = await metricOf(bridge, 'waiting_messages');
    expect(waiting).toBeGreaterThan(16);
    expect(waiting * 10_000).toBeLessThan(0.6 * 2 ** 20);
  });
});

describeOn(OPENWIRE, 'a stuck group whose two instances stop together', (site) => {
  it('stays in order, though the other instance still has a call to finish', async () => {
    const queue = unique('in');
    const peer = await site.peer();
    const start = (service) =>
      bridgeOn(site, {
        proxy: { from: { queue, concurrency: 8 }, to: { http: service.url }, retry: { attempts: 'forever' } },
      });
    await sendAll(peer, queue, numbered(50, 'a'), inGroup('a'));
    const holder = await start(await statusBackend((text) => (text === 'other' ? 200 : 503)));
    await until(async () => (await metricOf(holder, 'waiting_messages')) === 49);

    const released = latch();
    const slowService = await statusBackend(() => released.opened);
    const other = await start(slowService);
    await sendAll(peer, queue, ['other', 'other']);
    await until(() => slowService.requests.length > 0);
    await other.admin.post('/api/proxies/proxy/pause').expect(200);
    await holder.close();
    await until(async () => (await peer.stats(queue)).consumers === 1);
    released.open(200);
    await other.close();

    const service = await statusBackend();
    await start(service);
    await until(async () => (await peer.stats(queue)).messages === 0);
    expect(service.taken.filter((text) => text !== 'other')).toEqual(numbered(50, 'a'));
  });
});

/** Loses the connection while the first call is in progress, and gives the order in which calls ended. */
async function orderAfterCut(site, from, message, beforeCut) {
  const queue = unique('in');
  const peer = await site.peer();
  const link = await linkTo(site);
  const released = latch();
  const service = await statusBackend(() => (service.requests.length === 1 ? released.opened : 200));
  await peer.declare(queue);
  await sendAll(peer, queue, ['v1', 'v2', 'v3'], message);
  const configOf = (more) =>
    configWith(link.url, { proxy: { from: { queue, ...from, ...more }, to: { http: service.url } } });
  const bridge = await bridgeFor(configOf());
  await until(() => service.requests.length === 1);
  await beforeCut?.(bridge, configOf);
  link.cut();
  await until(() => bridge.logs.filter(({ msg }) => msg.startsWith('connected to')).length === 2);
  // The message has come again once it is either waiting or done.
  await until(async () => (await metricOf(bridge, 'waiting_messages')) > 0 || service.taken.length === 3);
  released.open(200);
  await until(() => service.taken.length === 4);
  return service.taken;
}

describeOn([ACTIVEMQ, ...AMQP10], 'a group whose connection is lost', (site) => {
  it('does not overtake the call that is still in progress', async () => {
    expect(await orderAfterCut(site, {}, inGroup('g'))).toEqual(['v1', 'v1', 'v2', 'v3']);
  });

  it('does not overtake it after a reload either', async () => {
    const reload = (bridge, configOf) => bridge.reload(configOf({ concurrency: 8 }));
    expect(await orderAfterCut(site, {}, inGroup('g'), reload)).toEqual(['v1', 'v1', 'v2', 'v3']);
  });
});

describeOn(EACH_PROTOCOL, 'concurrency 1', (site) => {
  it('keeps the order through a lost connection', async () => {
    expect(await orderAfterCut(site, { concurrency: 1 })).toEqual(['v1', 'v1', 'v2', 'v3']);
  });
});
