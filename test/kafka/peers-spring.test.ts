// Spring for Kafka on its default settings, as a service and as a caller.
import { expect, it } from 'vitest';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { describeOn, KAFKA } from '../support/sites.js';

const NAMES = times(20, (index) => `Zoë ${index}`);
const GREETINGS = NAMES.map((name) => `Hello ${name}`);
const greeter = () => backend(({ text }) => `Hello ${text}`);

describeOn([KAFKA], 'a @KafkaListener with @SendTo', (site) => {
  async function springService(options?) {
    const peer = await site.peer();
    const queue = await peer.newTopic('spring', { partitions: 3 });
    await peer.serveWithSpring(queue, options);
    return { peer, to: { queue, reply: { queue: `${queue}.replies` } } };
  }

  it('answers the callers of two instances that share a reply topic, and reads their headers', async () => {
    const { to } = await springService();
    const bridges = await Promise.all(times(2, () => bridgeOn(site, { greet: { from: { http: '/' }, to } })));
    const replies = await Promise.all(
      NAMES.map((name, index) => bridges[index % 2].http.post('/').type('text').send(name).expect(200)),
    );
    expect(replies.map(({ text }) => text)).toEqual(GREETINGS);
    await bridges[0].http.post('/').set('X-Greeting', 'Moin').type('text').send('Ann').expect(200, 'Moin Ann');
    expect(bridges.flatMap(({ seen }) => seen.strayReply)).toEqual([]);
  });

  it('reads JSON as the class that the proxy names, whichever a caller names', async () => {
    const { to } = await springService({ json: true });
    const { http } = await bridgeOn(site, {
      quote: { from: { http: '/' }, to: { ...to, properties: { __TypeId__: 'Spring$Order' } } },
    });
    const response = await http.post('/').set('__TypeId__', 'java.lang.String').send({ item: 'tea', count: 2 });
    expect(response).toMatchObject({ status: 200, body: { item: 'tea', total: 6 } });
  });

  it('answers a ReplyingKafkaTemplate through a proxy from topic to topic', async () => {
    const { peer, to } = await springService();
    const [queue, replyTopic] = [await peer.newTopic('front'), await peer.newTopic('answers')];
    await bridgeOn(site, { relay: { from: { queue }, to } });
    expect(await peer.callWithSpring(queue, NAMES, { replyTopic })).toEqual(GREETINGS);
  });
});

describeOn([KAFKA], 'a ReplyingKafkaTemplate', (site) => {
  async function springCaller(service, from?) {
    const peer = await site.peer();
    const queue = await peer.newTopic('spring', { partitions: 3 });
    const replyTopic = await peer.newTopic('answers', { partitions: 3 });
    await bridgeOn(site, { serve: { from: { queue, ...from }, to: { http: service.url } } });
    return (values, options?) => peer.callWithSpring(queue, values, { replyTopic, ...options });
  }

  it('gets the reply to each of its binary ids, and on the partition that it names', async () => {
    const call = await springCaller(await greeter());
    expect(await call(NAMES)).toEqual(GREETINGS);
    expect(await call(NAMES, { replyPartition: 2 })).toEqual(GREETINGS);
  });

  it('reads a JSON reply as the class that the proxy names', async () => {
    const service = await backend(({ text }, response) => {
      const { item, count } = JSON.parse(text);
      response.setHeader('Content-Type', 'application/json').end(JSON.stringify({ item, total: count * 3, extra: 1 }));
    });
    const reply = { properties: { __TypeId__: 'Spring$Quote' } };
    const call = await springCaller(service, { contentType: 'application/json', reply });
    expect(await call([{ item: 'tea', count: 2 }], { json: true })).toEqual([{ item: 'tea', total: 6 }]);
    expect(service.requests[0].headers['content-type']).toBe('application/json');
  });
});
