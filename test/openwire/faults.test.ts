import { expect, it } from 'vitest';
import { FRAME_LIMIT } from '../support/brokers.js';
import { backend, bridgeFor, bridgeOn, configWith, latch, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { front, losses, post } from '../support/sending.js';
import { ACTIVEMQ, ACTIVEMQ_AMQP, ACTIVEMQ_STOMP, describeOn, linkTo, OPENWIRE, unique } from '../support/sites.js';

describeOn(OPENWIRE, "a message over the broker's frame limit", (site) => {
  it('gets 413 and fails no other call, while the largest that fits is taken', async () => {
    const [queue, store, peer, release] = [unique('service'), unique('store'), await site.peer(), latch()];
    await peer.serve(queue, ({ text }) => release.opened.then(() => ({ text })));
    const { http, logs } = await bridgeOn(site, {
      call: front('/call', queue),
      send: front('/send', store, { oneWay: true, persistent: false, timeToLive: '1s' }),
    });
    const waiting = post(http, '/call', 'unharmed');
    const { status, body } = await post(http, '/send', 'x'.repeat(FRAME_LIMIT));
    expect([status, body.kind, body.delivery]).toEqual([413, 'too-large', 'not-sent']);
    const [, size] = new RegExp(`has (\\d+) bytes, and the broker takes ${FRAME_LIMIT}`).exec(body.detail);
    const fitting = FRAME_LIMIT - (size - FRAME_LIMIT);
    expect((await post(http, '/send', 'x'.repeat(fitting + 1))).status).toBe(413);
    expect((await post(http, '/send', 'x'.repeat(fitting))).status).toBe(202);
    release.open();
    expect([(await waiting).text, losses(logs)]).toEqual(['unharmed', []]);
  });

  it('is left to the broker when its dead letter would not fit, and the next is served', async () => {
    const [queue, target, peer] = [unique('in'), unique('out'), await site.peer()];
    const relay = { from: { queue, concurrency: 1 }, to: { queue: target } };
    await bridgeOn(`${site.url}?wireFormat.maxFrameSize=50000`, { relay });
    const before = (await peer.stats('ActiveMQ.DLQ')).bytes;
    for (const text of ['x'.repeat(60_000), 'next']) await peer.send(queue, { text, persistent: true });
    expect((await (await peer.collect(target)).next()).text).toBe('next');
    const letter = await (await peer.collect(`${queue}.DLQ`)).next();
    expect(letter.properties.replywayReason).toMatch(/kept whole in ActiveMQ.DLQ. It failed as too-large/);
    await until(async () => (await peer.stats('ActiveMQ.DLQ')).bytes - before > 60_000);
  });
});

describeOn([...OPENWIRE, ACTIVEMQ_STOMP, ACTIVEMQ_AMQP], 'a full queue', (site) => {
  it.each([
    ['its memory', 'TINY'],
    ['its store', 'FULL'],
  ])('that has used up %s stalls no other proxy and no acknowledgement', async (_what, prefix) => {
    const [from, to, service, peer] = [unique('in'), unique('out'), unique('service'), await site.peer()];
    await peer.echo(service);
    const { http, logs } = await bridgeOn(site, {
      full: front('/full', unique(prefix), { oneWay: true }, { timeout: '1s' }),
      call: front('/call', service),
      relay: { from: { queue: from, concurrency: 2 }, to: { queue: to } },
    });
    const outcomes = await Promise.all(times(60, () => post(http, '/full', 'x'.repeat(2000))));
    expect(outcomes.map(({ body }) => body.delivery)).toContain('unknown');
    expect((await post(http, '/call', 'unharmed')).text).toBe('unharmed');
    for (const text of times(10, String)) await peer.send(from, { text, persistent: true });
    await until(async () => (await peer.stats(from)).messages === 0 && (await peer.stats(to)).messages === 10);
    expect(losses(logs)).toEqual([]);
  });
});

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP], 'a queue that refuses messages when it is full', (site) => {
  it.each([
    ['itself', (name) => ({ queue: name }), 'not-sent'],
    ['behind a virtual topic', (_name, topic) => ({ topic }), 'unknown'],
  ])('%s gives the right delivery', async (_what, targetOf, delivery) => {
    const topic = unique('VirtualTopic.News');
    const queue = `Consumer.STRICT.${topic}`;
    await (await site.peer()).send(queue, { text: 'first' });
    const to = { ...targetOf(queue, topic), oneWay: true };
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to } });
    const { body: refusal } = await post(http, '/', 'x');
    expect([refusal.kind, refusal.delivery]).toEqual(['overloaded', delivery]);
  });
});

describeOn(OPENWIRE, 'persistent messages that are sent together', (site) => {
  /** Sends them all in one turn, and resolves with each one's refusal or with undefined. */
  async function sendAll(queue, messages, url = site.url) {
    const connection = await connectTo(url);
    const send = (message, index) =>
      connection.send(
        { type: 'queue', name: queue },
        { body: Buffer.from(`${index}`), kind: 'text', properties: {}, persistent: true, ...message },
      );
    return messages.map(send).map(({ confirmed }) => confirmed.catch((fault) => fault));
  }

  async function textsOn(queue, count) {
    const peer = await site.peer();
    const { messages } = await peer.collect(queue);
    await until(async () => messages.length >= count && (await peer.stats(queue)).messages === 0);
    return messages.map(({ text }) => text.trim());
  }

  it('are stored once each and in order, with fewer answers than messages', async () => {
    const [queue, link] = [unique('out'), await linkTo(site)];
    const sending = await sendAll(
      queue,
      times(600, () => ({})),
      link.url,
    );
    let commits = 0;
    // A TransactionInfo that asks for an answer.
    link.onData = (chunk, direction) => ((commits += direction === 'out' && chunk[4] === 7 && chunk[9] === 1), chunk);
    expect(new Set(await Promise.all(sending))).toEqual(new Set([undefined]));
    expect(commits).toBe(3);
    expect(await textsOn(queue, 600)).toEqual(times(600, String));
  });

  it('are each told their own fate when the broker refuses one', async () => {
    const queue = unique('PICKY');
    const messages = times(50, (index) => ({ properties: index === 30 ? { unwanted: true } : {} }));
    const outcomes = await Promise.all(await sendAll(queue, messages));
    expect(outcomes.map((fault) => fault?.delivery)).toEqual(
      times(50, (index) => (index === 30 ? 'not-sent' : undefined)),
    );
    expect(await textsOn(queue, 49)).toEqual(times(50, String).filter((text) => text !== '30'));
  });

  it('still share a commit when one cannot be encoded', async () => {
    const [queue, link] = [unique('out'), await linkTo(site)];
    const nested = { kind: 'map', body: Buffer.from('{"a":{"b":1}}') };
    const outcomes = await Promise.all(await sendAll(queue, [{}, nested, {}], link.url));
    expect(outcomes.map((fault) => fault?.kind)).toEqual([undefined, 'bad-request', undefined]);
    expect(await textsOn(queue, 2)).toEqual(['0', '2']);
    expect(link.connectedAt).toHaveLength(3);
  });

  it('fail alone if the broker never greets their socket', async () => {
    const link = await linkTo(site);
    const connection = await connectTo(`${link.url}?connectionTimeout=1500`);
    const message = { body: Buffer.from('x'), kind: 'text', properties: {}, persistent: true };
    const { confirmed } = connection.send({ type: 'queue', name: unique('out') }, message);
    link.onData = () => undefined;
    const fault = await confirmed.catch((error) => error);
    expect([fault.kind, fault.delivery, fault.cause.message]).toEqual([
      'broker-down',
      'not-sent',
      'no answer within 1.5 s',
    ]);
    expect(connection.isOpen).toBe(true);
  });

  it('all arrive once though they do not fit into the queue together', async () => {
    const [queue, peer] = [unique('TINY'), await site.peer()];
    const { messages } = await peer.collect(queue);
    const bodies = times(40, (index) => ({ body: Buffer.from(`${index}`.padEnd(1000)) }));
    const outcomes = await Promise.all(
      await sendAll(queue, bodies, `${site.url}?wireFormat.maxInactivityDuration=3000`),
    );
    expect(new Set(outcomes)).toEqual(new Set([undefined]));
    await until(async () => messages.length >= 40 && (await peer.stats(queue)).messages === 0);
    expect(messages.map(({ text }) => Number(text)).sort((one, other) => one - other)).toEqual(times(40, Number));
  });

  it('are not stored, and say so, if the link is lost before their commit', async () => {
    const [queue, link] = [unique('out'), await linkTo(site)];
    const sending = await sendAll(
      queue,
      times(20, () => ({})),
      link.url,
    );
    // A ProducerAck, which the commit waits for.
    link.onData = (chunk, direction) => (direction === 'in' && chunk[4] === 19 ? link.down() : chunk);
    const faults = await Promise.all(sending);
    expect(new Set(faults.map((fault) => `${fault?.kind} ${fault?.delivery}`))).toEqual(
      new Set(['broker-down not-sent']),
    );
    await Promise.all(await sendAll(queue, [{}]));
    expect(await textsOn(queue, 1)).toEqual(['0']);
  });

  it('reach any number of queues over a bounded number of sockets', async () => {
    const [base, link, peer] = [unique('many'), await linkTo(site), await site.peer()];
    const connection = await connectTo(link.url);
    const message = { body: Buffer.from('x'), kind: 'text', properties: {}, persistent: true };
    await Promise.all(
      times(200, (index) => connection.send({ type: 'queue', name: `${base}.${index % 100}` }, message).confirmed),
    );
    for (const index of times(100, Number)) expect((await peer.stats(`${base}.${index}`)).messages).toBe(2);
    // Fifteen lanes, and more only where a slow broker keeps some for long.
    expect(link.connectedAt.length).toBeLessThan(100);
  });
});

describeOn([ACTIVEMQ], 'a frame that cannot be read', (site) => {
  it.each([
    ['of an unknown type', [0, 0, 0, 6, 99, 0, 0, 0, 0, 0], 'cannot be read: 99 is not a command that a broker sends'],
    ['that ends early', [0, 0, 0, 7, 30, 0, 0, 0, 0, 0, 0], 'cannot be read: a field runs past its end'],
    ['of a negative size', [255, 0, 0, 0], 'cannot be read: a frame claims to have -16777216 bytes'],
    ['that is cut off', [0, 0, 9, 0, 21], 'closed the connection in the middle of a frame'],
  ])('%s ends the connection with its reason, and the bridge recovers', async (_what, bytes, reason) => {
    const [queue, link] = [unique('service'), await linkTo(site)];
    await (await site.peer()).echo(queue);
    const { http, logs, ready } = await bridgeOn({ url: link.url, heartbeat: '1h' }, { call: front('/', queue) });
    link.endWith(Buffer.from(bytes));
    expect(await until(() => losses(logs)[0])).toContain(reason);
    await ready();
    expect((await post(http, '/', 'again')).text).toBe('again');
  });
});

describeOn([ACTIVEMQ_STOMP], 'a broker with no frame limit', (site) => {
  it('can hold a message that is too large to take, which is reported and kept, and the next is served', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    const url = `nio://127.0.0.1:${site.address.nio}`;
    const { url: bridgeUrl } = await bridgeOn(url, {
      front: front('/', queue, { oneWay: true }, { limits: { maxBody: '200MiB' } }),
      back: { from: { queue }, to: { http: service.url } },
    });
    const before = (await peer.stats('ActiveMQ.DLQ')).bytes;
    for (const body of [Buffer.alloc(129 * 2 ** 20), 'next'])
      expect((await fetch(bridgeUrl, { method: 'POST', body })).status).toBe(202);
    const letter = await (await peer.collect(`${queue}.DLQ`)).next();
    expect(letter.properties.replywayReason).toMatch(/it has 135\d{6} bytes, .* kept whole in ActiveMQ.DLQ/);
    // Over nio, the broker copies all that is left of a frame for each write, which is slow on a busy machine.
    expect((await until(() => service.requests[0], 'the next message', 150_000)).text).toBe('next');
    await until(async () => (await peer.stats('ActiveMQ.DLQ')).bytes - before > 128 * 2 ** 20);
  }, 240_000);
});

describeOn([ACTIVEMQ_STOMP], 'a port that does not speak OpenWire', (site) => {
  it.each(['amqp10', 'stats'])('is named as that (%s)', async (port) => {
    const url = `tcp://127.0.0.1:${site.address[port]}?connectionTimeout=1500`;
    const { problems } = await bridgeFor(configWith(url, { call: front('/', 'q') }), { waitUntilReady: false });
    await until(() => /does not answer in OpenWire|no answer within 1.5 s/.test(problems()));
  });
});

describeOn(OPENWIRE, 'an idle connection', (site) => {
  it('lives on heartbeats, on each of its links', async () => {
    const link = await linkTo(site);
    const { logs } = await bridgeOn(`${link.url}?wireFormat.maxInactivityDuration=1500`, {
      call: front('/', unique('idle')),
    });
    const beats = [];
    link.onData = (chunk, direction) => (direction === 'out' && beats.push(chunk), chunk);
    await until(() => beats.length >= 32);
    // The broker's answer to a KeepAlive can make it write a delivery twice.
    expect(beats.filter((frame) => frame[4] === 10 && frame[9] !== 0)).toEqual([]);
    expect([link.connectedAt.length, losses(logs)]).toEqual([2, []]);
  });
});
