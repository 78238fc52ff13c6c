import { once } from 'node:events';
import { createServer } from 'node:http';
import supertest from 'supertest';
import { describe, expect, it, onTestFinished } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, latch } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { rawRequest } from '../support/raw-http.js';

describe('a caller that leaves', () => {
  it.each([
    ['streamed', false],
    ['buffered', true],
  ])('frees every %s call that it had pipelined', async (_form, idempotent) => {
    const service = await backend(({ url }) => (url === '/held' ? undefined : 'answer'));
    const proxy = { from: { http: '/*' }, to: { http: service.url }, idempotent, limits: { maxInFlight: 20 } };
    const bridge = await bridgeOn(undefined, { proxy });
    const get = (path) => `GET ${path} HTTP/1.1\r\nHost: a\r\n\r\n`;
    const { socket } = rawRequest(bridge.url, (get('/held') + get('/answered')).repeat(10));
    await until(() => bridge.seen.ended.length === 10 && service.requests.length === 20);
    socket.destroy();
    await until(() => bridge.seen.ended.length === 20);
    expect(bridge.seen.ended.filter(({ fault }) => fault?.kind === 'cancelled')).toHaveLength(10);
    await bridge.close();
    expect(bridge.logs.filter(({ msg }) => msg.includes('grace period'))).toEqual([]);
  });

  it('holds nothing if it left while earlier middleware ran', async () => {
    const [service, passedOn] = [await backend(() => 'answer'), latch()];
    const proxy = { from: { http: '/*' }, to: { http: service.url }, idempotent: true, limits: { maxInFlight: 1 } };
    const bridge = await bridgeFor(configWith(undefined, { proxy }), { listen: false });
    const app = createServer((request, response) => {
      if (request.url !== '/slow') return bridge.middleware(request, response);
      response.on('close', () => setImmediate(() => passedOn.open(bridge.middleware(request, response))));
      request.socket.destroy();
    });
    await once(app.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void app.close());
    await expect(supertest(app).get('/slow')).rejects.toThrow('socket hang up');
    await passedOn.opened;
    await supertest(app).get('/next').expect(200, 'answer');
    expect(service.requests.map(({ url }) => url)).toEqual(['/next']);
  });
});

describe('what reaches a backend', () => {
  it.each(['DELETE', 'OPTIONS', 'GET', 'POST'])('keeps the chunked body of a %s as its body', async (method) => {
    const service = await backend();
    const { url } = await bridgeOn(undefined, { proxy: { from: { http: '/*' }, to: { http: `${service.url}/base` } } });
    const body = 'GET /outside HTTP/1.1\r\nHost: a\r\n\r\n';
    const head = `${method} /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n`;
    expect(await rawRequest(url, `${head}${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`).status()).toBe(200);
    expect(service.requests.map((seen) => [seen.method, seen.url, seen.text])).toEqual([[method, '/base/a', body]]);
  });

  it.each([
    ['GET', 'POST', 1],
    ['POST', 'GET', 4],
  ])('repeats a %s that goes on as a %s by what the backend sees', async (asked, method, tries) => {
    const service = await backend((_request, response) => void response.destroy());
    const to = { http: service.url, method };
    const retry = { delay: '1ms' };
    const { http } = await bridgeOn('memory:', {
      streamed: { from: { http: '/streamed' }, to, retry },
      front: { from: { http: '/queued' }, to: { queue: 'q' } },
      back: { from: { queue: 'q' }, to, retry },
    });
    for (const path of ['/streamed', '/queued']) {
      await http[asked.toLowerCase()](path).expect(502);
      expect(service.requests.splice(0).map((seen) => seen.method)).toEqual(Array(tries).fill(method));
    }
  });

  it('names the caller once, however many tries it took', async () => {
    const service = await backend((_request, response) => (service.requests.length < 3 ? void response.destroy() : ''));
    const proxy = { from: { http: '/' }, to: { http: service.url }, retry: { delay: '1ms' } };
    await (await bridgeOn(undefined, { proxy })).http.get('/').set('X-Forwarded-For', '192.0.2.1').expect(200);
    expect(service.requests[2].headers).toMatchObject({
      'x-forwarded-for': '192.0.2.1,127.0.0.1',
      'x-forwarded-proto': 'http',
    });
  });

  it('does not let repeated slashes lead round a guarded route', async () => {
    const service = await backend(({ url }) => url);
    const { http } = await bridgeOn(undefined, {
      open: { from: { http: '/api/*' }, to: { http: service.url } },
      guarded: {
        from: { http: '/api/v1/admin/*', auth: { apiKey: { keys: ['a-long-enough-key'] } } },
        to: { http: `${service.url}/v1/admin` },
      },
    });
    for (const path of ['/api//v1/admin', '/api/v1///admin/users']) await http.get(path).expect(401);
    await http.get('/api/files/a//b').expect(200, '/files/a//b');
  });

  it('gives no length for a HEAD whose body it never saw', async () => {
    const service = await backend(() => 'twelve bytes');
    const proxy = { from: { http: '/' }, to: { http: service.url }, idempotent: true };
    const { headers } = await (await bridgeOn(undefined, { proxy })).http.head('/').expect(200);
    expect(headers['content-length']).toBeUndefined();
  });
});
