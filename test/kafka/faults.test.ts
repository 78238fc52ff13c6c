import { afterEach, expect, it, onTestFinished } from 'vitest';
import { backend, bridgeOn, bridgeProcess, configWith, folderWith, latch, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { startRedis } from '../support/redis.js';
import { describeOnOwn, KAFKA, unique } from '../support/sites.js';

const post = (bridge, text) => bridge.http.post('/in').type('text').send(text);
const texts = (messages) => messages.map(({ text }) => text);

/** The number of replicas that a Produce request asks for, which follows the client's id and a null. */
function acksIn(request) {
  if (request.length < 26 || request.readInt16BE(4) !== 0 || !request.includes('replyway', 14)) return undefined;
  return request.readInt16BE(14 + request.readInt16BE(12) + 2);
}

describeOnOwn(KAFKA, 'faults between the bridge and Kafka', (site, broker) => {
  const [{ link }] = broker.nodes;
  afterEach(() => {
    link.onData = undefined;
    link.up();
  });

  it('asks for all replicas, and stores each record once and in order although confirmations are lost', async () => {
    const peer = await site.peer();
    const name = await peer.newTopic('retries');
    const connection = await connectTo(broker.linkedUrl);
    const acks = [];
    let losesAnswer = false;
    link.onData = (chunk, direction) => {
      if (direction === 'out' && acksIn(chunk) !== undefined) losesAnswer = acks.push(acksIn(chunk)) % 2 === 1;
      if (direction === 'out' || !losesAnswer || !chunk.includes(name)) return chunk;
      losesAnswer = false;
      // Garbage ends only the socket that it comes on.
      return Buffer.from('000000040fffffff', 'hex');
    };
    for (let round = 0; round < 4; round++) {
      const messages = times(25, (index) => ({ body: Buffer.from(String(25 * round + index)), properties: {} }));
      await Promise.all(messages.map((message) => connection.send({ type: 'queue', name }, message).confirmed));
    }
    expect(acks).toEqual(times(8, () => -1));
    const { messages } = await peer.collect(name);
    await until(() => messages.length >= 100);
    expect(texts(messages)).toEqual(times(100, String));
    expect(await peer.partitions(name)).toMatchObject([{ end: 100 }]);
  });

  it('says what became of a send when Kafka goes, and gets the reply and the topic record that came meanwhile', async () => {
    const peer = await site.peer();
    const [topic, replies] = [await peer.newTopic('orders'), unique('replies')];
    const [prices, service] = [await peer.newTopic('prices'), await backend()];
    const bridge = await bridgeOn(broker.linkedUrl, {
      plain: { from: { topic: prices }, to: { http: service.url } },
      in: { from: { http: '/in' }, to: { queue: topic, reply: { queue: replies } }, retry: { attempts: 1 } },
      once: { from: { http: '/once' }, to: { queue: topic, oneWay: true }, retry: { attempts: 1 } },
    });
    const requests = await peer.collect(topic);
    const answer = post(bridge, 'ask').then();
    const { correlationId } = await requests.next();
    // Once a later record of the partition is confirmed, the request has been too.
    await bridge.http.post('/once').expect(202);

    link.onData = (chunk) => (chunk.includes('in doubt') ? link.down() : chunk);
    const inDoubt = await bridge.http.post('/once').type('text').send('in doubt').expect(503);
    const refused = await post(bridge, 'refused').expect(503);
    expect([inDoubt.body.delivery, refused.body.delivery]).toEqual(['unknown', 'not-sent']);
    await peer.send(replies, { correlationId, text: 'meanwhile' });
    await peer.send(prices, { text: 'price' });
    link.up();
    await until(() => texts(service.requests).includes('price'));
    expect((await answer).text).toBe('meanwhile');
    expect(texts(requests.messages).filter((text) => text === 'ask')).toHaveLength(1);
  });

  it('fails a subscription whose connection is lost while it joins its group', async () => {
    const name = await (await site.peer()).newTopic('joining');
    const connection = await connectTo(broker.linkedUrl);
    link.onData = (chunk) => (chunk.includes('cooperative-sticky') ? link.down() : chunk);
    const receiver = { onMessage: () => undefined, onEnded: () => undefined };
    const joining = connection.consume({ source: { type: 'queue', name }, prefetch: 1 }, receiver);
    await expect(joining).rejects.toMatchObject({ kind: 'broker-down' });
  });

  it('finds a frozen Kafka by its heartbeat, and consumes again once it answers', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const queue = await peer.newTopic('frozen');
    const settings = { url: broker.linkedUrl, heartbeat: '1s' };
    const bridge = await bridgeOn(settings, { out: { from: { queue }, to: { http: service.url } } });
    link.freeze();
    await peer.send(queue, { text: 'meanwhile' });
    await until(() => bridge.problems().join().includes('the connection was lost'));
    link.up();
    await until(() => service.requests.length === 1);
  });

  it('goes on with a durable subscription after a moment in which all its sockets fell silent for good', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const topic = await peer.newTopic('silent');
    const from = { topic, durable: unique('audit') };
    await bridgeOn({ url: broker.linkedUrl, heartbeat: '1s' }, { out: { from, to: { http: service.url } } });
    link.freeze();
    link.up();
    await peer.send(topic, { text: 'after' });
    await until(async () => (await peer.group(from.durable, topic)).committed[0] === 1);
    expect(texts(service.requests)).toEqual(['after']);
  });

  it('asks again to join its group when no answer comes', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const queue = await peer.newTopic('unanswered');
    await peer.send(queue, { text: 'waiting' });
    let joins = 0;
    // The first request only fetches the member's id.
    link.onData = (chunk) => (chunk.includes('cooperative-sticky') && ++joins === 2 ? undefined : chunk);
    await bridgeOn({ url: broker.linkedUrl, heartbeat: '1s' }, { out: { from: { queue }, to: { http: service.url } } });
    await until(() => service.requests.length === 1);
    expect(joins).toBeGreaterThan(2);
  });

  it("neither starts nor commits a lost partition's records, and keeps its partitions through a backend's outage", async () => {
    const [peer, released] = [await site.peer(), latch()];
    const [topic, waiting] = [await peer.newTopic('lost'), await peer.newTopic('waiting')];
    const settings = { url: site.url, heartbeat: '2s' };
    const consuming = (queue, { url }) => ({ from: { queue }, to: { http: url }, timeout: '5m' });
    const ofFrozen = await backend(() => released.opened.then(() => 'ok'));
    const [ofHealthy, down] = [await backend(), await backend()];
    down.close();
    for (const name of [topic, waiting])
      await peer.sendAll(
        name,
        times(5, (index) => ({ key: 'k', text: String(index) })),
      );

    const frozen = await bridgeProcess(configWith(settings, { out: consuming(topic, ofFrozen) }));
    onTestFinished(() => void frozen.child.kill('SIGCONT'));
    await until(() => ofFrozen.requests.length === 1);
    const patient = await bridgeOn(settings, { out: consuming(waiting, down) });
    await until(() => patient.seen.retry.length > 0);
    frozen.child.kill('SIGSTOP');
    await bridgeOn(settings, { out: consuming(topic, ofHealthy) });
    const stateOf = (name) => peer.group(`replyway.${name}`, name);
    await until(async () => (await stateOf(topic)).committed[0] === 5);

    // A whole session has passed since the outage began.
    expect(await stateOf(waiting)).toMatchObject({ members: [[0]] });
    const recovered = await backend(undefined, { port: Number(new URL(down.url).port) });
    released.open();
    frozen.child.kill('SIGCONT');
    await until(async () => (await stateOf(topic)).members.length === 2);
    await frozen.stop('SIGTERM');
    expect(texts(ofFrozen.requests)).toEqual(['0']);
    expect((await stateOf(topic)).committed[0]).toBe(5);
    await until(async () => (await stateOf(waiting)).committed[0] === 5);
    expect(texts(recovered.requests)).toEqual(times(5, String));
  });

  it('finds the result of an accepted call whose instance has died', async () => {
    const peer = await site.peer();
    const [topic, replies] = [await peer.newTopic('orders'), await peer.newTopic('replies', { partitions: 2 })];
    const redis = await startRedis(await folderWith());
    onTestFinished(() => redis.stop());
    const proxy = (http, timeout) => ({ from: { http }, to: { queue: topic, reply: { queue: replies } }, timeout });
    const config = configWith(
      site,
      { in: proxy('/in', '5m'), brief: proxy('/brief', '3s') },
      { redis: { url: redis.url } },
    );
    const dying = await bridgeProcess(config);
    const accept = async (path) =>
      (await dying.http.post(path).set('Prefer', 'respond-async').type('text').send(path).expect(202)).headers.location;
    const [location, ofBrief] = [await accept('/in'), await accept('/brief')];
    await dying.stop('SIGKILL');
    const requests = await peer.collect(topic);
    for (const { text, correlationId } of [await requests.next(), await requests.next()]) {
      await peer.send(replies, { correlationId, text: `reply to ${text}` });
    }

    const successor = await bridgeOn(site, config.proxies, { redis: config.redis });
    await successor.http.get(location).set('Prefer', 'wait=25').expect(200, 'reply to /in');
    await successor.http.get(ofBrief).set('Prefer', 'wait=25').expect(200, 'reply to /brief');
  });
});
