// What Kafka's own Java producer writes crosses whole, and its consumer reads what the bridge writes.
import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeOn, KAFKA } from '../support/sites.js';

const PARTITIONS = 7;

/** Resolves with the first `count` records of a topic. */
async function recordsOf(peer, topic, count) {
  const { messages } = await peer.collect(topic);
  await until(() => messages.length >= count, `${count} records on ${topic}`);
  return messages;
}

describeOn([KAFKA], "Kafka's Java client", (site) => {
  async function relay(options?) {
    const peer = await site.peer();
    const [source, target] = [await peer.newTopic('in', options), await peer.newTopic('out', options)];
    await bridgeOn(site, { relay: { from: { queue: source }, to: { queue: target, oneWay: true } } });
    return { peer, source, target };
  }

  it('is read in each of its codecs', async () => {
    const { peer, source, target } = await relay();
    // A batch of 500 KB takes several blocks of each codec, and random bytes make a block that is stored as it is.
    const values = [...times(20, (index) => Buffer.from(`größe ${index} `.repeat(2000))), randomBytes(100_000)];
    const codecs = ['gzip', 'snappy', 'lz4', 'zstd'];
    for (const codec of codecs) {
      const records = values.map((bytes) => ({ key: codec, bytes }));
      await peer.sendAll(source, records, { settings: { 'compression.type': codec, 'batch.size': 900_000 } });
    }
    const arrived = await recordsOf(peer, target, codecs.length * values.length);
    for (const codec of codecs) {
      const own = arrived.filter(({ key }) => key === codec);
      expect(own.map(({ bytes }, index) => bytes.equals(values[index]))).toEqual(values.map(() => true));
    }
  });

  it('gets its keys, headers and tombstones back from topic to topic', async () => {
    const { peer, source, target } = await relay();
    const headers = [
      ['X-Shop', Buffer.from('nörd')],
      ['binary', Buffer.from([0, 255, 10])],
      ['nothing', null],
      ['empty', Buffer.alloc(0)],
      ['twice', Buffer.from('1')],
      ['twice', Buffer.from('2')],
      ['a.b c', Buffer.from('odd name')],
      ['__proto__', Buffer.from('own')],
    ];
    const sent = [
      { key: Buffer.from('größe'), bytes: Buffer.from('text'), headers },
      { key: Buffer.from([0, 255, 128]), bytes: Buffer.from([255, 0]) },
      { key: Buffer.from('bytes:00'), bytes: Buffer.from('a key that looks escaped') },
      { key: Buffer.alloc(0), bytes: Buffer.from('an empty key') },
      { key: null, bytes: Buffer.from('no key') },
      { key: Buffer.from('tombstone'), bytes: null },
      { key: Buffer.from('empty value'), bytes: Buffer.alloc(0) },
    ];
    await peer.sendAll(source, sent);
    const arrived = await recordsOf(peer, target, sent.length);
    expect(arrived.map(({ keyBytes, bytes }) => ({ key: keyBytes, bytes }))).toEqual(
      expect.arrayContaining(sent.map(({ key, bytes }) => ({ key, bytes }))),
    );
    const names = headers.map(([name]) => name);
    expect(arrived.find(({ text }) => text === 'text').headers.filter(([name]) => names.includes(name))).toEqual(
      headers,
    );
  });

  it('finds each key on the partition that it would choose itself', async () => {
    const peer = await site.peer();
    const queue = await peer.newTopic('keyed', { partitions: PARTITIONS });
    const keys = times(60, (index) => `${'größe😀'.slice(0, index % 6)}${index}`);
    const request = [{ set: { group: '{{ $.key }}' } }];
    const { http } = await bridgeOn(site, { send: { from: { http: '/' }, request, to: { queue, oneWay: true } } });
    await Promise.all(keys.map((key) => http.post('/').send({ key }).expect(202)));
    const ours = await recordsOf(peer, queue, keys.length);
    const javas = await peer.sendAll(
      queue,
      keys.map((key) => ({ key, text: '' })),
    );
    const partitionOf = (key) => ours.find((record) => record.key === key).partition;
    expect(keys.map(partitionOf)).toEqual(javas.map(({ partition }) => partition));
  });

  it('reaches an HTTP backend with its key, its headers and its tombstones', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const queue = await peer.newTopic('events');
    const request = [{ setHeader: { 'X-Key': '{{ $message.group }}' } }];
    await bridgeOn(site, { deliver: { from: { queue }, request, to: { http: service.url } } });
    const headers = [
      ['X-Shop', 'north'],
      ['binary', Buffer.from([0, 255, 10])],
      ['nothing', null],
    ];
    await peer.sendAll(queue, [{ key: 'k-7', text: 'größe', headers }, { key: 'k-7' }]);
    await until(() => service.requests.length === 2);
    expect(service.requests).toMatchObject([
      { text: 'größe', headers: { 'x-key': 'k-7', 'x-shop': 'north' } },
      { text: '', headers: { 'x-key': 'k-7', 'kafka-tombstone': 'true' } },
    ]);
  });
});
