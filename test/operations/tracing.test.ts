import { join } from 'node:path';
import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, bridgeProcess, configWith, folderWith } from '../support/bridges.js';
import { freePorts, until } from '../support/processes.js';
import { describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';
import { privateBroker, throughQueue } from './support.js';

const [TRACE, CALLER] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
const traceparent = `00-${TRACE}-${CALLER}-01`;
const [SERVER, CLIENT, PRODUCER, CONSUMER] = [2, 3, 4, 5];
const silent = { from: { http: '/silent' }, to: { queue: 'nobody' }, timeout: '50ms' };

async function collector() {
  const server = await backend(
    (_request, response) => void response.setHeader('Content-Type', 'application/json').end('{}'),
  );
  const spans = () =>
    server.requests.flatMap(({ text }) => JSON.parse(text).resourceSpans[0].scopeSpans.flatMap((scope) => scope.spans));
  return { ...server, spans, settings: { endpoint: server.url, protocol: 'http/json' } };
}

describeOn(EACH_PROTOCOL, 'one trace', (site) => {
  it('spans HTTP, a queue and HTTP, across two bridges', async () => {
    const [service, { spans, settings: tracing, requests }, queue] = [
      await backend(),
      await collector(),
      unique('work'),
    ];
    const { front, back } = throughQueue({ url: `${service.url}/?key=hunter2` }, {}, queue);
    const bridges = [await bridgeOn(site, { back }, { tracing }), await bridgeOn(site, { front }, { tracing })];
    const headers = { Traceparent: traceparent, tracestate: 'vendor=1', 'X-Request-Id': 'order-7' };
    await bridges[1].http.post('/call').set(headers).send('x').expect(200);
    await Promise.all(bridges.map((bridge) => bridge.close()));
    const chain = [];
    for (let id = CALLER, next; (next = spans().find(({ parentSpanId }) => parentSpanId === id)); id = next.spanId)
      chain.push(next);
    expect(chain.map(({ name, kind, traceId }) => [name, kind, traceId])).toEqual([
      ['POST /call', SERVER, TRACE],
      [`send ${queue}`, PRODUCER, TRACE],
      [`process ${queue}`, CONSUMER, TRACE],
      ['POST', CLIENT, TRACE],
    ]);
    expect(service.requests[0].headers).toMatchObject({
      traceparent: `00-${TRACE}-${chain[3].spanId}-01`,
      tracestate: 'vendor=1',
      'x-request-id': 'order-7',
    });
    expect(JSON.stringify(spans())).not.toContain('hunter2');
    expect(requests[0].url).toBe('/v1/traces');
  });
});

it('gives each attempt of each call that a step makes a span below that of the request', async () => {
  const { spans, settings: tracing } = await collector();
  let drops = 1;
  const service = await backend(({ url }, response) =>
    url.startsWith('/flaky') && drops-- > 0
      ? void response.destroy()
      : url === '/missing'
        ? void response.writeHead(404).end()
        : 'ok',
  );
  const at = (path, more) => ({ http: service.url + path, ...more });
  const request = [
    { call: at('/flaky?key=hunter2', { method: 'GET' }), into: 'found' },
    { forEach: '$.items', concurrency: 2, steps: [{ call: at('/item') }] },
    { try: [{ call: at('/missing') }], catch: [] },
    { tap: { queue: 'audit' } },
    { keepHeaders: [] },
  ];
  const proxies = { orders: { from: { http: '/orders' }, request, to: at('/partner'), retry: { delay: '1ms' } } };
  const bridge = await bridgeOn(privateBroker(), proxies, { tracing });
  await bridge.http
    .post('/orders')
    .set({ traceparent })
    .send({ items: [1, 2] })
    .expect(200);
  await bridge.close();

  const whole = spans().find(({ kind }) => kind === SERVER);
  const calls = spans().filter(({ parentSpanId }) => parentSpanId === whole.spanId);
  const attribute = (span, name) => Object.values(span.attributes.find(({ key }) => key === name)?.value ?? {})[0];
  const summary = (span) => [
    attribute(span, 'replyway.step'),
    span.name,
    attribute(span, 'error.type') ?? attribute(span, 'http.response.status_code'),
  ];
  expect(calls.map(summary).sort()).toEqual([
    ['proxies.orders.request[0].call', 'GET', 200],
    ['proxies.orders.request[0].call', 'GET', 'backend-lost'],
    ['proxies.orders.request[1].steps[0].call', 'POST', 200],
    ['proxies.orders.request[1].steps[0].call', 'POST', 200],
    ['proxies.orders.request[2].try[0].call', 'POST', 404],
    ['proxies.orders.request[3].tap', 'send audit', undefined],
    ['proxies.orders.to', 'POST', 200],
  ]);
  expect(spans()).toHaveLength(calls.length + 1);
  const parents = service.requests.map(({ headers }) => headers.traceparent?.split('-')[2]);
  expect(parents.pop()).toBeUndefined();
  expect(new Set(parents).size).toBe(5);
  expect(calls.map(({ spanId }) => spanId)).toEqual(expect.arrayContaining(parents));
  expect(JSON.stringify(spans())).not.toContain('hunter2');
});

it('begins a trace where there is none, marks a failure, and names the trace in the error and the log', async () => {
  const { spans, settings } = await collector();
  const bridge = await bridgeOn(privateBroker(), { silent }, { tracing: settings });
  const { traceId } = (await bridge.http.post('/silent').set('traceparent', 'nonsense').expect(504)).body;
  await bridge.close();
  expect(spans().find(({ kind }) => kind === SERVER)).toMatchObject({ traceId, status: { code: 2 } });
  expect(bridge.logs).toContainEqual(expect.objectContaining({ traceId, kind: 'timeout' }));
});

it("sends protobuf by default with its headers, traces a streamed call, and keeps the caller's sampling", async () => {
  const [service, server] = [await backend(), await backend(() => '')];
  const tracing = { endpoint: `${server.url}/otlp`, headers: { 'X-Key': 'k' }, sampleRatio: 0 };
  const bridge = await bridgeOn(undefined, { web: { from: { http: '/web' }, to: { http: service.url } } }, { tracing });
  await bridge.http.get('/web').expect(200);
  await bridge.http.get('/web').set({ traceparent }).expect(200);
  await bridge.close();
  const [unsampled, sampled] = service.requests.map(({ headers }) => headers.traceparent.split('-'));
  expect(server.requests).toMatchObject([
    { url: '/otlp', headers: { 'content-type': 'application/x-protobuf', 'x-key': 'k' } },
  ]);
  const isExported = (id) => server.requests[0].body.includes(Buffer.from(id, 'hex'));
  expect([sampled[1], isExported(sampled[2]), isExported(unsampled[1])]).toEqual([TRACE, true, false]);
  expect(sampled[2]).not.toBe(CALLER);
});

it('serves calls while the collector refuses spans, and says so', async () => {
  const refusing = await backend((_request, response) => void response.writeHead(403).end());
  const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()), {
    tracing: { endpoint: refusing.url },
  });
  await bridge.http.post('/call').expect(200);
  await until(() => bridge.logs.some(({ msg }) => msg.startsWith('spans are being dropped')));
});

it('stops cleanly while the collector is down', async () => {
  const tracing = { endpoint: `http://127.0.0.1:${(await freePorts(1))[0]}` };
  const bridge = await bridgeProcess(configWith('memory:', throughQueue(await backend()), { tracing }));
  await bridge.http.post('/call').expect(200);
  expect(await bridge.stop('SIGTERM')).toBe(0);
});

it('with no tracing, passes traceparent on as it is, names it in errors, and loads no heavy library', async () => {
  const report = "process.on('exit', () => console.log('LOADED', Object.keys(require.cache).join(' ')));";
  const node = ['--require', join(await folderWith({ 'report.cjs': report }), 'report.cjs')];
  const service = await backend();
  const bridge = await bridgeProcess(configWith('memory:', { ...throughQueue(service), silent }), { node });
  await bridge.http.post('/call').set({ traceparent }).expect(200);
  expect(service.requests[0].headers.traceparent).toBe(traceparent);
  expect((await bridge.http.post('/silent').set({ traceparent }).expect(504)).body.traceId).toBe(TRACE);
  await bridge.stop('SIGTERM');
  const [log, loaded] = bridge.output.split('LOADED');
  expect(log).toContain(`"traceId":"${TRACE}"`);
  expect(loaded).toContain('/pino/');
  expect(loaded).not.toMatch(/node_modules\/(@opentelemetry|@redis|prom-client|express)\//);
});

it('gives the collector no secret from the path of a route or a URL', async () => {
  const [service, { spans, settings: tracing }] = [await backend(), await collector()];
  const hook = { from: { http: '/hooks/${HOOK_SECRET}' }, to: { http: service.url + '/bot${BOT_TOKEN}/send' } };
  const folder = await folderWith({ 'config.json': JSON.stringify(configWith(undefined, { hook }, { tracing })) });
  const environment = { HOOK_SECRET: 'hunter2', BOT_TOKEN: 'hunter3' };
  const bridge = await bridgeFor(join(folder, 'config.json'), { environment });
  await bridge.http.post('/hooks/hunter2').expect(200);
  await bridge.close();
  const exported = JSON.stringify(spans());
  expect(exported).not.toContain('hunter');
  expect(exported).toContain('POST /hooks/(hidden)');
  expect(exported).toContain('/bot(hidden)/send');
});
