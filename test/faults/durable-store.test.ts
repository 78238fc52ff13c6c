// Durable subscriptions on ActiveMQ's JDBC store, which keeps only the last acknowledgement.
import { expect, it } from 'vitest';
import { bridgeOn, latch } from '../support/bridges.js';
import { numbered, sendAll, statusBackend } from '../support/consuming.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, ACTIVEMQ_AMQP, ACTIVEMQ_STOMP, describeOn, describeOnOwn, unique } from '../support/sites.js';

describeOnOwn(
  ACTIVEMQ_STOMP,
  'a durable subscription on a JDBC store',
  (site, broker) => {
    it('gets its unfinished message again after the broker restarts, over each protocol', async () => {
      const topic = unique('news');
      const peer = await site.peer();
      let isUp = false;
      const readers = [];
      for (const url of [site.url, site.address.nativeUrl, `amqp10://127.0.0.1:${site.address.amqp10}`]) {
        const service = await statusBackend((text) => (text === 'm1' && !isUp ? 500 : 200));
        const from = { topic, durable: unique('reader') };
        const retry = { attempts: 'forever', delay: '50ms', maxDelay: '50ms' };
        const bridge = await bridgeOn(url, { proxy: { from, to: { http: service.url }, retry } });
        readers.push({ service, bridge });
      }
      await sendAll(peer, { topic }, ['m0', 'm1', 'm2', 'm3']);
      // By the tenth try, any acknowledgement of the others has been stored.
      await until(() => readers.every(({ service }) => service.taken.length === 3 && service.triesOf('m1') >= 10));
      await broker.kill();
      await until(() => readers.every(({ bridge }) => bridge.problems().length > 0));
      await broker.relaunch();
      isUp = true;
      await until(() => readers.every(({ service }) => service.taken.includes('m1')));
      expect(readers.map(({ service }) => service.triesOf('m0'))).toEqual([1, 1, 1]);
    });
  },
  { setups: ['JdbcStore'] },
);

describeOn([ACTIVEMQ, ACTIVEMQ_AMQP], 'a durable subscription', (site) => {
  it('goes on past a slow message, and acknowledges all once that is done', async () => {
    const topic = unique('news');
    const peer = await site.peer();
    const released = latch();
    const service = await statusBackend((text) => (text === 'slow' ? released.opened : 200));
    const proxies = {
      proxy: { from: { topic, durable: unique('reader'), concurrency: 4 }, to: { http: service.url } },
    };
    await (await bridgeOn(site, proxies)).close();
    await sendAll(peer, { topic }, ['slow', ...numbered(100)]);
    const first = await bridgeOn(site, proxies);
    await until(() => service.taken.length === 100);
    released.open(200);
    await until(() => first.seen.ended.length === 101);
    await first.close();
    await sendAll(peer, { topic }, ['last']);
    await bridgeOn(site, proxies);
    await until(() => service.taken.includes('last'));
    expect(service.taken).toHaveLength(102);
  });
});
