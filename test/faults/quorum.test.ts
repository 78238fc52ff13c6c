import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeFor, bridgeOn, configWith, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeOn, describeOnOwn, QUORUM, RABBITS, unique } from '../support/sites.js';

describeOn([QUORUM], 'dead letters', (site) => {
  const looking = async (queue, deadLetter) => {
    const service = await backend((_, response) => ((response.statusCode = 400), ''));
    const from = { queue, deadLetter, concurrency: 1 };
    const bridge = await bridgeOn(site, { orders: { from, to: { http: service.url } } });
    const list = async (limit) => (await bridge.admin.get(`/api/proxies/orders/dead-letters?limit=${limit}`)).body;
    return { bridge, list };
  };

  it('are all there, in order, after more listings and searches than the delivery limit', async () => {
    const [queue, peer] = [unique('orders'), await site.peer()];
    const { bridge, list } = await looking(queue, undefined);
    for (const text of times(8, String)) await peer.send(queue, { text });
    await until(() => bridge.seen.deadLetter.length === 8);
    const { letters } = await list(100);
    for (let round = 0; round < 22; round++) expect((await list(3)).letters).toEqual(letters.slice(0, 3));
    await bridge.admin
      .post('/api/proxies/orders/dead-letters/replay')
      .send({ ids: ['none'] })
      .expect(200);
    expect(letters.map(({ body }) => body)).toEqual(times(8, String));
    expect((await list(100)).letters).toEqual(letters);
  });

  it("outlast a look on another system's queue, which allows no return at all", async () => {
    const [theirs, copied, peer] = [unique('theirs'), unique('copied'), await site.peer()];
    await peer.channel.assertQueue(theirs, { arguments: { 'x-delivery-limit': 0 } });
    await peer.declare(copied);
    for (const text of times(250, String)) await peer.send(theirs, { text, userId: 'guest', CC: [copied] });
    const { bridge, list } = await looking(unique('orders'), theirs);
    expect((await list(2)).letters).toMatchObject([{ body: '0' }, { body: '1' }]);
    await bridge.admin
      .post('/api/proxies/orders/dead-letters/replay')
      .send({ ids: ['none'] })
      .expect(200);
    const { stdout } = await replyway([
      'dead-letters',
      'list',
      theirs,
      '--broker',
      site.url,
      '--json',
      '--limit',
      '300',
    ]);
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).body),
    ).toEqual(times(250, String));
    expect([(await peer.stats(theirs)).messages, (await peer.stats(copied)).messages]).toEqual([250, 250]);
  });
});

describeOn([QUORUM], 'AMQP 1.0', (site) => {
  it('is refused at the start, with the URL to use', async () => {
    const broker = { url: site.url.replace('amqp', 'amqp10'), username: 'guest', password: 'guest' };
    await expect(bridgeOn(broker, { proxy: { from: { http: '/' }, to: { queue: 'q' } } })).rejects.toThrow(
      /RabbitMQ 4.*use amqp:\/\//,
    );
  });
});

describeOn(RABBITS, 'a stream', (site) => {
  it('is refused as a source, and says why', async () => {
    const [queue, peer, service] = [unique('stream'), await site.peer(), await backend()];
    await peer.channel.assertQueue(queue, { arguments: { 'x-queue-type': 'stream' } });
    const config = configWith(site, { proxy: { from: { queue }, to: { http: service.url } } });
    const { admin } = await bridgeFor(config, { waitUntilReady: false });
    expect((await admin.get('/readyz').expect(503)).text).toContain('it is a stream');
  });
});

describeOnOwn(
  QUORUM,
  'an outage that outlasts the consumer timeout many times',
  (site) => {
    it.each([1, 8])('loses nothing at a concurrency of %i', async (concurrency) => {
      const [queue, peer, taken] = [unique('orders'), await site.peer(), []];
      await peer.channel.assertQueue(queue, { arguments: { 'x-delivery-limit': 2 } });
      for (const text of times(20, String)) await peer.send(queue, { text, persistent: true });
      let mendedAt, timeoutsInOutage;
      const service = await backend(({ text }, response) => {
        mendedAt ??= performance.now() + 4000;
        if (performance.now() < mendedAt) response.statusCode = 503;
        else if (taken.push(text) === 1) timeoutsInOutage = bridge.logs.filter(({ msg }) => msg.includes('timed out'));
        return '';
      });
      const bridge = await bridgeOn(site, { proxy: { from: { queue, concurrency }, to: { http: service.url } } });
      // This broker looks ten times a second, and may look in the instant of an acknowledgement. It then delivers again.
      await until(() => new Set(taken).size === 20);
      if (concurrency === 1) expect([...new Set(taken)]).toEqual(times(20, String));
      expect(timeoutsInOutage).toHaveLength(1);
      expect(bridge.logs.filter(({ msg }) => msg.includes('lost the connection'))).toEqual([]);
      await until(async () => (await peer.stats(queue)).messages === 0);
      await bridge.close();
    });

    it('gives back what it holds when it stops', async () => {
      const [queue, peer] = [unique('orders'), await site.peer()];
      await peer.declare(queue);
      const service = await backend(({ text }, response) => ((response.statusCode = text === 'held' ? 503 : 200), ''));
      const retry = { attempts: 'forever' };
      const bridge = await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url }, retry } });
      await peer.send(queue, { text: 'held' });
      await until(() => bridge.logs.some(({ msg }) => msg.includes('timed out')));
      for (const text of times(30, String)) await peer.send(queue, { text });
      await until(() => service.requests.filter(({ text }) => text !== 'held').length === 30);
      await bridge.close();
      await until(async () => (await peer.stats(queue)).messages === 1);
      expect((await (await peer.collect(queue)).next()).text).toBe('held');
    });
  },
  { consumerTimeout: 500 },
);
