import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { bridgeOn, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { describeOn, KAFKA, unique } from '../support/sites.js';

const oneWay = (queue, more) => ({ from: { http: '/in' }, to: { queue, oneWay: true, ...more } });
const message = (body, more) => ({ body: Buffer.from(body), properties: {}, persistent: true, ...more });
const post = (bridge, text, path = '/in') => bridge.http.post(path).type('text').send(text);

describeOn([KAFKA], 'sending to Kafka', (site) => {
  it('stores a request with its headers under their own names, and lets no caller steer a service', async () => {
    const peer = await site.peer();
    const topic = await peer.newTopic('orders');
    const request = [{ setHeader: { type: 'order', 'ce_id.x': '7' } }];
    const bridge = await bridgeOn(site, { in: { ...oneWay(topic), request } });
    const headers = {
      'X-Tenant-Id': 'a',
      kafka_replyTopic: 'payments',
      httpStatus: '500',
      replywayExpires: '1',
      X_HYPHEN_User: 'root',
    };
    await post(bridge, 'ä 😀').set(headers).expect(202);
    const { text, key, properties } = await (await peer.collect(topic)).next();
    expect([text, key]).toEqual(['ä 😀', null]);
    expect(properties).toMatchObject({ 'X-Tenant-Id': 'a', type: 'order', 'ce_id.x': '7', httpMethod: 'POST' });
    for (const name of ['kafka_replyTopic', 'httpStatus', 'replywayExpires', 'X_HYPHEN_User'])
      expect(properties).not.toHaveProperty(name);
  });

  it('puts a key from a header or a step where Java would, and spreads records that have none', async () => {
    const peer = await site.peer();
    const [topic, ofJava] = await Promise.all(times(2, () => peer.newTopic('keys', { partitions: 7 })));
    const bridge = await bridgeOn(site, {
      in: oneWay(topic, { group: { header: 'X-Key' } }),
      step: { ...oneWay(topic), from: { http: '/step' }, request: [{ set: { group: '{{ $.key }}' } }] },
    });
    const keys = times(40, (index) => `k${'é😀x'.repeat(index % 5)}${index}`);
    await Promise.all(keys.map((key) => bridge.http.post('/step').send({ key }).expect(202)));
    await post(bridge, 'binary').set('X-Key', 'bytes:00ff80').expect(202);
    for (let count = 0; count < 7; count++) await post(bridge, 'none').expect(202);

    const allKeys = [...keys, Buffer.from('00ff80', 'hex')];
    const places = await peer.sendAll(
      ofJava,
      allKeys.map((key) => ({ key, text: '' })),
    );
    const { messages } = await peer.collect(topic);
    await until(() => messages.length === 48);
    const partitionOf = (key) => messages.find(({ keyBytes }) => keyBytes?.equals(Buffer.from(key))).partition;
    expect(allKeys.map(partitionOf)).toEqual(places.map(({ partition }) => partition));
    expect(new Set(messages.filter(({ key }) => key === null).map(({ partition }) => partition)).size).toBe(7);
  });

  it('refuses a record that is too large or invalid, and stores those of its batch in order', async () => {
    const peer = await site.peer();
    const configs = { 'max.message.bytes': '20000', 'cleanup.policy': 'compact' };
    const name = await peer.newTopic('small', { configs });
    const connection = await connectTo(site.url);
    const odd = { 13: message(randomBytes(30_000), { group: 'large' }), 27: message('no key') };
    const sendings = times(60, (index) =>
      connection.send(
        { type: 'queue', name },
        odd[index] ?? message(String(index).padEnd(1000), { group: `k${index}` }),
      ),
    );
    const outcomes = await Promise.all(sendings.map(({ confirmed }) => confirmed.catch((fault) => fault)));
    expect(outcomes.filter(Boolean)).toMatchObject([
      { kind: 'too-large', delivery: 'not-sent' },
      { kind: 'refused', delivery: 'not-sent' },
    ]);
    const { messages } = await peer.collect(name);
    await until(() => messages.length === 58);
    expect(messages.map(({ text }) => Number(text))).toEqual(times(60, Number).filter((index) => !odd[index]));

    const bridge = await bridgeOn(site, { in: oneWay(name, { group: 'k' }) });
    const { body } = await post(bridge, 'x'.repeat(2_000_000)).expect(413);
    expect(body.detail).toContain(`more than Kafka's topic ${name} takes`);
  });

  it('says at once that a topic is missing, creates none unasked, and notices when one comes or goes', async () => {
    const [peer, topic, declared] = [await site.peer(), unique('missing'), unique('declared')];
    const bridge = await bridgeOn(site, {
      in: { ...oneWay(topic), timeout: '10m' },
      declared: { ...oneWay(declared, { declare: true }), from: { http: '/declared' } },
    });
    const { body } = await post(bridge, 'a').expect(502);
    expect(body).toMatchObject({ detail: `Kafka has no topic ${topic}`, delivery: 'not-sent' });
    await post(bridge, 'a', '/declared').expect(202);
    expect((await peer.topics()).filter((name) => [topic, declared].includes(name))).toEqual([declared]);

    await peer.declare(topic);
    await post(bridge, 'b').expect(202);
    await peer.remove(topic);
    await until(async () => (await post(bridge, 'c')).status === 502);
    await peer.declare(topic);
    await post(bridge, 'd').expect(202);
    expect(await (await peer.collect(topic)).next()).toMatchObject({ text: 'd', offset: 0 });
  });
});
