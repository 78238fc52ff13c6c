import { expect, it } from 'vitest';
import { backend, bridgeOn, bridgeProcess, configWith, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { describeOn, KAFKA } from '../support/sites.js';

describeOn([KAFKA], 'a record that may have crashed the bridge', (site) => {
  it('is parked after retry.deliveries, and the records beside it are not', async () => {
    const peer = await site.peer();
    const queue = await peer.newTopic('fatal');
    await peer.sendAll(queue, [{ text: 'before' }, { text: 'fatal' }, { text: 'after' }]);
    let running;
    const service = await backend(({ text }) => (text === 'fatal' ? void running.child.kill('SIGKILL') : 'ok'));
    const proxies = { out: { from: { queue }, to: { http: service.url }, retry: { deliveries: 3 } } };
    const settings = { url: site.url, heartbeat: '2s' };
    const calls = (wanted) => service.requests.filter(({ text }) => text === wanted).length;
    for (let crashes = 1; crashes <= 3; crashes++) {
      const onStart = (started) => (running = started);
      await bridgeProcess(configWith(settings, proxies), { waitUntilReady: false, onStart }).catch(() => undefined);
      await until(() => calls('fatal') === crashes);
    }

    const { seen } = await bridgeOn(settings, proxies);
    await until(async () => (await peer.group(`replyway.${queue}`, queue)).committed[0] === 3);
    expect(seen.deadLetter).toMatchObject([{ fault: { kind: 'poison' } }]);
    expect(await (await peer.collect(`${queue}.DLQ`)).next()).toMatchObject({ text: 'fatal' });
    expect(calls('fatal')).toBe(3);
    expect(Math.min(calls('before'), calls('after'))).toBeGreaterThan(0);
  }, 120_000);

  it('is not suspected after a clean stop, however often it was left unfinished', async () => {
    const peer = await site.peer();
    const name = await peer.newTopic('unfinished');
    await peer.send(name, { text: 'waiting' });
    const connection = await connectTo(site.url);
    const marks = [];
    const receiver = { onMessage: ({ redelivered }) => marks.push(redelivered), onEnded: () => undefined };
    for (const round of times(3, Number)) {
      const subscription = await connection.consume({ source: { type: 'queue', name }, prefetch: 1 }, receiver);
      await until(() => marks.length > round);
      await subscription.close();
    }
    expect(marks).toEqual([false, false, false]);
  });
});
