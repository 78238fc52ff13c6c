import { describe, expect, it } from 'vitest';
import { metricsOf, statusOf } from '../operations/support.js';
import { backend, bridgeOn, latch } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { rawRequest } from '../support/raw-http.js';

const through = (service, more, settings) =>
  bridgeOn(undefined, { p: { from: { http: '/' }, to: { http: service.url }, ...more } }, settings);

/** A backend that sends the start of a reply, and does `finish` to it once the test says so. */
async function halting(finish, headers = {}, status = 200) {
  const { open, opened } = latch();
  const service = await backend(async (_request, response) => {
    response.writeHead(status, headers).write('half');
    await opened;
    finish(response);
  });
  return { ...service, goOn: open };
}

async function expectOneFailure(bridge, kind, detail) {
  await until(() => bridge.seen.ended.length > 0);
  const { proxies, failures } = await statusOf(bridge);
  expect(proxies[0]).toMatchObject({ pending: 0, retries: 0, outcomes: { replied: 0, failed: 1 } });
  expect(failures).toMatchObject([{ kind, delivery: 'sent', detail: expect.stringMatching(detail) }]);
  expect(await metricsOf(bridge)).toMatchObject({ [`faults_total{proxy="p",kind="${kind}"}`]: 1 });
  expect(bridge.logs.filter((line) => line.kind)).toMatchObject([{ kind, msg: expect.stringMatching(detail) }]);
}

describe.each([
  ['a GET', {}, {}],
  ['a GET whose reply has a length', {}, { 'Content-Length': 100 }],
  ['a streamed upload', { method: 'POST', body: Buffer.alloc(300_000) }, { 'Content-Length': 100 }],
])('the reply to %s', (_what, request, headers) => {
  it('is a failure if it breaks, across a reload too, and is not asked for again', async () => {
    const service = await halting((response) => response.destroy(), headers);
    const bridge = await through(service);
    const response = await fetch(bridge.url, request);
    await bridge.reload();
    expect((await statusOf(bridge)).proxies[0].pending).toBe(1);
    service.goOn();
    await expect(response.text()).rejects.toThrow();
    await expectOneFailure(bridge, 'backend-lost', /before its reply was whole/);
    expect(service.requests).toHaveLength(1);
    const failedAttempts = `target_requests_total{proxy="p",target="${service.url}",outcome="failed"}`;
    expect(await metricsOf(bridge)).toMatchObject({ [failedAttempts]: 1 });
  });

  it('is a success once it is whole', async () => {
    const service = await halting((response) => response.end('.'.repeat(96)), headers);
    const bridge = await through(service);
    const response = await fetch(bridge.url, request);
    expect(bridge.seen.ended).toEqual([]);
    service.goOn();
    expect(await response.text()).toHaveLength(100);
    expect(await until(() => bridge.seen.ended[0])).toMatchObject({ outcome: 'replied' });
  });
});

it('counts a reply that falls silent as a failure, and frees its backend', async () => {
  const service = await halting();
  const bridge = await through(service, { timeout: '2s' });
  const response = await fetch(bridge.url);
  await expect(response.text()).rejects.toThrow();
  await expectOneFailure(bridge, 'timeout', /began its reply, and then sent no more of it for 2 s/);
  await until(() => service.sockets.size === 0);
});

it('counts an error whose body breaks as one failure', async () => {
  const service = await halting((response) => response.destroy(), {}, 500);
  const bridge = await through(service);
  const response = await fetch(bridge.url);
  service.goOn();
  await expect(response.text()).rejects.toThrow();
  await expectOneFailure(bridge, 'backend-error', /answered 500/);
});

it('does not blame the backend for a caller that stops reading', async () => {
  const service = await backend((_request, response) => void response.end(Buffer.alloc(2 ** 25)));
  const bridge = await through(service, { timeout: '2s' });
  rawRequest(bridge.url, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n').socket.pause();
  await expectOneFailure(bridge, 'cancelled', /the caller took no more/);
});

it.each([
  ['a download', 'text/plain', 'failed'],
  ['server-sent events, which have no other end', 'text/event-stream', 'replied'],
])('reports a caller that leaves %s', async (_what, type, outcome) => {
  const bridge = await through(await halting(undefined, { 'Content-Type': type }));
  await (await fetch(bridge.url)).body.cancel();
  expect(await until(() => bridge.seen.ended[0])).toMatchObject({ outcome });
});

it('reports a reply that a stop cuts off', async () => {
  const bridge = await through(await halting(), {}, { shutdownGrace: '1ms' });
  const response = await fetch(bridge.url);
  await bridge.close();
  await expect(response.text()).rejects.toThrow();
  expect(bridge.seen.ended).toMatchObject([
    { fault: { kind: 'cancelled', message: expect.stringMatching(/stopped/) } },
  ]);
});
