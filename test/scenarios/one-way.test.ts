import { expect, it } from 'vitest';
import { backend, bridgeOn, latch } from '../support/bridges.js';
import { until } from '../support/processes.js';
import {
  ACTIVEMQ_AMQP,
  ALL,
  AMQP10,
  ARTEMIS,
  describeOn,
  JMS,
  OPENWIRE,
  RABBITMQ,
  STOMP,
  unique,
} from '../support/sites.js';

describeOn(ALL, 'one-way messages', (site) => {
  it('answers 202 for a persistent message with no reply-to and no expiry', async () => {
    const [queue, peer] = [unique('orders'), await site.peer()];
    await peer.declare(queue);
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/orders' }, to: { queue, oneWay: true } } });
    await http.post('/orders').send({ id: 1 }).expect(202);
    const message = await (await peer.collect(queue)).next();
    expect(message).toMatchObject({ text: '{"id":1}', persistent: true });
    expect([message.replyTo, message.timeToLive]).toEqual([undefined, undefined]);
  });

  it('forwards a message with no reply-to, in its own delivery mode', async () => {
    const [from, to, peer] = [unique('in'), unique('out'), await site.peer()];
    const { next } = await peer.collect(to);
    await bridgeOn(site, { proxy: { from: { queue: from, concurrency: 1 }, to: { queue: to } } });
    await peer.send(from, { text: 'kept', persistent: true });
    await peer.send(from, { text: 'fleeting' });
    const forwarded = [await next(), await next()];
    expect(forwarded.map(({ text, persistent, replyTo }) => [text, persistent, replyTo]).sort()).toEqual([
      ['fleeting', false, undefined],
      ['kept', true, undefined],
    ]);
  });

  it('leaves a message with the broker until the backend has answered', async () => {
    const [queue, peer, release] = [unique('in'), await site.peer(), latch()];
    const service = await backend(() => release.opened.then(() => 'done'));
    const proxies = { proxy: { from: { queue }, to: { http: service.url } } };
    const first = await bridgeOn(site, proxies, { shutdownGrace: '1ms' });
    await peer.send(queue, { text: 'order', persistent: true });
    await until(() => service.requests.length === 1);
    await first.close();
    release.open();
    const second = await bridgeOn(site, proxies);
    await until(() => second.seen.ended.length === 1);
    await second.close();
    expect(service.requests.map(({ text }) => text)).toEqual(['order', 'order']);
    await until(async () => (await peer.stats(queue)).messages === 0);
  });

  it('dead-letters a message over the size limit whole, and tells its requester', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url }, limits: { maxBody: '1KiB' } } });
    const reply = await (await peer.requester()).call(queue, { text: 'x'.repeat(2000), properties: { order: 'a' } });
    const replywayDelivery = site.name === ARTEMIS ? 'unknown' : 'not-sent';
    expect(reply.properties).toMatchObject({ replywayError: 'too-large', replywayDelivery });
    expect(await (await peer.collect(`${queue}.DLQ`)).next()).toMatchObject({
      text: 'x'.repeat(2000),
      persistent: true,
      properties: {
        order: 'a',
        replywaySource: `queue:${queue}`,
        replywayKind: 'too-large',
        replywayReason: expect.stringContaining('2000 bytes'),
      },
    });
    expect(service.requests).toEqual([]);
  });
});

// Artemis creates again whatever queue it is sent to, so there the reply is delivered.
describeOn([...OPENWIRE, ...STOMP, ACTIVEMQ_AMQP, RABBITMQ], 'a reply that cannot be delivered', (site) => {
  it('tells the requester when the fault is in the reply', async () => {
    const [queue, peer] = [unique('in'), await site.peer()];
    const service = await backend((_request, response) => {
      response.writeHead(200, { 'Content-Type': 'text/plain; charset=klingon' }).end('x');
    });
    await bridgeOn(site, { proxy: { from: { queue, reply: { body: 'text' } }, to: { http: service.url } } });
    const answer = await (await peer.requester()).call(queue, { text: 'order' });
    expect(answer.properties).toMatchObject({ replywayError: 'reply-undeliverable', replywayDelivery: 'sent' });
  });

  it('dead-letters a request whose requester has gone, and serves the next', async () => {
    const [queue, leaver, peer, release] = [unique('in'), await site.peer(), await site.peer(), latch()];
    const service = await backend(() => release.opened.then(() => 'done'));
    await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
    await leaver.send(queue, { text: 'abandoned', replyTo: await leaver.temporaryQueue() });
    await until(() => service.requests.length === 1);
    await leaver.close();
    release.open();
    expect(await (await peer.collect(`${queue}.DLQ`)).next()).toMatchObject({
      text: 'abandoned',
      properties: { replywayKind: 'reply-undeliverable', replywayDelivery: 'sent' },
    });
    expect((await (await peer.requester()).call(queue, { text: 'next' })).text).toBe('done');
  });
});

async function unreadable(site, message) {
  const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
  await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
  await peer.send(queue, { ...message, persistent: true, properties: { origin: queue } });
  const letter = await (await peer.collect(`${queue}.DLQ`)).next();
  expect(letter.properties).toMatchObject({ replywayKind: 'unreadable', origin: queue });
  expect(service.requests).toEqual([]);
  return { letter, peer, queue };
}

describeOn(STOMP, 'what STOMP cannot show', (site) => {
  it('dead-letters a MapMessage with its reason, and keeps the original whole', async () => {
    const { letter, peer, queue } = await unreadable(site, { map: { price: 7 } });
    expect(letter.properties.replywayReason).toContain('Map, Object or Stream');
    const original = await (await peer.collect('ActiveMQ.DLQ', { selector: `origin = '${queue}'` })).next();
    expect(original.map).toEqual({ price: 7 });
  });

  it('answers 502 for a MapMessage reply, never an empty 200', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    await peer.serve(queue, ({ properties }) => ({ map: { price: 7 }, properties }));
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue } } });
    for (const response of [await http.get('/'), await http.post('/').type('text').send('')]) {
      expect(response.body).toMatchObject({ status: 502, kind: 'bad-reply', delivery: 'sent' });
    }
  });

  it('passes on empty text where the broker is declared to carry no Map messages', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    await peer.serve(queue, () => ({ text: '' }));
    const { http } = await bridgeOn(
      { url: site.url, emptyMessages: 'accept' },
      { proxy: { from: { http: '/' }, to: { queue } } },
    );
    await http.get('/').expect(200, '');
  });

  it.each(['3', '5000', '99999999999', 'many'])(
    'reads a Java message whose content-length property is %s',
    async (length) => {
      const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
      const { logs } = await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
      const { call } = await peer.requester();
      expect((await call(queue, { text: 'the whole text', properties: { 'content-length': length } })).text).toBe(
        'the whole text',
      );
      expect((await call(queue, { text: 'next' })).text).toBe('next');
      expect(logs.filter(({ msg }) => msg.includes('lost the connection'))).toEqual([]);
    },
  );

  it('dead-letters, inside an envelope, a message whose property is too long to send on', async () => {
    const [from, to, peer] = [unique('in'), unique('out'), await site.peer()];
    await bridgeOn(site, { proxy: { from: { queue: from }, to: { queue: to } } });
    await peer.send(from, { text: 'order', properties: { trace: 'x'.repeat(20_000) } });
    const letter = await (await peer.collect(`${from}.DLQ`)).next();
    expect(letter.properties).toMatchObject({ replywayKind: 'headers-too-large', replywayEnvelope: 'true' });
    expect(JSON.parse(letter.text)).toMatchObject({ body: btoa('order'), properties: { trace: 'x'.repeat(20_000) } });
  });

  it('answers 502 when the broker refuses, and never 202', async () => {
    const { http } = await bridgeOn(site, {
      proxy: { from: { http: '/' }, to: { queue: unique('FORBIDDEN'), oneWay: true } },
    });
    expect((await http.post('/').send('x')).body).toMatchObject({
      status: 502,
      delivery: 'not-sent',
      detail: expect.stringContaining('not authorized'),
    });
  });
});

describeOn(AMQP10, 'what only Java can read', (site) => {
  it('dead-letters an ObjectMessage and a StreamMessage as what they are', async () => {
    expect((await unreadable(site, { object: 'serialized' })).letter.object).toBe('serialized');
    expect((await unreadable(site, { stream: ['first'] })).letter.stream).toEqual(['first']);
  });
});

describeOn(JMS, 'a request with no reply-to', (site) => {
  it('is answered on the fallback queue, or dead-lettered where a reply is required', async () => {
    const [lenient, strict, fallback] = [unique('lenient'), unique('strict'), unique('fallback')];
    const [peer, service] = [await site.peer(), await backend()];
    await bridgeOn(site, {
      lenient: { from: { queue: lenient, reply: { queue: fallback } }, to: { http: service.url } },
      strict: { from: { queue: strict, reply: { required: true } }, to: { http: service.url } },
    });
    const messageId = await peer.send(lenient, { text: 'a' });
    await peer.send(strict, { text: 'b' });
    expect(await (await peer.collect(fallback)).next()).toMatchObject({ text: 'a', correlationId: messageId });
    expect((await (await peer.collect(`${strict}.DLQ`)).next()).properties.replywayReason).toBe(
      'the request has no reply-to',
    );
    expect(service.requests).toHaveLength(1);
  });
});

describeOn([RABBITMQ], 'exchanges', (site) => {
  it('publishes by routing key, and binds a queue', async () => {
    const [queue, routingKey, service] = [unique('bound'), unique('key'), await backend()];
    const { http } = await bridgeOn(site, {
      front: { from: { http: '/' }, to: { exchange: 'amq.direct', routingKey } },
      back: { from: { queue, exchange: 'amq.direct', routingKey }, to: { http: service.url } },
    });
    await http.post('/').type('text').send('routed').expect(200, 'routed');
  });

  it('says at once that a queue, key or exchange is missing, and harms no other proxy', async () => {
    const queue = unique('service');
    await (await site.peer()).echo(queue);
    const { http } = await bridgeOn(site, {
      queue: { from: { http: '/queue' }, to: { queue: unique('missing') } },
      oneWay: { from: { http: '/one-way' }, to: { queue: unique('missing'), oneWay: true } },
      key: { from: { http: '/key' }, to: { exchange: 'amq.direct', routingKey: unique('missing') } },
      exchange: { from: { http: '/exchange' }, to: { exchange: unique('missing') } },
      good: { from: { http: '/good' }, to: { queue } },
    });
    const responses = await Promise.all(
      ['/queue', '/one-way', '/key', '/exchange', '/good'].map((path) => http.post(path).type('text').send('x')),
    );
    expect(responses.pop().text).toBe('x');
    for (const { body } of responses)
      expect(body).toMatchObject({ status: 502, kind: 'unroutable', delivery: 'not-sent' });
  });

  it("answers a requester that uses RabbitMQ's direct reply-to", async () => {
    const [queue, peer, service, replies] = [unique('in'), await site.peer(), await backend(), []];
    const { seen, close } = await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
    await peer.channel.consume('amq.rabbitmq.reply-to', (reply) => replies.push(reply), { noAck: true });
    await peer.send(queue, { text: 'direct', replyTo: 'amq.rabbitmq.reply-to' });
    expect((await until(() => replies[0])).content.toString()).toBe('direct');
    await close();
    expect(seen.deadLetter).toEqual([]);
  });
});
