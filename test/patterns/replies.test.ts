import { expect, it } from 'vitest';
import { backend, bridgeOn, bridgeProcess, configWith, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ALL, describeOn, EACH_PROTOCOL, JMS, unique } from '../support/sites.js';

/** A proxy to a queue whose requests the test answers by hand. */
async function byHand(site, reply, more) {
  const [queue, peer] = [unique('service'), await site.peer()];
  const { next } = await peer.collect(queue);
  const bridge = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue, reply }, ...more } });
  const call = (text, headers = {}) => bridge.http.post('/').type('text').set(headers).send(text).then();
  const answer = ({ replyTo, correlationId }, text, rest) => peer.send(replyTo, { text, correlationId, ...rest });
  return { ...bridge, peer, next, call, answer };
}

const SOON = { 'Replyway-Timeout': '1s' };

describeOn(ALL, 'replies that no call takes', (site) => {
  it('parks a late one, logs its id, and gives it to no other caller', async () => {
    const lateQueue = unique('late');
    const { call, next, answer, peer, logs, seen } = await byHand(site, { lateQueue });
    expect((await call('first', SOON)).status).toBe(504);
    const [first, waiting, second] = [await next(), call('second'), await next()];
    await answer(first, 'for the first');
    await answer(second, 'for the second');
    expect((await waiting).text).toBe('for the second');
    expect(await (await peer.collect(lateQueue)).next()).toMatchObject({
      text: 'for the first',
      correlationId: first.correlationId,
      persistent: true,
      properties: { replywayKind: 'late' },
    });
    await until(() => seen.strayReply.length === 1);
    expect(logs.find(({ correlationId }) => correlationId === first.correlationId).msg).toContain('late');
  });

  it("parks an unknown one on its own ERROR_QUEUE, and the timeout's log says that it came", async () => {
    const { call, next, answer, peer, logs } = await byHand(site, {});
    const [waiting, errorQueue] = [call('x', { 'Replyway-Timeout': '3s' }), unique('errors')];
    await answer(await next(), 'stray', { correlationId: 'wrong', properties: { ERROR_QUEUE: errorQueue } });
    expect((await (await peer.collect(errorQueue)).next()).properties.replywayKind).toBe('unknown');
    expect((await waiting).status).toBe(504);
    await until(() => JSON.stringify(logs).includes('another correlation id'));
  });

  it('is not held up by more late replies than its prefetch', async () => {
    const replies = unique('replies');
    const { call, next, answer, seen } = await byHand(site, { queue: replies, exclusive: true });
    await call('first', SOON);
    const first = await next();
    await Promise.all(times(1100, () => answer(first, 'late')));
    const waiting = call('prompt');
    await answer(await next(), 'in time');
    expect((await waiting).text).toBe('in time');
    await until(() => seen.strayReply.filter(({ parkedOn }) => parkedOn === `${replies}.LATE`).length === 1100);
  });

  it('never gives a late reply with no id to the next caller', async () => {
    const lateQueue = unique('late');
    const { call, next, answer, peer } = await byHand(site, { correlation: 'none', lateQueue });
    expect((await call('first', { 'Replyway-Timeout': '2s' })).status).toBe(504);
    const [first, waiting, second] = [await next(), call('second'), await next()];
    await answer(first, 'for the first');
    await answer(second, 'for the second');
    expect((await waiting).text).toBe('for the second');
    expect((await (await peer.collect(lateQueue)).next()).text).toBe('for the first');
  });
});

describeOn(ALL, 'a queue for each call', (site) => {
  it('leaves none at the broker, answered or not', async () => {
    const [queue, peer, addresses] = [unique('service'), await site.peer(), []];
    const exists = async (address) => {
      const { temporaryQueues, consumers } = await peer.stats(address);
      return temporaryQueues?.includes(address) ?? consumers !== undefined;
    };
    await peer.serve(queue, async ({ text, replyTo }) => {
      if (text === 'ignore' || (await exists(replyTo.queue))) addresses.push(replyTo.queue);
      return text === 'answer' && { text, correlationId: undefined };
    });
    const reply = { correlation: 'none' };
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue, reply } } });
    await Promise.all(times(30, () => http.post('/').type('text').send('answer').expect(200)));
    await http.post('/').type('text').set(SOON).send('ignore').expect(504);
    expect(new Set(addresses).size).toBe(31);
    for (const address of addresses) await until(async () => !(await exists(address)), `${address} to go`);
  });
});

describeOn(EACH_PROTOCOL, "a caller's own correlation id", (site) => {
  it.each([{}, { queue: unique('replies'), exclusive: true }])('is passed on, once at a time: %o', async (named) => {
    const { call, next, answer } = await byHand(site, { passCorrelationId: true, ...named });
    const id = { 'X-Correlation-Id': "order-7' OR 1=1" };
    const [waiting, request] = [call('first', id), await next()];
    expect(request.correlationId).toBe(id['X-Correlation-Id']);
    expect((await call('second', id)).body).toMatchObject({ status: 409, delivery: 'not-sent' });
    await answer(request, 'done');
    expect((await waiting).text).toBe('done');
  });

  it('gets no second reply to an earlier request, on a temporary queue', async () => {
    const [{ call, next, answer }, id] = [await byHand(site, { passCorrelationId: true }), { 'X-Correlation-Id': 'a' }];
    const [first, request] = [call('first', id), await next()];
    await answer(request, 'for the first');
    await first;
    const [second, again] = [call('second', id), await next()];
    // Its queue may have gone already.
    await answer(request, 'for the first').catch(() => undefined);
    await answer(again, 'for the second');
    expect((await second).text).toBe('for the second');
  });

  it('is refused on a named queue while a second reply could come, and is free after that', async () => {
    const reply = { passCorrelationId: true, queue: unique('replies'), exclusive: true };
    const [{ call, next, answer, peer, seen }, id] = [
      await byHand(site, reply, { timeout: '2s' }),
      { 'X-Correlation-Id': 'a' },
    ];
    const [first, request] = [call('first', id), await next()];
    await answer(request, 'for the first');
    await first;
    expect((await call('second', id)).body).toMatchObject({ status: 409, delivery: 'not-sent' });
    await answer(request, 'for the first');
    await until(() => seen.strayReply.length === 1);
    void next().then((later) => answer(later, 'for the third'));
    expect(
      (await until(async () => ((response) => response.status !== 409 && response)(await call('third', id)))).text,
    ).toBe('for the third');
    expect(peer.errors).toEqual([]);
  });

  it('cannot be used again while its late reply could still come to the same queue', async () => {
    const { call } = await byHand(site, { passCorrelationId: true, queue: unique('replies'), exclusive: true });
    expect((await call('first', { 'X-Correlation-Id': 'a', ...SOON })).status).toBe(504);
    expect((await call('second', { 'X-Correlation-Id': 'a' })).status).toBe(409);
  });
});

describeOn(EACH_PROTOCOL, 'several replies', (site) => {
  async function prices(responders, timeout = '30s') {
    const [topic, queue, lateQueue, peer] = [unique('prices'), unique('in'), unique('late'), await site.peer()];
    for (const shop of times(responders, String)) await peer.serve({ topic }, () => ({ text: `shop ${shop}` }));
    const to = { topic, reply: { count: 3, lateQueue } };
    const bridge = await bridgeOn(site, {
      http: { from: { http: '/' }, to, timeout },
      queue: { from: { queue }, to, timeout },
    });
    return { ...bridge, peer, queue, lateQueue };
  }

  it('gives what has come at the deadline, marked partial', async () => {
    const { body } = await (await prices(2, '2s')).http.get('/').expect(200);
    expect(body).toMatchObject({ complete: false, expected: 3, received: 2 });
    expect(body.replies.map((reply) => reply.body).sort()).toEqual(['shop 0', 'shop 1']);
  });

  it('gives the whole set, and parks the surplus', async () => {
    const { http, peer, lateQueue } = await prices(4);
    const { body } = await http.get('/').expect(200);
    const surplus = await (await peer.collect(lateQueue)).next();
    expect([body.complete, surplus.properties.replywayKind]).toEqual([true, 'surplus']);
    expect([...body.replies.map((reply) => reply.body), surplus.text].sort()).toEqual(times(4, (n) => `shop ${n}`));
  });

  it('gives a JMS requester each reply, and then says that the set is short', async () => {
    const { peer, queue } = await prices(2, '2s');
    const { call, replies } = await peer.requester();
    await call(queue, { text: 'quote', correlationId: 'mine' });
    await until(() => replies.length === 3);
    const marks = ({ correlationId, properties }) =>
      `${correlationId} ${properties.replywayError ?? properties.replywayReplyNumber}/${properties.replywayReplyCount}`;
    expect(replies.map(marks)).toEqual(['mine 1/3', 'mine 2/3', 'mine partial/3']);
  });

  it('streams each reply from a queue as it arrives', async () => {
    const { url, next, answer } = await byHand(site, { count: 2 });
    const responding = fetch(url, { headers: { Accept: 'text/event-stream' } });
    const request = await next();
    await answer(request, 'one\n\nevent: end');
    const reader = (await responding).body.pipeThrough(new TextDecoderStream()).getReader();
    expect((await reader.read()).value).toMatch(/^event: reply\ndata: .*"body":"one\\n\\nevent: end"\}\n\n$/);
    await answer(request, 'two');
    let rest = '';
    for (let part; !(part = await reader.read()).done;) rest += part.value;
    expect(rest).toMatch(/"body":"two"\}\n\nevent: end\ndata: \{"complete":true,"expected":2,"received":2\}\n\n$/);
  });
});

describeOn(ALL, 'expiry', (site) => {
  it('answers a request that was sent before its replier started, and drops one that was abandoned', async () => {
    const [queue, peer, served] = [unique('service'), await site.peer(), []];
    await peer.declare(queue);
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue } } });
    await http.post('/').type('text').set(SOON).send('abandoned').expect(504);
    const waiting = http.post('/').type('text').send('patient').then();
    await http.post('/').type('text').set('Replyway-Timeout', '300ms').send('abandoned').expect(504);
    const abandonedAt = performance.now();
    await until(() => performance.now() > abandonedAt + 500);
    await peer.serve(queue, ({ text }) => (served.push(text), { text }));
    expect((await waiting).text).toBe('patient');
    await http.post('/').type('text').send('last').expect(200);
    expect(served).toEqual(['patient', 'last']);
  });

  it('tells a requester whose request expires in our hands', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend(() => undefined)];
    await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
    const notice = await (await peer.requester()).call(queue, { text: 'x', timeToLive: 2000, correlationId: 'mine' });
    expect(notice.properties).toMatchObject({ replywayError: 'expired', replywayDelivery: 'unknown' });
  });

  it('gives a chained hop the time that is left, and lets no caller lengthen it', async () => {
    const [from, to, peer] = [unique('in'), unique('service'), await site.peer()];
    const { next } = await peer.collect(to);
    const { http } = await bridgeOn(site, {
      front: { from: { http: '/' }, to: { queue: from }, timeout: '20s' },
      back: { from: { queue: from }, to: { queue: to }, timeout: '10m' },
    });
    http
      .get('/')
      .set('Replyway-Timeout', '1h')
      .end(() => undefined);
    const { timeToLive } = await next();
    expect(timeToLive).toBeGreaterThan(5000);
    expect(timeToLive).toBeLessThan(20_500);
  });
});

describeOn(JMS, 'a wall clock that is 5 minutes out', (site) => {
  it.each([-300_000, 300_000])('by %i ms changes no deadline', async (skew) => {
    const [from, to, peer] = [unique('in'), unique('service'), await site.peer()];
    const lifetimes = [];
    await peer.serve(to, ({ text, timeToLive }) => (lifetimes.push(timeToLive), { text }));
    const proxies = {
      front: { from: { http: '/' }, to: { queue: to }, timeout: '20s' },
      back: { from: { queue: from }, to: { queue: to }, timeout: '10m' },
    };
    const clock = new URL(`../support/skewed-clock.js?${skew}`, import.meta.url).href;
    const bridge = await bridgeProcess(configWith(site, proxies), { node: ['--import', clock] });
    await bridge.http.post('/').type('text').send('a').expect(200, 'a');
    expect((await (await peer.requester()).call(from, { text: 'b', timeToLive: 20_000 })).text).toBe('b');
    for (const lifetime of lifetimes) expect(lifetime > 5000 && lifetime < 22_000, `${lifetime} ms`).toBe(true);
    if (/stomp|openwire/.test(site.protocol))
      expect(bridge.output).toMatch(skew > 0 ? /clock is .* behind/ : /clock is .* ahead/);
  });
});

describeOn(EACH_PROTOCOL, 'a proxy whose steps can only fail', (site) => {
  it('tells a requester why', async () => {
    const [queue, peer] = [unique('closed'), await site.peer()];
    await bridgeOn(site, { proxy: { from: { queue }, request: [{ fail: 'closed for today' }] } });
    const reply = await (await peer.requester()).call(queue, { text: 'x', correlationId: 'mine' });
    expect(JSON.parse(reply.text ?? reply.bytes)).toMatchObject({ status: 400, detail: 'closed for today' });
  });
});
