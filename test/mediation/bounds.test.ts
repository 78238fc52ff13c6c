import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { backend, bridgeOn, bridgeProcess, configWith, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, EACH_PROTOCOL, QUORUM, unique } from '../support/sites.js';
import { envelope, orderOf, proxyWith, SOAP11 } from './support.js';

const MiB = 2 ** 20;
const ALLOWANCE = 256 * MiB;

/** A bridge process, with the most memory that it has had, and how much of that is above its size when idle. */
async function measured(broker, proxies, more?, node?) {
  const bridge = await bridgeProcess(configWith(broker, proxies, more), { node });
  const status = (name) =>
    Number(new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(`/proc/${bridge.child.pid}/status`, 'utf8'))[1]) * 1024;
  const idle = status('VmRSS');
  const peak = () => status('VmHWM');
  // fetch would connect and then copy every body, so that on a busy machine its headers came too late.
  async function post(body, headers = {}, path = '/') {
    const options = { method: 'POST', headers: { 'content-type': 'application/xml', ...headers } };
    const sending = httpRequest(bridge.url + path, options).end(body);
    const [[response]] = await Promise.all([once(sending, 'response'), once(sending, 'finish')]);
    await once(response.resume(), 'end');
    return response.statusCode;
  }
  return { ...bridge, post, peak, growth: () => peak() - idle };
}

/** Sends requests whose responses are never read. */
function unread(url, count) {
  const sockets = times(count, () =>
    connect(new URL(url).port, '127.0.0.1')
      .on('error', () => undefined)
      .pause(),
  );
  for (const socket of sockets) socket.write('POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 1\r\n\r\nx');
  onTestFinished(() => sockets.forEach((socket) => socket.destroy()));
}

const statusOf = async ({ admin }) => (await admin.get('/api/status')).body.proxies[0];
const ended = async (bridge) => Object.values((await statusOf(bridge)).outcomes).reduce((sum, count) => sum + count);
const held = async () => {
  const release = latch();
  return { release, service: await backend((request) => release.opened.then(() => String(request.body.length))) };
};

describe('memory', () => {
  it('holds no tree for 250 orders that wait for their service', async () => {
    const { release, service } = await held();
    const proxy = { from: { http: '/' }, request: [{ if: "/order/region = 'north'" }], to: { http: service.url } };
    const bridge = await measured(undefined, { proxy }, {}, ['--max-old-space-size=512']);
    const answers = times(250, () => bridge.post(orderOf(102_400)));
    await until(() => service.requests.length === 250);
    release.open();
    expect(await Promise.all(answers)).toEqual(times(250, () => 200));
    expect(bridge.peak()).toBeLessThan(350e6);
  });

  it('refuses 100 small bodies that expand past the limit, within the allowance', async () => {
    const bridge = await measured('memory:', { proxy: { from: { http: '/' }, to: { queue: 'q' } } });
    const bomb = gzipSync(Buffer.alloc(11 * MiB));
    expect(await Promise.all(times(100, () => bridge.post(bomb, { 'content-encoding': 'gzip' })))).toEqual(
      times(100, () => 413),
    );
    expect(bridge.growth()).toBeLessThan(ALLOWANCE);
  });

  it('stays near the allowance with 150 large replies of a backend that nobody reads', async () => {
    const large = Buffer.alloc(8 * MiB, 'x');
    const service = await backend((_, response) => void response.end(large));
    const bridge = await measured(undefined, {
      proxy: { from: { http: '/' }, to: { http: service.url }, idempotent: true },
    });
    unread(bridge.url, 150);
    await until(async () => (await ended(bridge)) === 150);
    expect((await statusOf(bridge)).faults.overloaded).toBeGreaterThan(100);
    expect(bridge.growth()).toBeLessThan(1.5 * ALLOWANCE);
  });

  it('gives 503 to the 60 large requests that do not fit, and serves the rest', async () => {
    const { release, service } = await held();
    const bridge = await measured(undefined, {
      proxy: { from: { http: '/' }, to: { http: service.url }, idempotent: true },
    });
    const [large, statuses] = [Buffer.alloc(9.5 * MiB, 'x'), []];
    const answers = times(60, () => bridge.post(large).then((status) => statuses.push(status)));
    await until(() => statuses.length + service.requests.length === 60);
    release.open();
    await Promise.all(answers);
    expect(statuses).toEqual([...times(34, () => 503), ...times(26, () => 200)]);
    expect(bridge.growth()).toBeLessThan(1.5 * ALLOWANCE);
  });

  it('is shared by 40 proxies, and one that holds nothing is still served', async () => {
    const { release, service } = await held();
    const proxyAt = (n) => [n, { from: { http: `/${n}` }, to: { http: service.url }, idempotent: true }];
    const proxies = { ...Object.fromEntries(times(40, proxyAt)), mock: { from: { http: '/' }, request: ['respond'] } };
    // Node gives itself a heap of this size in a container of 512 MB.
    const bridge = await measured(undefined, proxies, {}, ['--max-old-space-size=256']);
    const [large, statuses] = [Buffer.alloc(9 * MiB, 'x'), []];
    const answers = times(40, (n) => bridge.post(large, {}, `/${n}`).then((status) => statuses.push(status)));
    await until(() => statuses.length + service.requests.length === 40);
    expect(await bridge.post('small')).toBe(200);
    release.open();
    await Promise.all(answers);
    expect(new Set(statuses)).toEqual(new Set([200, 503]));
    expect(bridge.peak()).toBeLessThan(400e6);
  });
});

describeOn([ACTIVEMQ], 'memory', (site) => {
  it('stays near the allowance with 150 large replies from a queue that nobody reads', async () => {
    const [queue, large] = [unique('service'), Buffer.alloc(8 * MiB, 'x')];
    const service = await backend((_, response) => void response.end(large));
    await bridgeProcess(configWith(site, { back: { from: { queue, concurrency: 4 }, to: { http: service.url } } }));
    const bridge = await measured(site, { proxy: { from: { http: '/' }, to: { queue }, timeout: '80s' } });
    unread(bridge.url, 150);
    await until(async () => (await ended(bridge)) === 150, 'every reply', 80_000);
    expect(bridge.growth()).toBeLessThan(1.5 * ALLOWANCE);
  });

  it('holds no tree for 250 orders from queues whose service does not answer', async () => {
    // ActiveMQ hands out only 200 messages of one queue's backlog at a time.
    const [queues, peer, text, { service }] = [
      times(2, () => unique('orders')),
      await site.peer(),
      orderOf(102_400),
      await held(),
    ];
    for (let sent = 0; sent < 250; sent++) await peer.send(queues[sent % 2], { text });
    const proxyOn = (queue) => [
      queue,
      { from: { queue, concurrency: 125 }, request: [{ if: '/order/region' }], to: { http: service.url } },
    ];
    const bridge = await measured(site, Object.fromEntries(queues.map(proxyOn)), {}, ['--max-old-space-size=512']);
    await until(() => service.requests.length === 250);
    expect(bridge.peak()).toBeLessThan(350e6);
  });
});

describeOn([...EACH_PROTOCOL, QUORUM], 'a consumer whose budget is full', (site) => {
  it('pauses, and then runs every message once', async () => {
    const [queue, peer, { release, service }] = [unique('in'), await site.peer(), await held()];
    await peer.declare(queue);
    for (const n of times(30, String)) await peer.send(queue, { text: n.padEnd(100_000), persistent: true });
    const limits = { maxBody: '200KB', maxBuffered: '450KB' };
    const bridge = await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url }, limits } });
    await until(() => service.requests.length >= 4);
    expect((await statusOf(bridge)).pending).toBe(4);
    release.open();
    await until(() => service.requests.length >= 30);
    await until(async () => (await peer.stats(queue)).messages === 0);
    expect(service.requests.map(({ text }) => Number(text)).sort((one, other) => one - other)).toEqual(
      times(30, Number),
    );
    expect(bridge.seen.deadLetter).toEqual([]);
  });
});

describeOn([ACTIVEMQ], 'a backlog that fills the budget', (site) => {
  it.each([10_000, 100_000])('is answered in full, though steps copy each message of %i bytes', async (bytes) => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    const { call } = await peer.requester();
    const answers = times(40, () => call(queue, { text: orderOf(bytes), properties: { contentType: 'text/xml' } }));
    await until(async () => (await peer.stats(queue)).messages === 40);
    const request = [{ payload: '<a>{{ /order }}</a>' }, { convert: 'soap11' }];
    const limits = { maxBody: `${bytes * 2}B`, maxBuffered: `${bytes * 20}B` };
    await bridgeOn(site, {
      proxy: { from: { queue }, request, to: { http: service.url }, response: [{ convert: 'xml' }], limits },
    });
    expect((await Promise.all(answers)).map(({ properties }) => properties.httpStatus)).toEqual(times(40, () => 200));
  });
});

describeOn([...EACH_PROTOCOL, QUORUM], 'a message that keeps killing the process', (site) => {
  it('is parked, and those that came with it are not', async () => {
    const [queue, peer, done] = [unique('in'), await site.peer(), new Set()];
    await peer.declare(queue);
    const texts = ['a', 'b', 'killer', 'c', 'd'];
    for (const text of texts) await peer.send(queue, { text, persistent: true });
    let child;
    const service = await backend(async ({ text }) => {
      if (text === 'killer') return void child.kill('SIGKILL');
      // An answer takes a moment, so one that runs beside the killer is never acknowledged.
      await new Promise((resolve) => setTimeout(resolve, 50));
      return (done.add(text), '');
    });
    const config = configWith(site, {
      proxy: { from: { queue }, to: { http: service.url }, retry: { deliveries: 5 } },
    });
    const { messages: parked } = await peer.collect(`${queue}.DLQ`);
    while (parked.length === 0) {
      const starting = bridgeProcess(config, { waitUntilReady: false, onStart: (started) => ({ child } = started) });
      await starting.catch(() => undefined);
      await until(() => child.signalCode ?? parked.length);
    }
    await until(async () => (await peer.stats(queue)).messages === 0);
    expect(parked).toMatchObject([{ text: 'killer', properties: { replywayKind: 'poison' } }]);
    expect([...done].sort()).toEqual(['a', 'b', 'c', 'd']);
  });
});

describe('a large payload', () => {
  const deep = (open, inner, close) => open.repeat(198) + inner + close.repeat(198);

  it('is served whenever it is within maxBody', async () => {
    const { post } = await proxyWith({
      request: [{ payload: '{{ count(//line) > 80000 }} {{ //line[last()]/sku }}' }],
    });
    for (const size of [6, 9.9]) expect((await post('xml', orderOf(size * MiB))).text).toMatch(/^true A\d+$/);
  });

  it.each([
    ['count(//a//b)', 'xml', deep('<a>', '<b/>'.repeat(100_000), '</a>'), '<a><b/></a>', '1'],
    ['count(//*[count(//*[count(//*) > 0]) > 0])', 'xml', `<a>${'<b/>'.repeat(1900)}</a>`, '<a/>', '1'],
    ['$..*..region', 'json', deep('{"a":', `[${'{"n":1},'.repeat(130_000)}1]`, '}'), '{"a":{"region":1}}', '[1]'],
  ])('fails its own call at the deadline, and no other: %s', async (expression, type, hard, easy, answer) => {
    const { post } = await proxyWith({ request: [{ payload: `{{ ${expression} }}` }] });
    let isWaiting = true;
    const slow = post(type, hard)
      .set('Replyway-Timeout', '4s')
      .then((response) => ((isWaiting = false), response));
    for (const padding of [0, 50_000, 0]) expect((await post(type, easy + ' '.repeat(padding))).text).toBe(answer);
    expect(isWaiting).toBe(true);
    expect((await slow).body).toMatchObject({ status: 504, delivery: 'not-sent' });
    expect((await post(type, easy + ' '.repeat(50_000))).text).toBe(answer);
  });

  it.each([
    [{ convert: 'xml' }, 'json', JSON.stringify({ r: { ['k'.repeat(500)]: times(500_000, () => 1) } })],
    [{ payload: '<all>{{ //a }}</all>' }, 'xml', deep('<a>', 'x'.repeat(MiB), '</a>')],
    [{ setVariable: { all: '{{ $..a }}' } }, 'json', deep('{"a":', `"${'x'.repeat(MiB)}"`, '}')],
    [{ setHeader: { All: `{{ concat(${times(30, () => '/a')}) }}` } }, 'xml', `<a>${'x'.repeat(9 * MiB)}</a>`],
  ])('cannot be made into more than maxBody (%#)', async (step, type, body) => {
    const { post } = await proxyWith({ request: [step] });
    expect((await post(type, body)).body).toMatchObject({ status: 413, kind: 'too-large' });
  });

  it('can be read by the fault steps after a step has overrun', async () => {
    const fault = [{ payload: 'late {{ /a/@id }}' }, 'respond'];
    const { post } = await proxyWith({ request: [{ if: 'count(//a//b)' }], fault, timeout: '250ms' });
    const hard = deep('<a id="7">', '<b/>'.repeat(100_000), '</a>');
    // Fault steps have two seconds, and on a busy machine a new worker may need longer to start.
    for (let round = 0; round < 3; round++) await until(() => post('xml', hard).expect(504, 'late 7'));
  });

  it('is refused for its DOCTYPE', async () => {
    const { post } = await proxyWith({ request: [{ if: '/a' }] });
    const { body } = await post('xml', `<!-- c --><!DOCTYPE a [${'<!ENTITY e "v">'.repeat(600_000)}]><a/>`);
    expect(body).toMatchObject({ status: 400, detail: expect.stringContaining('DOCTYPE') });
  });

  it('is cut in a log line and in a fault, which say so', async () => {
    const { post, logs } = await proxyWith({
      request: [{ log: 'got {{ $message.body }}' }, { fail: '{{ $message.body }}' }],
    });
    const { detail } = (await post('text', 'x'.repeat(5e6))).body;
    expect(detail).toBe(`${'x'.repeat(8192)}… [cut: 4991808 more characters]`);
    expect(logs.find(({ msg }) => msg.startsWith('got')).msg).toMatch(/^got x{8188}… \[cut/);
  });

  it('gets a SOAP header with its Body unchanged, byte for byte', async () => {
    const { post } = await proxyWith({ request: [{ addSoapHeader: '<user>é</user>' }] });
    const request = envelope(SOAP11, orderOf(4 * MiB).replace('<order>', "<order  a='&#x41;' >"));
    const { text } = await post('text/xml', request);
    expect(text === request.replace('<s:Body>', '<s:Header><user>é</user></s:Header>$&')).toBe(true);
  });
});
