import { expect, it } from 'vitest';
import { bridgeOn, bridgeProcess, configWith, reversingBarrier, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS, describeOn, EACH_PROTOCOL, JMS, QUORUM, unique } from '../support/sites.js';

/** An instance has a consumer for its own replies. On ActiveMQ it has another, for those that a network misdelivers. */
const standingConsumers = ({ name }) => (name === ARTEMIS ? 1 : 2);

const sharing = (queue, reply, more) => ({ proxy: { from: { http: '/' }, to: { queue, reply }, ...more } });

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS], 'two processes on one reply queue', (site) => {
  it('answer 1,000 concurrent calls by message id, none lost or crossed', async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await site.peer()];
    const allHaveCome = reversingBarrier(1000);
    await peer.serve(queue, async ({ text, messageId }) => {
      await allHaveCome();
      return { text: `re ${text}`, correlationId: messageId };
    });
    const config = configWith(site, sharing(queue, { queue: replies, correlation: 'message-id' }, { timeout: '80s' }));
    const bridges = await Promise.all([bridgeProcess(config), bridgeProcess(config)]);
    const call = async (index) => (await fetch(bridges[index % 2].url, { method: 'POST', body: `${index}` })).text();
    expect(await Promise.all(times(1000, call))).toEqual(times(1000, (index) => `re ${index}`));
    await until(async () => (await peer.stats(replies)).messages === 0);
  });
});

describeOn(JMS, 'a shared reply queue', (site) => {
  it("leaves other people's replies where they are", async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await site.peer()];
    await peer.echo(queue);
    const theirs = await peer.send(queue, { text: 'theirs', replyTo: replies });
    const { http, close } = await bridgeOn(site, sharing(queue, { queue: replies }));
    await http.post('/').type('text').send('ours').expect(200, 'ours');
    await close();
    expect(await (await peer.collect(replies)).next()).toMatchObject({ text: 'theirs', correlationId: theirs });
  });

  it('is not starved by 500 replies to a dead instance, which are parked', async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await site.peer()];
    const held = await peer.collect(queue);
    const dead = await bridgeProcess(configWith(site, sharing(queue, { queue: replies })));
    const calls = times(500, () => fetch(dead.url, { method: 'POST', body: 'orphan' }).catch(() => undefined));
    await until(() => held.messages.length === 500);
    await dead.stop();
    await Promise.all([...calls, held.stop()]);
    for (const [index, { correlationId, messageId }] of held.messages.entries()) {
      await peer.send(replies, { text: 'orphan', correlationId: index % 2 ? correlationId : messageId });
    }
    const orphanedAt = performance.now();
    await until(() => performance.now() > orphanedAt + 1100, 'the replies to count as unclaimed');

    await peer.echo(queue);
    const { http } = await bridgeOn(site, sharing(queue, { queue: replies }, { timeout: '4s' }));
    await http.post('/').type('text').send('alive').expect(200, 'alive');
    const parked = await peer.collect(`${replies}.LATE`);
    await until(() => parked.messages.length === 500, 'every orphan to be parked', 75_000);
    expect(parked.messages[0]).toMatchObject({ text: 'orphan', properties: { replywayKind: 'orphan' } });
  });

  it('has as many consumers after calls that time out as before', async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await site.peer()];
    await peer.serve(queue, ({ text }) => text === 'answer' && { text });
    const { url, close } = await bridgeOn(site, sharing(queue, { queue: replies }));
    const call = (index) =>
      fetch(url, { method: 'POST', ...(index % 10 ? { body: 'answer' } : { headers: { 'Replyway-Timeout': '1s' } }) });
    const statuses = (await Promise.all(times(200, call))).map(({ status }) => status);
    expect(statuses).toEqual(times(200, (index) => (index % 10 ? 200 : 504)));
    await until(async () => (await peer.stats(replies)).consumers === standingConsumers(site));
    await close();
    await until(async () => (await peer.stats(replies)).consumers === 0);
  });
});

describeOn([...EACH_PROTOCOL, QUORUM], 'an exclusive reply queue', (site) => {
  it('keeps a second instance out, and not ready', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    await peer.echo(queue);
    const config = configWith(site, sharing(queue, { queue: unique('replies'), exclusive: true }));
    const first = await bridgeProcess(config);
    const second = await bridgeProcess(config, { waitUntilReady: false });
    await until(async () => (await second.admin.get('/readyz').expect(503)).text.includes('exclusive'));
    expect((await second.http.post('/').expect(503)).body.delivery).toBe('not-sent');
    await first.http.post('/').type('text').send('mine').expect(200, 'mine');
  });
});

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS], "callers' unique ids on a shared queue", (site) => {
  it("select their own replies, park late ones, and leave other systems' messages", async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await site.peer()];
    const { next } = await peer.collect(queue);
    await peer.send(replies, { text: 'theirs', correlationId: 'other-1' });
    const { http, seen } = await bridgeOn(
      site,
      sharing(queue, { queue: replies, passCorrelationId: true, uniqueIds: true }),
    );
    const post = (id) => http.post('/').set('X-Correlation-Id', id).type('text');
    const [mine, late] = ["o'1' OR '1'='1", 'order-2'];
    const answered = post(mine).then();
    await peer.send(replies, { text: 'mine', correlationId: (await next()).correlationId });
    expect((await answered).text).toBe('mine');
    await post(mine).expect(409);
    await post(late).set('Replyway-Timeout', '1500ms').expect(504);
    await peer.send(replies, { text: 'late', correlationId: late });
    expect(await until(() => seen.strayReply[0])).toMatchObject({ reason: 'late', parkedOn: `${replies}.LATE` });
    await until(async () => (await peer.stats(replies)).consumers === standingConsumers(site));
    expect(await peer.stats(replies)).toMatchObject({ messages: 1 });
  });
});
