import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, latch, times } from '../support/bridges.js';
import { freePorts, until } from '../support/processes.js';
import {
  ACTIVEMQ,
  ACTIVEMQ_STOMP,
  ARTEMIS,
  describeOn,
  EACH_PROTOCOL,
  linkTo,
  STOMP,
  unique,
} from '../support/sites.js';

const front = (queue, to, more) => ({ proxy: { from: { http: '/' }, to: { queue, ...to }, ...more } });
const post = (http, text) => http.post('/').type('text').send(text).then();

describeOn(EACH_PROTOCOL, 'a broken link', (site) => {
  it('starts while the broker is down, answers 503, and connects by itself', async () => {
    const [queue, link] = [unique('service'), await linkTo(site)];
    await (await site.peer()).echo(queue);
    link.down();
    const { http, admin, ready } = await bridgeFor(configWith(link.url, front(queue)), { waitUntilReady: false });
    await admin.get('/healthz').expect(200);
    await admin.get('/readyz').expect(503);
    const refusal = await http.get('/').expect(503).expect('Retry-After', '1');
    expect(refusal.body).toMatchObject({ kind: 'broker-down', delivery: 'not-sent' });
    link.up();
    await ready();
    await admin.get('/readyz').expect(200);
    expect((await post(http, 'back')).text).toBe('back');
  });

  it('fails calls on a lost temporary queue long before their deadline, and backs off', async () => {
    const [queue, link, peer] = [unique('service'), await linkTo(site), await site.peer()];
    const { messages } = await peer.collect(queue);
    const { http } = await bridgeOn(link.url, front(queue, {}, { timeout: '1h' }));
    const waiting = times(10, () => post(http, 'x'));
    await until(() => messages.length === 10);
    link.down();
    for (const { body } of await Promise.all(waiting)) {
      expect(body).toMatchObject({ status: 503, delivery: expect.stringMatching(/^(sent|unknown)$/) });
    }
    const perAttempt = /amqp091|openwire/.test(site.protocol) ? 2 : 1;
    await until(() => link.connectedAt.length >= 6 * perAttempt);
    // The fifth wait is at least half of 100 ms doubled four times.
    expect(link.connectedAt[5 * perAttempt] - link.connectedAt[5 * perAttempt - 1]).toBeGreaterThan(700);
    expect(messages).toHaveLength(10);
  });

  it('recovers when the link is cut again at any step of reconnecting, with one reply consumer', async () => {
    const [queue, replies, link, peer] = [unique('service'), unique('replies'), await linkTo(site), await site.peer()];
    await peer.echo(queue);
    const { http, ready } = await bridgeOn(link.url, {
      ...front(queue),
      named: { from: { http: '/named' }, to: { queue, reply: { queue: replies, exclusive: true } } },
    });
    let cuts = 0;
    link.onData = (chunk, direction) => {
      const opensReplyQueue = direction === 'out' && chunk.includes(replies);
      return opensReplyQueue && cuts++ < 2 ? link.cut() : chunk;
    };
    link.cut();
    await until(() => cuts > 2);
    await ready();
    expect((await post(http, 'temporary')).text).toBe('temporary');
    await http.post('/named').type('text').send('named').expect(200, 'named');
    await until(async () => (await peer.stats(replies)).consumers > 0);
  });

  it.each(['correlationId', 'messageId'])('gets a reply by %s that came while the link was down', async (id) => {
    const [queue, link, peer] = [unique('service'), await linkTo(site), await site.peer()];
    const { next, messages } = await peer.collect(queue);
    const reply = { queue: unique('replies'), exclusive: site.protocol === 'amqp091' };
    const { http } = await bridgeOn(link.url, {
      ...front(queue, { reply }),
      sync: { from: { http: '/sync' }, to: { queue, oneWay: true } },
    });
    const [waiting, request] = [post(http, 'x'), await next()];
    await http.post('/sync').expect(202);
    link.down();
    await until(async () => (await peer.stats(reply.queue)).consumers === 0);
    await peer.send(request.replyTo, { text: 'kept', correlationId: request[id] });
    link.up();
    expect((await waiting).text).toBe('kept');
    expect(messages.filter(({ text }) => text === 'x')).toHaveLength(1);
  });

  it.each(['correlationId', 'messageId'])(
    'gets a reply by %s though the confirmation was lost, or fails rather than guess',
    async (id) => {
      const [queue, link, peer] = [unique('service'), await linkTo(site), await site.peer()];
      const { next } = await peer.collect(queue);
      const reply = { queue: unique('replies'), exclusive: true };
      const { http } = await bridgeOn(link.url, front(queue, { reply }));
      const warming = post(http, 'warm');
      await peer.send(reply.queue, { text: 'ok', correlationId: (await next()).correlationId });
      await warming;
      link.onData = (chunk, direction) => (direction === 'out' ? chunk : undefined);
      const [waiting, request] = [post(http, 'x'), await next()];
      link.onData = undefined;
      link.down();
      await until(async () => (await peer.stats(reply.queue)).consumers === 0);
      await peer.send(reply.queue, { text: 'kept', correlationId: request[id] });
      link.up();
      const isGuess = id === 'messageId' && site.protocol === 'stomp';
      expect((await waiting).text).toMatch(isGuess ? /before the message id was confirmed.*unknown/ : /^kept$/);
    },
  );

  it('discards an acknowledgement from before a reconnection, and settles the redelivery', async () => {
    const [queue, link, peer, release] = [unique('in'), await linkTo(site), await site.peer(), latch()];
    const service = await backend(() => release.opened.then(() => 'done'));
    const { seen, logs, close } = await bridgeOn(link.url, { proxy: { from: { queue }, to: { http: service.url } } });
    await peer.send(queue, { text: 'order', persistent: true });
    await until(() => service.requests.length === 1);
    link.cut();
    await until(() => service.requests.length === 2);
    release.open();
    await until(() => seen.ended.length === 2);
    await peer.send(queue, { text: 'next', persistent: true });
    await until(() => seen.ended.length === 3);
    await close();
    await until(async () => (await peer.stats(queue)).messages === 0);
    expect(service.requests.map(({ text }) => text)).toEqual(['order', 'order', 'next']);
    expect(logs.filter(({ msg }) => msg.includes('lost the connection'))).toHaveLength(1);
  });

  it('finds a black hole by heartbeats, and another instance gets its messages', async () => {
    const [queue, link, peer, service] = [unique('in'), await linkTo(site), await site.peer(), await backend()];
    const proxies = { proxy: { from: { queue }, to: { http: service.url } } };
    const frozen = await bridgeOn({ url: link.url, heartbeat: '1s' }, proxies);
    await bridgeOn(site, proxies);
    link.freeze();
    for (const text of times(100, String)) await peer.send(queue, { text, persistent: true });
    await until(() => frozen.problems().length > 0, 'the bridge to notice', 30_000);
    await until(() => new Set(service.requests.map(({ text }) => text)).size === 100, 'all 100', 80_000);
  }, 120_000);

  it('tries its URLs in order, and moves on when one dies', async () => {
    const [queue, first, [unused]] = [unique('service'), await linkTo(site), await freePorts(1)];
    await (await site.peer()).echo(queue);
    const url = [`${site.scheme}://127.0.0.1:${unused}`, first.url, site.url];
    const { http, logs } = await bridgeOn({ url }, front(queue));
    first.down();
    await until(async () => (await post(http, 'moved')).text === 'moved');
    const connected = logs.filter(({ msg }) => msg.startsWith('connected')).map(({ msg }) => /:(\d+)\/?$/.exec(msg)[1]);
    expect(connected).toEqual([String(first.port), String(site.port)]);
  });
});

describeOn(STOMP, 'what only STOMP can get wrong', (site) => {
  it('takes a reply that overtakes its receipt, every time', async () => {
    const [queue, link] = [unique('service'), await linkTo(site)];
    await (await site.peer()).echo(queue);
    const { url, seen } = await bridgeOn(link.url, front(queue));
    link.onData = (chunk) => Buffer.from(chunk.toString('latin1').replace(/RECEIPT\n[^\0.]*\0\n/g, ''), 'latin1');
    const caller = async (id) => {
      for (const body of times(50, (n) => `${id}.${n}`)) {
        expect(await (await fetch(url, { method: 'POST', body })).text()).toBe(body);
      }
    };
    await Promise.all(times(10, caller));
    link.onData = undefined;
    expect(seen.strayReply).toEqual([]);
  });

  it('crosses no reply when the broker skips a message id', async () => {
    const [queue, link] = [unique('service'), await linkTo(site)];
    await (await site.peer()).echo(queue, { correlation: 'message-id' });
    const { http, ready } = await bridgeOn(link.url, front(queue, { reply: { correlation: 'message-id' } }));
    // The broker refuses a frame with a bad amq-msg-type before it counts it.
    link.onData = (chunk) =>
      Buffer.from(chunk.toString('latin1').replace('spoil:yes\n', 'amq-msg-type:x\ncontent-length:1\n'), 'latin1');
    const call = (index) =>
      http
        .post('/')
        .type('text')
        .set(index === 3 ? { spoil: 'yes' } : {})
        .send(String(index));
    const responses = await Promise.all(times(10, call));
    responses.forEach(({ status, text }, index) => status >= 500 || expect(text).toBe(String(index)));
    expect(responses[3].status).toBeGreaterThanOrEqual(500);
    await ready();
    await until(async () => (await post(http, 'after')).text === 'after');
  });

  it('answers a receipt with a heartbeat, so that the broker does not hold the reply for a TCP acknowledgement', async () => {
    const [queue, link, sent] = [unique('service'), await linkTo(site), []];
    const { http } = await bridgeOn({ url: link.url, heartbeat: '1h' }, front(queue, { oneWay: true }));
    link.onData = (chunk, direction) => (direction === 'out' && sent.push(chunk), chunk);
    await http.post('/').expect(202);
    await until(() => sent.join('').endsWith('\0\n'));
    expect(sent.join('')).toContain('SEND');
  });

  it('stays connected while idle, on heartbeats alone', async () => {
    const link = await linkTo(site);
    await bridgeOn({ url: link.url, heartbeat: '1s' }, front(unique('idle')));
    const beats = { in: 0, out: 0 };
    link.onData = (chunk, direction) => (beats[direction]++, chunk);
    await until(() => beats.in >= 3 && beats.out >= 5);
    expect(link.connectedAt).toHaveLength(1);
  });
});

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS], 'a broker that takes no more', (site) => {
  it('bounds the wait, stalls no other proxy, and delivers all that it accepted', async () => {
    const [full, good, peer] = [unique('TINY'), unique('service'), await site.peer()];
    await peer.echo(good);
    const { url, http } = await bridgeOn(site, {
      full: {
        from: { http: '/full' },
        to: { queue: full, oneWay: true },
        timeout: '3s',
        limits: { maxInFlight: 1200 },
      },
      ...front(good),
    });
    const send = async (index) => {
      const response = await fetch(`${url}/full`, { method: 'POST', body: `${index} ${'x'.repeat(1000)}` });
      return { index, status: response.status, ...(response.ok ? {} : await response.json()) };
    };
    const outcomes = await Promise.all(times(1500, send));
    expect((await post(http, 'unharmed')).text).toBe('unharmed');
    const indexesOf = (test) => outcomes.filter(test).map(({ index }) => index);
    expect(indexesOf(({ status }) => ![202, 503, 504].includes(status))).toEqual([]);
    expect(indexesOf(({ status }) => status !== 202)).not.toEqual([]);

    const arrived = new Set();
    await peer.listen(full, ({ text }) => arrived.add(parseInt(text)));
    await until(async () => (await send(-1)).status === 202, 'the queue to take messages again', 60_000);
    await until(() => arrived.has(-1));
    expect(indexesOf(({ status, index }) => status === 202 && !arrived.has(index))).toEqual([]);
    expect(indexesOf(({ delivery, index }) => delivery === 'not-sent' && arrived.has(index))).toEqual([]);
  }, 90_000);
});
