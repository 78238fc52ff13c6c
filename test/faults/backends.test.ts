import { expect, it } from 'vitest';
import { backend, bridgeOn, bridgeProcess, configWith, latch, times } from '../support/bridges.js';
import { freePorts, until } from '../support/processes.js';
import { AMQP10, describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';

const texts = (requests) => requests.map(({ text }) => text);

describeOn(EACH_PROTOCOL, 'a failing backend', (site) => {
  it('tries poison a bounded number of times, dead-letters it whole, and serves the rest', async () => {
    const [queue, peer] = [unique('in'), await site.peer()];
    const service = await backend(({ text }, response) => void response.writeHead(Number(text) || 200).end());
    const { seen } = await bridgeOn(site, {
      proxy: { from: { queue }, to: { http: service.url }, retry: { delay: '10ms' } },
    });
    const { next } = await peer.collect(`${queue}.DLQ`);
    for (const text of ['400', '503', ...times(10, () => 'good')]) {
      await peer.send(queue, { text, persistent: true, properties: { order: text } });
      if (text === '503') await until(() => seen.retry.length > 0);
    }
    const letters = [await next(), await next()].sort((one, other) => one.text - other.text);
    expect(letters).toMatchObject(
      ['400', '503'].map((text) => ({
        text,
        properties: { order: text, replywaySource: `queue:${queue}`, replywayReason: `the backend answered ${text}` },
      })),
    );
    const others = () => texts(service.requests).filter((text) => text !== '503');
    await until(() => others().length === 11);
    expect(others().sort()).toEqual(['400', ...times(10, () => 'good')]);
  });

  it.each(['refuses connections', 'answers 503'])('pauses while it %s, and loses none of 100', async (how) => {
    const [queue, peer, [port], taken] = [unique('in'), await site.peer(), await freePorts(1), []];
    let isUp = false;
    const start = () =>
      backend(({ text }, response) => void response.writeHead(isUp && taken.push(text) ? 200 : 503).end(), { port });
    if (how === 'answers 503') await start();
    const retry = { attempts: 2, delay: '50ms', maxDelay: '50ms' };
    await peer.declare(queue);
    for (const text of times(100, String)) await peer.send(queue, { text, persistent: true });
    const { seen } = await bridgeOn(site, {
      proxy: { from: { queue }, to: { http: `http://127.0.0.1:${port}` }, retry },
    });
    // Far longer than the attempts of a message would last, were they counted.
    const downSince = performance.now();
    await until(() => seen.retry.length > 0 && performance.now() > downSince + 1500);
    isUp = true;
    if (how !== 'answers 503') await start();
    await peer.send(queue, { text: '100', persistent: true });
    await until(() => taken.length === 101);
    expect(taken.map(Number).sort((one, other) => one - other)).toEqual(times(101, Number));
    expect(seen.deadLetter).toEqual([]);
  });

  it('keeps a message whose bridge is killed between two attempts', async () => {
    const [queue, peer, [port]] = [unique('in'), await site.peer(), await freePorts(1)];
    const proxies = { proxy: { from: { queue }, to: { http: `http://127.0.0.1:${port}` } } };
    const doomed = await bridgeProcess(configWith(site, proxies));
    await peer.send(queue, { text: 'order', persistent: true });
    await doomed.printed(/paused until the target recovers/);
    await doomed.stop();
    const service = await backend(undefined, { port });
    await bridgeOn(site, proxies);
    expect((await until(() => service.requests[0])).text).toBe('order');
  });

  it('never says not-sent of a redelivered request, which may have run', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend(() => undefined)];
    const proxies = { proxy: { from: { queue }, to: { http: service.url } } };
    const doomed = await bridgeProcess(configWith(site, proxies));
    const answer = (await peer.requester()).call(queue, { text: 'order', persistent: true });
    await until(() => service.requests.length === 1);
    await doomed.stop();
    service.close();
    const { seen } = await bridgeOn(site, proxies);
    await answer;
    expect(seen.ended[0].fault).toMatchObject({ kind: 'unreachable', delivery: 'unknown' });
  });

  it('repeats a request in doubt only where the proxy is idempotent', async () => {
    const [careful, bold, peer] = [unique('in'), unique('in'), await site.peer()];
    const service = await backend(({ text, stream }) =>
      texts(service.requests).filter((one) => one === text).length === 1 ? void stream.socket.destroy() : 'done',
    );
    await bridgeOn(site, {
      careful: { from: { queue: careful }, to: { http: service.url } },
      bold: { from: { queue: bold }, to: { http: service.url }, idempotent: true },
    });
    const { call } = await peer.requester();
    const { properties } = await call(careful, { text: 'once' });
    expect(properties).toMatchObject({ replywayError: 'backend-lost', replywayDelivery: 'unknown' });
    expect((await call(bold, { text: 'twice' })).text).toBe('done');
    expect(texts(service.requests)).toEqual(['once', 'twice', 'twice']);
  });
});

describeOn(AMQP10, 'one message that is held', (site) => {
  it('stalls neither its own proxy nor another, beyond the 2,048 slots of a session', async () => {
    const [first, second, peer, release] = [unique('a'), unique('b'), await site.peer(), latch()];
    const service = await backend(({ text }) => (text === 'held' ? release.opened.then(() => 'done') : 'done'));
    const proxy = (queue) => ({ from: { queue }, to: { http: service.url }, timeout: '5m' });
    const { seen } = await bridgeOn(site, { first: proxy(first), second: proxy(second) });
    await peer.send(first, { text: 'held' });
    await Promise.all(times(4400, (index) => peer.send(index % 2 ? first : second, { text: 'quick' })));
    await until(() => seen.ended.length === 4400, 'all but the held one', 60_000);
    release.open();
    await until(() => seen.ended.length === 4401);
    expect(service.requests).toHaveLength(4401);
  }, 90_000);
});
