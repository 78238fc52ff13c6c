import { expect, it } from 'vitest';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { describeOn, KAFKA, unique } from '../support/sites.js';

const texts = ({ requests }) => requests.map(({ text }) => text).sort();
const consuming = (from, { url }) => ({ from, to: { http: url } });

describeOn([KAFKA], 'where a subscription to a topic starts', (site) => {
  it('is kept for a durable one on partitions that it never read, and on those added while it was away', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const topic = await peer.newTopic('news', { partitions: 2 });
    await peer.send(topic, { partition: 0, text: 'old' });
    const proxies = { out: consuming({ topic, durable: unique('audit') }, service) };
    await (await bridgeOn(site, proxies)).close();
    await peer.grow(topic, 3);
    const records = times(3, (partition) => ({ partition, text: String(partition) }));
    await peer.sendAll(topic, records, { settings: { 'metadata.max.age.ms': '50' } });
    await bridgeOn(site, proxies);
    await until(() => service.requests.length >= 3);
    expect(texts(service).sort()).toEqual(['0', '1', '2']);
  });

  it('is the end for a durable one whose group already reads another topic', async () => {
    const [peer, service, durable] = [await site.peer(), await backend(), unique('audit')];
    const [first, second] = [await peer.newTopic('first'), await peer.newTopic('second')];
    await peer.send(second, { text: 'old' });
    await bridgeOn(site, { out: consuming({ topic: first, durable }, service) });
    await bridgeOn(site, { out: consuming({ topic: second, durable }, service) });
    await until(async () => (await peer.group(durable, second)).committed[0] === 1);
    await peer.send(second, { text: 'new' });
    await until(() => texts(service).includes('new'));
    expect(texts(service)).toEqual(['new']);
  });

  it('is before the records of a transaction that is still open', async () => {
    const [peer, ofDurable, ofPlain] = [await site.peer(), await backend(), await backend()];
    const topic = await peer.newTopic('open');
    await peer.send(topic, { text: 'old' });
    await peer.send(topic, { key: 'k', text: 'early' }, { transaction: 'open' });
    await bridgeOn(site, {
      durable: consuming({ topic, durable: unique('audit') }, ofDurable),
      plain: consuming({ topic }, ofPlain),
    });
    await peer.commit();
    await peer.send(topic, { key: 'k', text: 'late' });
    for (const service of [ofDurable, ofPlain]) {
      await until(() => texts(service).includes('late'));
      expect(texts(service)).toEqual(['early', 'late']);
    }
  });

  it.each([
    ['durable', { durable: unique('audit') }],
    ['plain', { bookmark: new Map() }],
  ])('is the first record for a %s one whose topic was created, or created again, meanwhile', async (_, options) => {
    const [peer, connection] = [await site.peer(), await connectTo(site.url)];
    const name = unique('late');
    const received = [];
    const endings = [];
    const subscribe = () =>
      connection.consume(
        { source: { type: 'topic', name }, prefetch: 10, ...options },
        { onMessage: ({ body }) => received.push(String(body)), onEnded: (fault) => endings.push(fault) },
      );
    for (const [round, text] of ['first', 'second'].entries()) {
      await expect(subscribe()).rejects.toMatchObject({ kind: 'unroutable' });
      await peer.declare(name);
      // A producer with other settings is a new one, which knows nothing of the earlier topic.
      await peer.send(name, { text }, { settings: { 'client.id': text } });
      await subscribe();
      await until(() => received.includes(text));
      await peer.remove(name);
      await until(() => endings.length > round);
    }
    expect(received).toEqual(['first', 'second']);
  });
});

describeOn([KAFKA], 'a consumer group', (site) => {
  it("shares out a partition that is added to a topic which the group's leader does not read", async () => {
    const [peer, service, consumerGroup] = [await site.peer(), await backend(), unique('billing')];
    const [first, second] = [await peer.newTopic('first'), await peer.newTopic('second')];
    for (const queue of [first, second]) {
      await bridgeOn({ url: site.url, heartbeat: '1s' }, { out: consuming({ queue, consumerGroup }, service) });
    }
    await peer.grow(second, 2);
    await peer.send(second, { partition: 1, text: 'added' }, { settings: { 'metadata.max.age.ms': '50' } });
    await until(() => service.requests.length > 0);
    expect(texts(service)).toEqual(['added']);
  });

  it('hands over a partition whose record is never finished, and commits nothing for it afterwards', async () => {
    const peer = await site.peer();
    const name = await peer.newTopic('stuck', { partitions: 2 });
    const records = times(4, (index) => ({ partition: index % 2, text: String(index) }));
    await peer.sendAll(name, records);
    const join = async () => {
      const held = new Map();
      const onMessage = (received) => held.set(String(received.body), received);
      // A hand-over waits 30 s longer than this.
      const receiver = { onMessage, onEnded: () => undefined, longestAttempt: () => -29_500 };
      await (await connectTo(site.url)).consume({ source: { type: 'queue', name }, prefetch: 4 }, receiver);
      return held;
    };
    const committed = async () => (await peer.group(`replyway.${name}`, name)).committed;
    const ofFirst = await join();
    await until(() => ofFirst.size === 4);
    ofFirst.get('1').ack();
    const ofSecond = await join();
    await until(() => ofSecond.size > 0);
    expect([...ofSecond.keys()]).toEqual(['3']);
    expect([ofFirst.get('2').isRecalled(), ofFirst.get('3').isRecalled()]).toEqual([false, true]);
    for (const text of ['3', '0', '2']) ofFirst.get(text).ack();
    await until(async () => (await committed())[0] === 2);
    expect(await committed()).toEqual({ 0: 2, 1: 1 });
  });
});
