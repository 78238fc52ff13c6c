import { setImmediate as endOfTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, latch, times } from '../support/bridges.js';

import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { describeOn, KAFKA, unique } from '../support/sites.js';

const consuming = (queue, url, from, more) => ({ out: { from: { queue, ...from }, to: { http: url }, ...more } });
const texts = ({ requests }) => requests.map(({ text }) => text);
const committed = async (peer, topic, group = `replyway.${topic}`) => (await peer.group(group, topic)).committed;

describeOn([KAFKA], 'consuming from Kafka', (site) => {
  it('copies keys, odd headers and tombstones whole, and shows them to steps and backends', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const [from, to] = await Promise.all(times(2, () => peer.newTopic('copy')));
    const request = [{ setHeader: { 'X-Key': '{{ $message.group }}' } }];
    await bridgeOn(site, {
      copy: { from: { queue: from }, to: { queue: to, oneWay: true } },
      ...consuming(from, service.url, { consumerGroup: unique('web') }, { request }),
    });
    const headers = [
      ['twice', Buffer.from('a')],
      ['twice', Buffer.from('b')],
      ['nothing', null],
      ['number', Buffer.from([0, 0, 0, 7])],
      ['not-utf8', Buffer.from([0xff, 0xfe])],
      ['a.b-c:d é', Buffer.from('ü')],
      ['type', Buffer.from('order')],
      ['__TypeId__', Buffer.from('com.example.Order')],
      ['content-type', Buffer.from('application/cloudevents+json')],
    ];
    const records = [
      { key: Buffer.from([0, 0xff]), text: '{}', headers },
      { key: 'gone' },
      { key: '', text: '' },
      { key: 'bytes:00', text: 'looks escaped' },
      { bytes: Buffer.from([0xff, 0]) },
    ];
    await peer.sendAll(from, records);
    const [originals, copies] = [await peer.collect(from), await peer.collect(to)];
    await until(() => [originals.messages, copies.messages, service.requests].every(({ length }) => length === 5));
    const contentOf = ({ keyBytes, bytes, headers: all }) => ({
      keyBytes,
      bytes,
      headers: all.filter(([name]) => name !== 'X-Request-Id'),
    });
    expect(copies.messages.map(contentOf)).toEqual(expect.arrayContaining(originals.messages.map(contentOf)));
    const withKey = (key) => service.requests.find(({ headers: seen }) => seen['x-key'] === key);
    expect(withKey('bytes:00ff').headers).toMatchObject({ twice: 'a, b', number: 'bytes:00000007' });
    const typeOf = (text) => service.requests.find((seen) => seen.text === text).headers['content-type'];
    expect(typeOf('looks escaped')).toBe('text/plain; charset=utf-8');
    expect(typeOf('\uFFFD\0')).not.toBe(typeOf('looks escaped'));
    expect(withKey('gone')).toMatchObject({ text: '', headers: { 'kafka-tombstone': 'true' } });
  });

  it("runs one key's messages in order and others beside them, and commits only behind finished work", async () => {
    const [peer, slow] = [await site.peer(), latch()];
    const topic = await peer.newTopic('keys');
    const service = await backend(async ({ text }) => (text === 'slow 0' && (await slow.opened), 'ok'));
    const ofKey = (key, count) => times(count, (index) => ({ key, text: `${key} ${index}` }));
    await peer.sendAll(topic, [...ofKey('early', 2), ...ofKey('slow', 50), ...ofKey('fast', 50)]);
    await bridgeOn(site, consuming(topic, service.url, { concurrency: 4 }));
    await until(() => service.requests.length === 53);
    await until(async () => (await committed(peer, topic))[0] === 2);
    slow.open();
    await until(async () => (await committed(peer, topic))[0] === 102);
    for (const key of ['slow', 'fast']) {
      expect(texts(service).filter((text) => text.startsWith(key))).toEqual(ofKey(key, 50).map(({ text }) => text));
    }
  });

  it('runs again after a restart only what was unfinished', async () => {
    const peer = await site.peer();
    const topic = await peer.newTopic('restart');
    const stuck = await backend(({ text }) => (['3', '20'].includes(text) ? undefined : 'ok'));
    await peer.sendAll(
      topic,
      times(40, (index) => ({ text: String(index) })),
    );
    const first = await bridgeOn(site, consuming(topic, stuck.url), { shutdownGrace: '100ms' });
    await until(() => first.seen.ended.length === 38);
    await first.close();
    const service = await backend();
    await bridgeOn(site, consuming(topic, service.url));
    await until(async () => (await committed(peer, topic))[0] === 40);
    expect(texts(service).sort()).toEqual(['20', '3']);
  });

  it('hands partitions over between instances with no repeat, and never runs a key twice at once', async () => {
    const peer = await site.peer();
    const topic = await peer.newTopic('shared', { partitions: 4 });
    const [running, overlaps, done] = [new Set(), [], []];
    const answer = async ({ text }) => {
      const [key] = text.split(' ');
      if (running.has(key)) overlaps.push(text);
      running.add(key);
      await endOfTurn();
      running.delete(key);
      done.push(text);
      return 'ok';
    };
    const [one, other] = [await backend(answer), await backend(answer)];
    const sent = [];
    const sendUntil = (condition) =>
      until(async () => {
        const records = times(64, (index) => ({
          key: `k${index % 16}`,
          text: `k${index % 16} ${sent.length + index}`,
        }));
        sent.push(...records.map(({ text }) => text));
        await peer.sendAll(topic, records);
        return condition();
      });
    const first = await bridgeOn(site, consuming(topic, one.url), { shutdownGrace: '20s' });
    const joining = bridgeOn(site, consuming(topic, other.url));
    await sendUntil(() => other.requests.length > 50);
    await joining;
    await first.close();
    await until(() => done.length >= sent.length);
    const byKey = (list) => Object.groupBy(list, (text) => text.split(' ')[0]);
    expect(byKey(done)).toEqual(byKey(sent));
    expect(overlaps).toEqual([]);
  });

  it('shares a group with a Java consumer, and takes partitions that are added', async () => {
    const [peer, service, consumerGroup] = [await site.peer(), await backend(), unique('mixed')];
    const topic = await peer.newTopic('mixed', { partitions: 2 });
    await bridgeOn({ url: site.url, heartbeat: '1s' }, consuming(topic, service.url, { consumerGroup }));
    const java = await peer.collect(topic, { group: consumerGroup, settings: { 'heartbeat.interval.ms': '200' } });
    const shares = async () => (await peer.group(consumerGroup, topic)).members.map(({ length }) => length).join();
    await until(async () => (await shares()) === '1,1');
    await peer.grow(topic, 4);
    await until(async () => (await shares()) === '2,2');
    const settings = { 'metadata.max.age.ms': '50' };
    await peer.sendAll(
      topic,
      times(4, (partition) => ({ partition, text: String(partition) })),
      { settings },
    );
    await until(() => service.requests.length === 2 && java.messages.length === 2);
    expect([...texts(service), ...java.messages.map(({ text }) => text)].sort()).toEqual(['0', '1', '2', '3']);
  });

  it('delivers no aborted record, commits past the markers, and starts over where records were deleted', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const topic = await peer.newTopic('transactions');
    const send = (text, transaction) =>
      peer.sendAll(
        topic,
        times(2, () => ({ text })),
        { transaction },
      );
    await send('deleted');
    await peer.trim(topic, 0, 2);
    await send('aborted early', 'abort');
    await send('first', 'commit');
    await bridgeOn(site, consuming(topic, service.url, { concurrency: 1 }));
    await send('aborted', 'abort');
    await send('second', 'commit');
    await send('aborted last', 'abort');
    await until(async () => (await committed(peer, topic))[0] === 17);
    expect(texts(service)).toEqual(['first', 'first', 'second', 'second']);
  });

  it.each(['gzip', 'snappy', 'lz4', 'zstd'])('passes over a record that %s expands beyond the limit', async (codec) => {
    const peer = await site.peer();
    const name = await peer.newTopic('bomb', { configs: { 'max.message.bytes': '3000000' } });
    const large = Buffer.alloc(17 * 2 ** 20);
    const medium = Buffer.from(times(1_500_000, (index) => index % 251));
    const settings = {
      'compression.type': codec,
      'max.request.size': '30000000',
      'batch.size': '25000000',
      'linger.ms': '50',
    };
    const records = [
      { text: 'before' },
      { key: 'k', bytes: large, correlationId: 'c' },
      { bytes: medium },
      { text: 'after' },
    ];
    await peer.sendAll(name, records, { settings });
    const got = [];
    const receiver = { onMessage: (received) => got.push(received), onEnded: () => undefined };
    await (await connectTo(site.url)).consume({ source: { type: 'queue', name }, prefetch: 10 }, receiver);
    await until(() => got.length === 4);
    expect([String(got[0].body), got[1].body.length, got[2].body.equals(medium), String(got[3].body)]).toEqual([
      'before',
      0,
      true,
      'after',
    ]);
    expect(got[1]).toMatchObject({
      group: 'k',
      correlationId: 'c',
      unreadable: expect.stringContaining(`keeps it as ${name}:0:1`),
    });
  });

  it('parks a record with too many headers, and goes on', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const topic = await peer.newTopic('headers');
    await peer.sendAll(topic, [{ text: 'odd', headers: times(10_001, () => ['', null]) }, { text: 'next' }]);
    const { seen } = await bridgeOn(site, consuming(topic, service.url));
    await until(async () => (await committed(peer, topic))[0] === 2);
    expect(texts(service)).toEqual(['next']);
    expect(seen.deadLetter).toMatchObject([{ fault: { message: expect.stringContaining('more than 10000 headers') } }]);
  });

  it('reads only so far ahead of an unfinished record that one commit can note the rest', async () => {
    const name = await (await site.peer()).newTopic('window');
    const [connection, source] = [await connectTo(site.url), { type: 'queue', name }];
    await Promise.all(
      times(16_010, () => connection.send(source, { body: Buffer.alloc(0), properties: {} }).confirmed),
    );
    const readAllBut = async (unfinished, count) => {
      const offsets = [];
      const onMessage = ({ messageId, ack }) => {
        if (offsets.push(Number(messageId.split(':')[2])) !== unfinished) ack();
      };
      const subscription = await connection.consume({ source, prefetch: 100 }, { onMessage, onEnded: () => undefined });
      await until(() => offsets.length >= count);
      await subscription.close();
      return offsets;
    };
    expect(await readAllBut(1, 16_000)).toHaveLength(16_000);
    expect(await readAllBut(undefined, 11)).toEqual([0, ...times(10, (index) => 16_000 + index)]);
  });

  it('repeats and loses nothing through reloads, on a queue and on a plain topic', async () => {
    const [peer, ofQueue, ofTopic] = [await site.peer(), await backend(), await backend()];
    const topic = await peer.newTopic('reloads', { partitions: 2 });
    const configOf = (concurrency) =>
      configWith(
        site,
        {
          ...consuming(topic, ofQueue.url, { concurrency }),
          plain: { from: { topic, concurrency }, to: { http: ofTopic.url } },
        },
        { shutdownGrace: '20s' },
      );
    const bridge = await bridgeFor(configOf(1));
    const records = times(300, (index) => ({ key: `k${index % 7}`, text: String(index) }));
    for (const round of [0, 1, 2]) {
      await Promise.all([
        peer.sendAll(topic, records.slice(100 * round, 100 * round + 100)),
        bridge.reload(configOf(2 + round)),
      ]);
    }
    for (const service of [ofQueue, ofTopic]) {
      await until(() => service.requests.length >= 300);
      expect(Object.groupBy(texts(service), (text) => text % 7)).toEqual(
        Object.groupBy(times(300, String), (text) => text % 7),
      );
    }
    expect((await peer.group(`replyway.${topic}`, topic)).members).toEqual([[0, 1]]);
  });

  it('takes batches of a set size, each from where the last ended', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const topic = await peer.newTopic('batches');
    await peer.sendAll(
      topic,
      times(7, (index) => ({ key: 'k', text: String(index) })),
    );
    await bridgeOn(site, consuming(topic, service.url, { batches: { schedule: '200ms', size: 3 } }));
    await until(async () => (await committed(peer, topic))[0] === 7);
    expect(texts(service)).toEqual(times(7, String));
  });

  it('says that its topic is missing, and consumes once it is there', async () => {
    const [peer, service, topic] = [await site.peer(), await backend(), unique('missing')];
    const bridge = await bridgeFor(configWith(site, consuming(topic, service.url)), { waitUntilReady: false });
    expect(bridge.problems().join()).toContain(`Kafka has no topic ${topic}`);
    await peer.declare(topic);
    await peer.send(topic, { text: 'first' });
    await until(() => service.requests.length === 1);
    await peer.remove(topic);
    await until(() => bridge.problems().join().includes(`Kafka has no topic ${topic}`));
    await peer.declare(topic);
    await peer.send(topic, { text: 'second' });
    await until(() => texts(service).includes('second'));
  });
});
