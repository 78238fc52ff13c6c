import { expect, it } from 'vitest';
import { backend, bridgeOn, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeOn, KAFKA, unique } from '../support/sites.js';

const post = (bridge, text) => bridge.http.post('/in').type('text').send(text);
const calling = (queue, reply, more) => ({ in: { from: { http: '/in' }, to: { queue, reply }, ...more } });
const int32 = (number) => Buffer.from([0, 0, 0, number]);

describeOn([KAFKA], 'request and reply on Kafka', (site) => {
  it('creates the reply topic, and crosses no reply between two instances that share it', async () => {
    const peer = await site.peer();
    const topic = await peer.newTopic('orders', { partitions: 3 });
    const proxies = calling(topic, { queue: `${topic}.replies` });
    const bridges = await Promise.all(times(2, () => bridgeOn(site, proxies)));
    await peer.echo(topic);
    const answers = await Promise.all(times(200, (index) => post(bridges[index % 2], `call ${index}`)));
    expect(answers.map(({ text }) => text)).toEqual(times(200, (index) => `call ${index}`));
    expect(bridges.flatMap(({ seen }) => seen.strayReply)).toEqual([]);
  });

  it('gets a reply from a partition that was added later, and never from an aborted transaction', async () => {
    const peer = await site.peer();
    const [topic, replies] = [await peer.newTopic('orders'), await peer.newTopic('replies')];
    const bridge = await bridgeOn({ url: site.url, heartbeat: '1s' }, calling(topic, { queue: replies }));
    const answer = post(bridge, 'ask').then();
    const { correlationId } = await (await peer.collect(topic)).next();
    await peer.send(replies, { correlationId, text: 'aborted' }, { transaction: 'abort' });
    await peer.grow(replies, 2);
    await peer.send(
      replies,
      { correlationId, text: 'meant', partition: 1 },
      { settings: { 'metadata.max.age.ms': '50' } },
    );
    expect((await answer).text).toBe('meant');
  });

  it("passes a caller's own id, and takes only the reply that has it", async () => {
    const peer = await site.peer();
    const topic = await peer.newTopic('orders');
    const reply = { queue: unique('replies'), passCorrelationId: true, uniqueIds: true };
    const bridge = await bridgeOn(site, calling(topic, reply));
    const answer = post(bridge, 'ask').set('X-Correlation-Id', 'order-7').then();
    expect(await (await peer.collect(topic)).next()).toMatchObject({ correlationId: 'order-7' });
    await peer.sendAll(reply.queue, [
      { correlationId: 'order-8', text: 'for another' },
      { correlationId: 'order-7', text: 'for this' },
    ]);
    expect((await answer).text).toBe('for this');
    expect(bridge.seen.strayReply).toEqual([]);
  });

  it('reports its own late reply', async () => {
    const [peer, late] = [await site.peer(), latch()];
    const topic = await peer.newTopic('orders');
    const bridge = await bridgeOn(site, calling(topic, { queue: unique('replies') }, { timeout: '500ms' }));
    await peer.serve(topic, () => late.opened.then(() => ({ text: 'late' })));
    await post(bridge, 'ask').expect(504);
    late.open();
    expect(await until(() => bridge.seen.strayReply[0])).toMatchObject({
      reason: 'late',
      parkedOn: expect.stringMatching(/LATE$/),
    });
  });

  it.each([
    ['spring', 'kafka_correlationId', 'kafka_replyTopic', 'kafka_replyPartition', int32(2)],
    ['quarkus', 'REPLY_CORRELATION_ID', 'REPLY_TOPIC', 'REPLY_PARTITION', int32(2)],
    ['nestjs', 'kafka_correlationId', 'kafka_replyTopic', 'kafka_replyPartition', '2'],
    [{ correlationId: 'zilla:id', replyTo: 'zilla:to', replyPartition: 'p' }, 'zilla:id', 'zilla:to', 'p', '2'],
  ])('answers and calls by the headers of %j', async (replyHeaders, id, replyTo, partition, two) => {
    const peer = await site.peer();
    const [front, back] = await Promise.all(times(2, () => peer.newTopic('requests')));
    const replies = await peer.newTopic('replies', { partitions: 3 });
    const to = { queue: back, reply: { queue: replies } };
    await bridgeOn({ url: site.url, replyHeaders }, { relay: { from: { queue: front }, to } });
    const binaryId = Buffer.from('00ff10e2a9c3000102fe', 'hex');
    await peer.send(front, {
      key: 'order-7',
      text: 'ping',
      headers: [
        [id, binaryId],
        [replyTo, replies],
        [partition, two],
      ],
    });

    const { properties } = await (await peer.collect(back)).next();
    expect(properties[replyTo]).toBe(replies);
    expect(properties).not.toHaveProperty(partition);
    await peer.send(replies, { text: 'pong', partition: 0, headers: [[id, properties[id]]] });
    const { messages } = await peer.collect(replies);
    const reply = await until(() => messages.find((record) => record.partition === 2));
    expect(reply).toMatchObject({ text: 'pong', key: 'order-7' });
    expect(reply.headers).toContainEqual([id, binaryId]);
    expect('kafka_nest-is-disposed' in reply.properties).toBe(replyHeaders === 'nestjs');
  });

  it("carries an error in NestJS's header, both ways", async () => {
    const peer = await site.peer();
    const [ours, theirs, replies] = await Promise.all(times(3, () => peer.newTopic('nest')));
    const { url } = await backend((_request, response) => void response.writeHead(404).end('no such order'));
    const bridge = await bridgeOn(
      { url: site.url, replyHeaders: 'nestjs' },
      { ...calling(theirs, { queue: unique('replies') }), service: { from: { queue: ours }, to: { http: url } } },
    );
    await peer.serve(theirs, () => ({ properties: { 'kafka_nest-err': '{"message":"broken"}' } }));
    await post(bridge, 'ask').expect(500, '{"message":"broken"}');
    await peer.send(ours, { text: 'ask', correlationId: '1', replyTo: replies });
    const { properties, text } = await (await peer.collect(replies)).next();
    expect(properties['kafka_nest-err']).toBe('no such order');
    expect(text).toBeFalsy();
  });

  it("takes NestJS's mark for the end of a stream for no reply", async () => {
    const peer = await site.peer();
    const [topic, replies] = [await peer.newTopic('nest'), await peer.newTopic('replies')];
    const bridge = await bridgeOn({ url: site.url, replyHeaders: 'nestjs' }, calling(topic, { queue: replies }));
    const requests = await peer.collect(topic);
    const end = { 'kafka_nest-is-disposed': '\0', 'kafka_nest-no-response': '\0' };
    const answers = times(2, () => post(bridge, 'ask').expect(200, 'value').then());
    for (const { correlationId } of [await requests.next(), await requests.next()]) {
      await peer.send(replies, { correlationId, text: 'value' });
      await peer.send(replies, { correlationId, properties: end });
    }
    await Promise.all(answers);
    // Strays are reported in order, so the first one shows that the marks were none.
    await peer.send(replies, { correlationId: requests.messages[0].correlationId, text: 'again' });
    await until(() => bridge.seen.strayReply.length > 0);
    expect(await (await peer.collect(`${replies}.LATE`)).next()).toMatchObject({ text: 'again' });
  });
});
