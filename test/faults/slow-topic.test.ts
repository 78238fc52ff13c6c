// A plain topic on ActiveMQ, whose shipped policy keeps only 1,000 messages for a slow subscriber.
import { expect, it } from 'vitest';
import { bridgeOn, latch } from '../support/bridges.js';
import { metricOf, numbered, sendAll, statusBackend } from '../support/consuming.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, ACTIVEMQ_AMQP, ACTIVEMQ_STOMP, describeOn, linkTo, OLD_ACTIVEMQ, unique } from '../support/sites.js';

describeOn([ACTIVEMQ, OLD_ACTIVEMQ, ACTIVEMQ_STOMP, ACTIVEMQ_AMQP], 'a topic with a slow backend', (site) => {
  /** The backend answers nothing until `release` is called. */
  async function stalled(from, more, broker = site) {
    const topic = unique('prices');
    const released = latch();
    const peer = await site.peer();
    const service = await statusBackend(() => released.opened.then(() => 200));
    const bridge = await bridgeOn(broker, { proxy: { from: { topic, ...from }, to: { http: service.url }, ...more } });
    const publish = (texts) => sendAll(peer, { topic }, texts, { persistent: false });
    const dropped = () => metricOf(bridge, 'dropped_messages_total');
    const waiting = () => metricOf(bridge, 'waiting_messages');
    return { bridge, service, publish, dropped, waiting, release: released.open };
  }

  it('loses none of a burst, and keeps to its concurrency', async () => {
    const { service, publish, dropped, waiting, release } = await stalled({ concurrency: 16 });
    const texts = numbered(2000);
    await publish(texts);
    await until(async () => (await waiting()) === texts.length - 16);
    expect(service.requests.length).toBeLessThanOrEqual(16);
    release();
    await until(() => service.taken.length === texts.length);
    expect(service.taken.sort()).toEqual(texts.sort());
    expect(await dropped()).toBe(0);
  });

  it('leaves to the broker what has no room, and runs each message once and in order', async () => {
    const { service, publish, dropped, waiting, release } = await stalled(
      { concurrency: 1 },
      { limits: { maxBody: '1KiB', maxBuffered: '256KiB' } },
    );
    const texts = numbered(400);
    for (const text of texts.slice(0, 300)) await publish([text]);
    // Each counts as 2 KiB, so 64 fill half of the budget. More may come while the second subscription is made.
    expect(await waiting()).toBeLessThan(200);
    release();
    for (const text of texts.slice(300)) await publish([text]);
    await until(() => service.taken.length >= texts.length);
    expect(service.taken).toEqual(texts);
    expect(await dropped()).toBe(0);
  });

  it('counts exactly what the broker drops, and takes bursts again afterwards', async () => {
    const { bridge, service, publish, dropped, release } = await stalled(
      {},
      { limits: { maxBody: '1KiB', maxBuffered: '1MiB' } },
    );
    for (let batch = 0; batch < 25; batch++) await publish(numbered(100, `${batch}.`));
    release();
    await until(async () => service.taken.length + (await dropped()) === 2500);
    const lost = await dropped();
    expect(lost).toBeGreaterThan(0);
    expect(bridge.logs.map(({ msg }) => msg).join()).toMatch(/lost \d+ messages of topic prices.*broker dropped them/);
    await publish(numbered(200, 'later'));
    await until(() => service.taken.length + lost === 2700);
    expect(new Set(service.taken).size).toBe(service.taken.length);
  });

  it('counts what waited at the broker when the connection was lost', async () => {
    const link = await linkTo(site);
    const limits = { maxBody: '1KiB', maxBuffered: '256KiB' };
    const { service, publish, dropped, release } = await stalled({ concurrency: 4 }, { limits }, link.url);
    let hasSeenLast = false;
    link.onData = (chunk) => ((hasSeenLast ||= chunk.includes('number 299')), chunk);
    for (const text of numbered(300, 'number ')) await publish([text]);
    await until(() => hasSeenLast);
    link.endWith('');
    await until(dropped);
    release();
    await until(async () => service.taken.length + (await dropped()) === 300);
  });

  it('says how many were still waiting when it had to stop', async () => {
    const { bridge, publish, waiting } = await stalled({ concurrency: 1 });
    await publish(numbered(10));
    await until(async () => (await waiting()) === 9);
    await bridge.close();
    expect(bridge.logs.map(({ msg }) => msg).join()).toMatch(/lost 10 messages .* shutdownGrace/);
  });
});
