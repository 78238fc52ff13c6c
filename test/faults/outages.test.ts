import { expect, it } from 'vitest';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { freePorts, until } from '../support/processes.js';
import { ACTIVEMQ, ARTEMIS, describeOn, describeOnOwn, linkTo, RABBITMQ, unique } from '../support/sites.js';
import { collect, submit } from '../operations/support.js';

const QUICKLY = { delay: '5ms', maxDelay: '10ms' };

/** A one-way proxy to a backend that answers with the status and headers that `answer` gives. */
async function oneWay(site, answer, more, from) {
  const [queue, peer, tries] = [unique('in'), await site.peer(), []];
  const service = await backend(({ text }, response) => {
    const [status, headers] = [answer(text, tries.length)].flat();
    tries.push({ text, status, at: performance.now() });
    response.writeHead(status, headers).end();
  });
  const bridge = await bridgeOn(site, { proxy: { from: { queue, ...from }, to: { http: service.url }, ...more } });
  const send = (text) => peer.send(queue, { text, persistent: true });
  return {
    ...bridge,
    queue,
    peer,
    tries,
    send,
    taken: () => tries.filter(({ status }) => status === 200).map(({ text }) => text),
  };
}

describeOn([ACTIVEMQ, RABBITMQ], 'a backend that is busy', (site) => {
  it('is ridden out in order, with nothing parked', async () => {
    const answer = (_text, count) => (count < 30 ? 503 : 200);
    const { send, taken, seen } = await oneWay(site, answer, { retry: QUICKLY }, { concurrency: 1 });
    for (const text of times(8, String)) await send(text);
    await until(() => taken().length + seen.deadLetter.length === 8);
    expect(taken()).toEqual(times(8, String));
  });

  it.each([
    ['seconds', () => '2'],
    ['a date', () => new Date(Date.now() + 3000).toUTCString()],
  ])('is left alone for as long as its Retry-After says in %s', async (_form, value) => {
    const { send, tries } = await oneWay(site, (_text, count) => (count ? 200 : [429, { 'Retry-After': value() }]));
    await send('order');
    await until(() => tries.length === 2);
    expect(tries[1].at - tries[0].at).toBeGreaterThan(1900);
  });

  it('does not hold a message for longer than retry.outage and its attempts', async () => {
    const { send, seen, tries } = await oneWay(site, () => 503, { retry: { ...QUICKLY, outage: '500ms' } });
    await send('order');
    expect((await until(() => seen.deadLetter[0])).fault.kind).toBe('backend-busy');
    expect(tries.at(-1).at - tries[0].at).toBeGreaterThan(300);
  });
});

describeOn([ACTIVEMQ], 'a one-way message', (site) => {
  it('is tried again for the statuses in retry.on, and for no other', async () => {
    const { send, seen, tries } = await oneWay(site, Number, { retry: { ...QUICKLY, on: [409] } });
    for (const text of ['409', '503']) await send(text);
    await until(() => seen.deadLetter.length === 2);
    expect(tries.map(({ text }) => text).sort()).toEqual(['409', '409', '409', '409', '503']);
  });

  it('is tried without end where retry.attempts is forever', async () => {
    const retry = { delay: '1ms', maxDelay: '1ms', attempts: 'forever' };
    const { send, seen, taken } = await oneWay(site, (_text, count) => (count < 150 ? 500 : 200), { retry });
    await send('order');
    await until(() => taken().length + seen.deadLetter.length === 1);
    expect(taken()).toEqual(['order']);
  });

  it.each([
    ['without steps', undefined],
    ['with steps', [{ setHeader: { 'X-Relayed': 'yes' } }]],
  ])('is neither parked nor copied while its full target queue keeps it waiting, %s', async (_, request) => {
    const [queue, target] = ['in', 'TINY'].map(unique);
    const peer = await site.peer();
    const proxy = { from: { queue, concurrency: 1 }, request, to: { queue: target }, timeout: '200ms' };
    const { seen } = await bridgeOn(site, { proxy: { ...proxy, retry: { ...QUICKLY, attempts: 2 } } });
    const texts = times(8, String);
    for (const text of texts)
      await peer.send(queue, { text: text.padEnd(4000), persistent: true, timeToLive: 600_000 });
    await until(() => seen.retry.length >= 4 || seen.deadLetter.length > 0);
    const { messages } = await peer.collect(target);
    const arrived = () => messages.map(({ text }) => text.trim());
    await until(() => arrived().includes(texts.at(-1)));
    expect(arrived()).toEqual(texts);
    expect(seen.deadLetter).toEqual([]);
  });

  it('is parked once though listeners throw', async () => {
    const { send, events, peer, queue, logs, close } = await oneWay(site, () => 400);
    for (const name of ['started', 'ended', 'deadLetter']) {
      events.on(name, () => {
        throw new Error(`a faulty listener of ${name}`);
      });
    }
    await send('order');
    await until(async () => (await peer.stats(queue)).messages === 0);
    await close();
    expect((await peer.stats(`${queue}.DLQ`)).messages).toBe(1);
    expect(logs.map(({ err }) => err?.message)).toContain('a faulty listener of deadLetter');
  });
});

describeOn([ACTIVEMQ, ARTEMIS, RABBITMQ], 'an async request whose backend is down', (site) => {
  async function accepted(timeout) {
    const [queue, [port]] = [unique('work'), await freePorts(1)];
    const bridge = await bridgeOn(site, {
      front: { from: { http: '/call' }, to: { queue }, timeout },
      back: { from: { queue }, to: { http: `http://127.0.0.1:${port}` }, retry: { attempts: 1 } },
    });
    return { bridge, port, response: await submit(bridge).expect(202) };
  }

  it('runs once the backend is back', async () => {
    const { bridge, port, response } = await accepted('60s');
    await until(() => bridge.seen.retry.length >= 3);
    const service = await backend(undefined, { port });
    await collect(bridge, response).expect(200, 'work');
    expect(service.requests).toHaveLength(1);
  });

  it('ends with the cause before its time runs out', async () => {
    const { bridge, response } = await accepted('3s');
    await collect(bridge, response);
    expect(bridge.seen.ended.filter(({ proxy }) => proxy === 'back').at(-1).fault.kind).toBe('unreachable');
    expect(bridge.seen.deadLetter).toEqual([]);
  });
});

describeOn([ACTIVEMQ, RABBITMQ], 'an async request that the link swallows', (site) => {
  it('gets its error when the link drops, and not at its deadline', async () => {
    const [queue, link] = [unique('service'), await linkTo(site)];
    const to = { queue, reply: { queue: unique('replies'), exclusive: true } };
    const { http } = await bridgeOn(link.url, { proxy: { from: { http: '/' }, to, timeout: '1h' } });
    link.onData = (chunk) => (chunk.includes('swallowed') ? void link.cut() : chunk);
    const { body } = await http.post('/').set('Prefer', 'respond-async').type('text').send('swallowed');
    expect(body).toMatchObject({ kind: 'broker-down', delivery: 'unknown' });
  });
});

describeOnOwn(
  ACTIVEMQ,
  'a reply that the broker cannot take',
  (site) => {
    it('waits for room on its queue, and its request is not parked', async () => {
      const [queue, replyTo] = ['in', 'TINY'].map(unique);
      const peer = await site.peer();
      const { seen } = await bridgeOn(site, { proxy: { from: { queue }, to: { http: (await backend()).url } } });
      for (const text of times(12, String))
        await peer.send(queue, { text: text.padEnd(4000), persistent: true, replyTo });
      await until(() => seen.ended.length === 12);
      await until(() => peer.send(replyTo, { text: 'filler', persistent: true }).then(() => false, Boolean));
      const { messages } = await peer.collect(replyTo);
      await until(() => messages.filter(({ text }) => text !== 'filler').length + seen.deadLetter.length >= 12);
      expect(seen.deadLetter).toEqual([]);
    });

    it('is not sent at once if it has a delay and the broker no scheduler', async () => {
      const queue = unique('in');
      const response = [{ setHeader: { AMQ_SCHEDULED_DELAY: '60000' } }];
      await bridgeOn(site, { proxy: { from: { queue }, to: { http: (await backend()).url }, response } });
      const { call } = await (await site.peer()).requester();
      const { properties, text } = await call(queue, { text: 'order' });
      expect(properties.replywayError).toBe('reply-undeliverable');
      expect(text).toContain('no scheduler');
    });
  },
  { hasScheduler: false, setups: ['Cramped'], properties: { failAfter: 0 } },
);
