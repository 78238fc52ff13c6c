import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, folderWith } from '../support/bridges.js';
import { freePorts, root, until } from '../support/processes.js';
import { metricsOf, privateBroker, statusOf, submit, throughQueue } from './support.js';

const answeringAsAsked = () =>
  backend(({ url }, response) => void (url.endsWith('never') || response.writeHead(Number(url.slice(-3))).end()));

describe.each([
  ['streamed', {}],
  ['buffered', { idempotent: true }],
])('a %s proxy', (_how, more) => {
  it('counts by status and by target, from zero and across a reload, and shows no path of a target', async () => {
    const service = await answeringAsAsked();
    const api = { from: { http: '/api/*' }, to: { http: `${service.url}/SECRET` }, ...more };
    const bridge = await bridgeOn(undefined, { api });
    const target = `proxy="api",target="${service.url}"`;
    const expected = {
      'responses_total{proxy="api",status="200"}': 2,
      'responses_total{proxy="api",status="404"}': 1,
      'responses_total{proxy="api",status="500"}': 1,
      'responses_total{proxy="api",status="504"}': 1,
      'faults_total{proxy="api",kind="timeout"}': 1,
      'unrouted_responses_total{status="404"}': 1,
      [`target_requests_total{${target},outcome="ok"}`]: 2,
      [`target_requests_total{${target},outcome="4xx"}`]: 1,
      [`target_requests_total{${target},outcome="5xx"}`]: 1,
      [`target_requests_total{${target},outcome="timeout"}`]: 1,
      [`target_request_duration_seconds_count{${target}}`]: 5,
    };
    const before = await metricsOf(bridge);
    expect(Object.keys(expected).filter((name) => before[name] !== 0)).toEqual([]);

    await bridge.http.get('/api/200').expect(200);
    await bridge.reload();
    for (const status of [200, 404, 500]) await bridge.http.get(`/api/${status}`).expect(status);
    await bridge.http.get('/api/never').set('Replyway-Timeout', '50ms').expect(504);
    await bridge.http.get('/elsewhere').expect(404);
    const after = await metricsOf(bridge);
    expect(after).toMatchObject(expected);
    expect(Object.keys(after).join()).not.toContain('SECRET');
  });
});

it('shows the member that a failover hides, and forgets a target that a reload removes', async () => {
  const service = await backend();
  const closed = `http://127.0.0.1:${(await freePorts(1))[0]}`;
  const configTo = (to) => configWith(undefined, { p: { from: { http: '/' }, to } });
  const bridge = await bridgeFor(configTo({ failover: [{ http: closed }, { http: service.url }] }));
  await bridge.http.get('/').expect(200);
  expect(await metricsOf(bridge)).toMatchObject({
    [`target_requests_total{proxy="p",target="${closed}",outcome="failed"}`]: 1,
    [`target_requests_total{proxy="p",target="${service.url}",outcome="ok"}`]: 1,
  });
  await bridge.reload(configTo({ http: service.url }));
  expect(Object.keys(await metricsOf(bridge)).join()).not.toContain(`"${closed}"`);
});

it('counts the status that the caller got: 202 for an async call, and 401 for a refused one', async () => {
  const proxies = throughQueue(await backend());
  const locked = {
    from: { http: '/locked', auth: { apiKey: { keys: ['a-long-enough-token'] } } },
    to: { queue: 'work' },
  };
  const bridge = await bridgeOn(privateBroker(), { ...proxies, locked });
  await submit(bridge).expect(202);
  await bridge.http.get('/locked').expect(401);
  await until(() => bridge.seen.ended.some(({ proxy }) => proxy === 'front'));
  expect(await metricsOf(bridge)).toMatchObject({
    'responses_total{proxy="front",status="202"}': 1,
    'responses_total{proxy="front",status="200"}': 0,
    'responses_total{proxy="locked",status="401"}': 1,
    'target_requests_total{proxy="front",target="default/queue/work",outcome="ok"}': 1,
  });
});

it("counts a tap's copies, and logs one that is lost", async () => {
  const audit = await answeringAsAsked();
  const request = [200, 500].map((status) => ({ tap: { http: `${audit.url}/${status}` } }));
  const bridge = await bridgeOn(undefined, { p: { from: { http: '/' }, request: [...request, 'respond'] } });
  await bridge.http.post('/').expect(200);
  const copies = async (outcome) => (await metricsOf(bridge))[`tap_copies_total{proxy="p",outcome="${outcome}"}`];
  await until(async () => (await copies('sent')) === 1 && (await copies('failed')) === 1);
  expect(await copies('dropped')).toBe(0);
  expect(bridge.logs.filter(({ msg }) => msg.startsWith("a tap's copy was lost"))).toHaveLength(1);
});

it("gives a schedule's last success and failure, and keeps them through a reload", async () => {
  let status = 400;
  const service = await backend((_request, response) => void response.writeHead(status).end());
  const bridge = await bridgeOn(undefined, { job: { from: { schedule: '20ms' }, to: { http: service.url } } });
  const last = async (what) => (await metricsOf(bridge))[`last_${what}_timestamp_seconds{proxy="job"}`];
  await until(() => last('failure'));
  expect(await last('success')).toBe(0);
  const mendedAt = Date.now() / 1000;
  status = 200;
  expect(await until(() => last('success'))).toBeGreaterThanOrEqual(mendedAt);
  const failedAt = await last('failure');
  await bridge.reload();
  expect(await last('failure')).toBe(failedAt);
});

it('gives the version, and a hash that follows the settings and their files, but no secret, port or folder', async () => {
  const filesWith = ({ password = 'first', header = 'one', port = 0 } = {}) => ({
    'schema.json': '{}',
    'config.json': JSON.stringify({
      ...configWith(undefined, {
        token: {
          from: { http: '/', auth: { hmac: { form: 'github', secret: password } } },
          request: [{ validate: 'schema.json' }],
          to: { http: `http://user:${password}@127.0.0.1:1/`, headers: { 'X-Api-Key': password, 'X-Kind': header } },
        },
      }),
      http: { port },
    }),
  });
  const folder = await folderWith(filesWith());
  const bridge = await bridgeFor(join(folder, 'config.json'));
  const hashOf = async (one) => (await statusOf(one)).configHash;
  const first = await hashOf(bridge);
  const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  expect(await metricsOf(bridge)).toMatchObject({ [`info{version="${version}",config_hash="${first}"}`]: 1 });

  const twin = await folderWith(filesWith({ password: 'second', port: (await freePorts(1))[0] }));
  expect(await hashOf(await bridgeFor(join(twin, 'config.json')))).toBe(first);

  const hashAfter = async (file, text) => {
    await writeFile(join(folder, file), text);
    await bridge.reload().catch(() => undefined);
    return hashOf(bridge);
  };
  expect(await hashAfter('config.json', '{ "proxies": 1 }')).toBe(first);
  const second = await hashAfter('config.json', filesWith({ header: 'two' })['config.json']);
  const third = await hashAfter('schema.json', '{ "type": "object" }');
  expect(new Set([first, second, third]).size).toBe(3);
});
