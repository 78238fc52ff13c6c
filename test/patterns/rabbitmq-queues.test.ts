import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeOn, RABBITS, unique } from '../support/sites.js';

describeOn(RABBITS, 'queue options', (site) => {
  /** Declares a queue as its service would, which fails unless one that exists has the same options. */
  async function declareAsService(queue, options) {
    const peer = await site.peer();
    await peer.channel.checkQueue(queue);
    await peer.channel.assertQueue(queue, options);
  }
  const consuming = async (from, status = 200) => ({
    proxy: { from, to: { http: (await backend((_, response) => ((response.statusCode = status), ''))).url } },
  });

  it.each([
    [{ durable: false }, { durable: false }],
    [{ type: 'quorum' }, { arguments: { 'x-queue-type': 'quorum' } }],
    [
      { type: 'classic', autoDelete: true, arguments: { 'x-max-priority': 9, 'x-overflow': 'reject-publish' } },
      {
        autoDelete: true,
        arguments: { 'x-queue-type': 'classic', 'x-max-priority': 9, 'x-overflow': 'reject-publish' },
      },
    ],
  ])('declares a source with %j', async (declare, asService) => {
    const queue = unique('orders');
    await bridgeOn(site, await consuming({ queue, declare }));
    await declareAsService(queue, asService);
    await expect(declareAsService(queue, { ...asService, maxLength: 1 })).rejects.toThrow(/inequivalent/);
  });

  it('declares a target and its reply queue, and loses no message that found the target missing', async () => {
    const [queue, replies, declare] = [unique('orders'), unique('replies'), { durable: false }];
    const { http } = await bridgeOn(site, {
      send: { from: { http: '/send' }, to: { queue, declare, oneWay: true } },
      call: { from: { http: '/call' }, to: { queue, reply: { queue: replies, exclusive: true, declare } } },
    });
    await Promise.all(times(20, () => http.post('/send').send('one').expect(202)));
    for (const name of [queue, replies]) await declareAsService(name, declare);
    expect(await (await site.peer()).stats(queue)).toMatchObject({ messages: 20 });
  });

  it('leaves a queue that exists as it is, and with `declare: false` waits for one', async () => {
    const [queue, peer] = [unique('orders'), await site.peer()];
    const waiting = await bridgeFor(configWith(site, await consuming({ queue, declare: false })), {
      waitUntilReady: false,
    });
    await until(() => /no queue/.test(waiting.problems().join()));
    await peer.channel.assertQueue(queue, { durable: false });
    await waiting.ready();
    await bridgeOn(site, await consuming({ queue, declare: { type: 'quorum' } }));
    expect(await peer.stats(queue)).toMatchObject({ consumers: 2 });
  });

  it("gives dead letters their source's type, and none of its limits", async () => {
    const [queue, declare] = [unique('orders'), { type: 'quorum', arguments: { 'x-max-length': 5 } }];
    const { seen } = await bridgeOn(site, await consuming({ queue, declare }, 400));
    await (await site.peer()).send(queue, { text: 'one' });
    await until(() => seen.deadLetter.length === 1);
    await declareAsService(`${queue}.DLQ`, { arguments: { 'x-queue-type': 'quorum' } });
  });

  it("gives the broker's reason for an argument that it refuses", async () => {
    const to = { queue: unique('orders'), oneWay: true, declare: { arguments: { 'x-max-length': 'many' } } };
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to } });
    const { body } = await http.post('/').send('one').expect(502);
    expect(body).toMatchObject({
      kind: 'refused',
      delivery: 'not-sent',
      detail: expect.stringContaining('x-max-length'),
    });
  });
});

describeOn(RABBITS, 'a reply-to with a slash', (site) => {
  it('names a queue if there is one, and otherwise an exchange and a key', async () => {
    const [queue, exchange, behind, peer] = [unique('orders'), unique('desk'), unique('behind'), await site.peer()];
    const { seen } = await bridgeOn(site, { proxy: { from: { queue }, to: { http: (await backend()).url } } });
    const [named, bound] = [await peer.collect(`${exchange}/two`), await peer.collect(behind)];
    await peer.channel.assertExchange(exchange, 'topic');
    await peer.channel.bindQueue(behind, exchange, '#');

    await peer.send(queue, { text: 'for the queue', replyTo: `${exchange}/two` });
    expect((await named.next()).text).toBe('for the queue');
    for (const replyTo of [`${exchange}/till/4`, `topic://${exchange}/till.4`, `/${behind}`]) {
      await peer.send(queue, { text: replyTo, replyTo });
      expect((await bound.next()).text).toBe(replyTo);
    }
    await peer.send(queue, { text: 'for nobody', replyTo: `${unique('missing')}/two` });
    expect((await until(() => seen.deadLetter[0])).fault.kind).toBe('reply-undeliverable');
  });
});

const [RABBIT, ACTIVEMQ] = ['amqp://127.0.0.1:1', 'tcp://127.0.0.1:1'];
it.each([
  [ACTIVEMQ, { queue: 'a', declare: { durable: false } }, /from\.declare needs RabbitMQ/],
  [ACTIVEMQ, { queue: 'a', reply: { jmsClient: true } }, /reply\.jmsClient needs RabbitMQ/],
  [RABBIT, { queue: 'a', declare: { type: 'quorum', durable: false } }, /needs "type: classic"/],
  [RABBIT, { queue: 'a', declare: { type: 'stream' } }, /cannot be "stream" for a source/],
  [RABBIT, { queue: 'a', declare: { arguments: { 'x-queue-type': 'quorum' } } }, /set "type" beside it/],
  [RABBIT, { queue: 'a', declare: { durabel: false } }, /durabel.*durable/],
  [RABBIT, { topic: 'a', declare: true }, /needs a named queue or a durable subscription/],
])('refuses on %s the source %j', (url, from, reason) =>
  expect(bridgeOn(url, { proxy: { from, to: { http: 'http://127.0.0.1:1' } } })).rejects.toThrow(reason),
);
