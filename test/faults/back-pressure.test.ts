import { expect, it } from 'vitest';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { rawRequest } from '../support/raw-http.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';

const GET = (path) => `GET ${path} HTTP/1.1\r\nHost: a\r\n\r\n`;

async function pending({ admin }) {
  const { proxies, replyQueues } = (await admin.get('/api/status')).body;
  return [...proxies, ...replyQueues].reduce((sum, part) => sum + part.pending, 0);
}

describeOn([ACTIVEMQ], 'back-pressure', (site) => {
  it.each([
    ['requests', { maxInFlight: 3 }],
    ['bytes', { maxBody: '1KiB', maxBuffered: '3500B' }],
  ])('answers 503 beyond its %s, for the stuck proxy alone', async (_what, limits) => {
    const [stuck, good, peer] = [unique('stuck'), unique('service'), await site.peer()];
    await peer.echo(good);
    const { messages } = await peer.collect(stuck);
    const { http } = await bridgeOn(site, {
      stuck: { from: { http: '/stuck' }, to: { queue: stuck }, limits },
      good: { from: { http: '/good' }, to: { queue: good }, limits },
    });
    const post = (path) => http.post(path).type('text').send('x'.repeat(1000));
    const waiting = times(3, () => post('/stuck').then());
    await until(() => messages.length === 3);
    const { body } = await post('/stuck').expect(503).expect('Retry-After', '1');
    expect(body).toMatchObject({ kind: 'overloaded', delivery: 'not-sent' });
    await post('/good').expect(200);
    for (const { replyTo, correlationId } of messages) await peer.send(replyTo, { text: 'ok', correlationId });
    await Promise.all(waiting);
    await post('/stuck').set('Replyway-Timeout', '200ms').expect(504);
  });

  it('frees everything when callers leave, with a queue or HTTP behind', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    const [{ messages }, service] = [await peer.collect(queue), await backend(() => undefined)];
    const bridge = await bridgeOn(site, {
      queue: { from: { http: '/queue' }, to: { queue }, timeout: '1h' },
      streamed: { from: { http: '/streamed' }, to: { http: service.url }, timeout: '1h' },
      buffered: { from: { http: '/buffered' }, to: { http: service.url }, timeout: '1h', idempotent: true },
    });
    const callers = times(600, (index) => rawRequest(bridge.url, GET(['/queue', '/streamed', '/buffered'][index % 3])));
    await until(() => messages.length === 200 && service.requests.length === 400);
    expect(await pending(bridge)).toBe(800);
    for (const { socket } of callers) socket.destroy();
    await until(async () => (await pending(bridge)) === 0);
    await until(() => service.requests.every(({ stream }) => stream.socket.destroyed));
  });

  it('ends every unanswered call at its deadline, and keeps no entry or timer', async () => {
    const bridge = await bridgeOn(site, {
      proxy: { from: { http: '/' }, to: { queue: unique('none') }, timeout: '100ms' },
    });
    const timers = () => process.getActiveResourcesInfo().filter((type) => type === 'Timeout').length;
    const before = timers();
    const caller = async () => {
      for (let call = 0; call < 10; call++) expect((await (await fetch(bridge.url)).json()).status).toBe(504);
    };
    await Promise.all(times(100, caller));
    expect(await pending(bridge)).toBe(0);
    await until(() => timers() <= before + 2);
  });

  it('counts what a slow reader holds, and serves other proxies meanwhile', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    await peer.serve(queue, ({ properties }) => ({ text: 'x'.repeat(properties.httpQuery ? 9e6 : 1) }));
    const proxy = (http) => ({ from: { http }, to: { queue }, limits: { maxBody: '9MB', maxBuffered: '9MB' } });
    const { url, http } = await bridgeOn(site, { slow: proxy('/slow'), other: proxy('/other') });
    const readers = times(2, () => rawRequest(url, GET('/slow?large')).socket.pause());
    await until(async () => (await http.get('/slow')).status === 503);
    await http.get('/other').expect(200, 'x');
    for (const reader of readers) reader.destroy();
    await until(async () => (await http.get('/slow')).status === 200);
  });
});
