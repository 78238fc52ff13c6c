import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeOn, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ_STOMP, describeOn, linkTo, OPENWIRE, unique } from '../support/sites.js';

const texts = ({ requests }) => requests.map(({ text }) => text);

describeOn(OPENWIRE, 'consuming', (site) => {
  it('gives each consumer queue of a virtual topic a copy', async () => {
    const [topic, service] = [unique('VirtualTopic.News'), await backend()];
    const consumer = (name) => ({
      from: { queue: `Consumer.${name}.${topic}` },
      to: { http: `${service.url}/${name}` },
    });
    const front = { from: { http: '/' }, to: { topic, oneWay: true } };
    const { http } = await bridgeOn(site, { a: consumer('a'), b: consumer('b'), front });
    await http.post('/').type('text').send('news').expect(202);
    await until(() => service.requests.length === 2);
    expect(service.requests.map(({ url, text }) => `${url} ${text}`).sort()).toEqual(['/a news', '/b news']);
  });

  it('takes higher priorities first from a queue that is ranked', async () => {
    const [queue, peer, service] = [unique('RANKED'), await site.peer(), await backend()];
    for (const priority of [1, 9, 5]) await peer.send(queue, { text: `${priority}`, priority, persistent: true });
    await bridgeOn(site, { proxy: { from: { queue, concurrency: 1 }, to: { http: service.url } } });
    await until(() => service.requests.length === 3);
    expect(texts(service)).toEqual(['9', '5', '1']);
  });

  it('counts the deliveries of a message that was tried, and not of one that was only held', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend(() => undefined)];
    const request = [{ payload: '{{ $message.body }} {{ $message.deliveryCount }}' }];
    const proxies = { proxy: { from: { queue }, request, to: { http: service.url } } };
    for (const text of ['tried', 'held']) await peer.send(queue, { text, properties: { JMSXGroupID: 'g' } });
    const first = await bridgeOn(site, proxies);
    await until(() => service.requests.length === 1);
    await first.close();
    const answering = await backend();
    const second = await bridgeOn(site, { proxy: { ...proxies.proxy, to: { http: answering.url } } });
    await until(() => second.seen.ended.length === 2);
    expect([texts(service), texts(answering)]).toEqual([['tried 1'], ['tried 2', 'held 1']]);
  });

  it('counts the delivery of what was tried from each queue of a wildcard', async () => {
    const [base, peer, service] = [unique('in'), await site.peer(), await backend(() => undefined)];
    const from = { queue: `${base}.>`, deadLetter: unique('failed') };
    const proxies = ({ url }) => ({
      proxy: { from, request: [{ payload: '{{ $message.deliveryCount }}' }], to: { http: url } },
    });
    for (const name of ['a', 'b']) await peer.send(`${base}.${name}`, { text: name });
    const first = await bridgeOn(site, proxies(service));
    await until(() => service.requests.length === 2);
    await first.close();
    const answering = await backend();
    await bridgeOn(site, proxies(answering));
    await until(() => answering.requests.length === 2);
    expect(texts(answering)).toEqual(['2', '2']);
  });

  it('acknowledges what finishes around a slow message, and only that', async () => {
    const [queue, peer, link] = [unique('in'), await site.peer(), await linkTo(site)];
    const service = await backend(({ text }) => (text % 7 === 3 ? undefined : 'done'));
    for (const text of times(100, String)) await peer.send(queue, { text, persistent: true });
    await bridgeOn(link.url, { proxy: { from: { queue }, to: { http: service.url } } });
    const slow = times(100, String).filter((text) => text % 7 === 3);
    await until(async () => (await peer.stats(queue)).messages === slow.length);
    link.down();
    const { messages } = await peer.collect(queue);
    await until(() => messages.length === slow.length);
    expect(messages.map(({ text }) => text).sort()).toEqual(slow.sort());
  });

  it('acknowledges the right copy of a message that a wildcard gets twice', async () => {
    const [base, peer, finished] = [unique('twice'), await site.peer(), latch()];
    const queues = [`${base}.a`, `${base}.b`];
    let calls = 0;
    const service = await backend(({ text }) => (text === 'twice' && ++calls === 1 ? finished.opened : 'done'));
    const from = { queue: `${base}.*`, deadLetter: unique('failed') };
    const { seen } = await bridgeOn(site, { proxy: { from, to: { http: service.url } } });
    const counts = () => Promise.all(queues.map(async (queue) => (await peer.stats(queue)).messages));
    await peer.send(queues.join(), { text: 'twice', persistent: true });
    await until(() => seen.ended.length === 1);
    await peer.send(queues[0], { text: 'after', persistent: true });
    await until(async () => seen.ended.length === 2 && String(await counts()) === '1,1');
    finished.open('done');
    await until(async () => String(await counts()) === '0,0');
  });

  it('deletes the temporary queue of each call', async () => {
    const [queue, peer, replyTos] = [unique('service'), await site.peer(), []];
    await peer.serve(queue, ({ text, replyTo }) => (replyTos.push(replyTo.queue), { text }));
    const { http } = await bridgeOn(site, {
      proxy: { from: { http: '/' }, to: { queue, reply: { correlation: 'none' } } },
    });
    for (const text of times(5, String)) await http.post('/').type('text').send(text).expect(200, text);
    expect(new Set(replyTos).size).toBe(5);
    await until(async () => !(await peer.stats()).temporaryQueues.some((name) => replyTos.includes(name)));
  });
});

describeOn([...OPENWIRE, ACTIVEMQ_STOMP], 'a wildcard queue', (site) => {
  it('takes from every queue that matches, and a dead letter goes back to its own', async () => {
    const [base, deadLetter, peer] = [unique('orders'), unique('failed'), await site.peer()];
    const service = await backend(({ text }, response) => ((response.statusCode = text === 'bad' ? 400 : 200), 'done'));
    const from = { queue: `${base}.>`, deadLetter };
    const { seen, close } = await bridgeOn(site, { proxy: { from, to: { http: service.url } } });
    await peer.send(`${base}.north`, { text: 'good', persistent: true });
    await peer.send(`${base}.south.east`, { text: 'bad', persistent: true });
    await until(() => seen.ended.length === 2 && seen.deadLetter.length === 1);
    await close();
    expect((await peer.stats(`${base}.north`)).messages).toBe(0);
    await replyway(['dead-letters', 'replay', deadLetter, '--broker', site.url]);
    expect((await (await peer.collect(`${base}.south.east`)).next()).text).toBe('bad');
  });

  it.each([
    [{ queue: 'a.>' }, { queue: 'b' }, 'deadLetter is required for a wildcard queue'],
    [{ queue: 'a.>', deadLetter: 'a.DLQ' }, { queue: 'b' }, 'a failed message would loop'],
    [{ queue: 'a.*', deadLetter: 'DLQ' }, { queue: 'a.b' }, 'every message would loop'],
    [{ queue: 'a.*', deadLetter: 'DLQ' }, { queue: 'b', reply: { queue: 'a.replies' } }, 'would take the replies'],
  ])('is refused where it would take its own output (%#)', async (from, to, reason) => {
    await expect(bridgeOn(site, { proxy: { from, to } })).rejects.toThrow(reason);
  });
});

describeOn([ACTIVEMQ_STOMP], 'a durable subscription that was made over STOMP', (site) => {
  it('is resumed over OpenWire', async () => {
    const [topic, peer, service] = [unique('news'), await site.peer(), await backend()];
    const from = { topic, durable: unique('kept') };
    const proxies = (more) => ({ proxy: { from: { ...from, ...more }, to: { http: service.url } } });
    await (await bridgeOn(site, proxies({ clientId: topic }))).close();
    await peer.send({ topic }, { text: 'while away', persistent: true });
    await bridgeOn(`${site.address.nativeUrl}?jms.clientID=${topic}`, proxies());
    expect((await until(() => service.requests[0])).text).toBe('while away');
  });
});
