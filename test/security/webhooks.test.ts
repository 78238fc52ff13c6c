// Signatures of webhooks: checking a caller's with `auth.hmac`, and making one for a target with `sign`.
import { createHmac } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { CLOSED, problemsOf, proxyWith } from '../mediation/support.js';
import { documentWith, facadeOf } from '../openapi/support.js';
import { privateBroker, throughQueue } from '../operations/support.js';
import { backend, bridgeOn, configWith, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { rawRequest } from '../support/raw-http.js';
import { ACTIVEMQ, describeOn, linkTo, unique } from '../support/sites.js';
import { postInChunks, tokenServer } from '../targets/support.js';
import { testIn } from '../testing/support.js';

const SECRET = 'whsec_aHVzaC1vbmU=';
const NEXT_SECRET = 'whsec_aHVzaC10d28=';
const BODY = '{"name":"Zoë"}';
const TIME = 1_700_000_000;

/** What each maker's own library gives for that secret, body and time. */
const SIGNED = {
  github: { 'x-hub-signature-256': 'sha256=6d9a5d298d0914e1f5e6ca70a43739d8205aaf339e5fe76764ac8457f5aae077' },
  stripe: { 'stripe-signature': `t=${TIME},v1=c4d1247454ac42142ad3589ab23055ddaefc8b3197742c3bb1561e1b482ad0ff` },
  standard: {
    'webhook-signature': 'v1,ILyzw3Mm2aJ+8Dz5ouhH64MkMl47cNBh2e6PfzlOVh4=',
    'webhook-timestamp': String(TIME),
    'webhook-id': 'msg_1',
  },
};

function setClock(seconds) {
  vi.setSystemTime(seconds * 1000);
  onTestFinished(() => void vi.useRealTimers());
}

const github = (body) => ({
  'x-hub-signature-256': `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`,
});
const settingsOf = (form, more = {}) => ({ form, secret: SECRET, ...more });
const checking = (form, more?) => ({ http: '/', auth: { hmac: settingsOf(form, more) } });

describe.each(Object.entries(SIGNED))('the %s form', (form, signed) => {
  const [header] = Object.keys(signed);

  it("takes the maker's signature for that body alone, by any listed secret, and does not pass it on", async () => {
    setClock(TIME);
    const service = await backend();
    const proxyBy = (secret) => ({ from: checking(form, { secret }), to: { http: service.url } });
    const bridge = await proxyWith(proxyBy([NEXT_SECRET, SECRET]));
    await bridge.post('json', BODY).set(signed).expect(200, BODY);
    await bridge
      .post('json', `${BODY} `)
      .set(signed)
      .expect(401, /another secret, or for another body/);
    await bridge.post('json', BODY).expect(401).expect('WWW-Authenticate', `HMAC header="${header}"`);
    for (const value of ['', 'nonsense', signed[header].replace(/v1|sha256/, 'v0')]) {
      await bridge
        .post('json', BODY)
        .set(signed)
        .set(header, value)
        .expect(401, /the request needs/);
    }
    await bridge.reload(configWith(undefined, { proxy: proxyBy(NEXT_SECRET) }));
    await bridge.post('json', BODY).set(signed).expect(401);
    expect(service.requests.map(({ headers }) => [headers[header], headers['webhook-id']])).toEqual([
      [undefined, signed['webhook-id']],
    ]);
    expect(JSON.stringify([bridge.logs, (await bridge.admin.get('/api/status')).text])).not.toContain('aHVzaC');
  });

  it("signs as the maker does, in place of the caller's signature", async () => {
    setClock(TIME);
    const service = await backend();
    const to = { http: service.url, sign: settingsOf(form), headers: { 'Webhook-Id': 'msg_{{ $query.n }}' } };
    const { post } = await proxyWith({ to });
    await post('json', BODY, '/?n=1').set(header.toUpperCase(), 'forged').expect(200);
    expect(service.requests[0].headers).toMatchObject(signed);
  });
});

describe.each(['stripe', 'standard'])('the timestamp of the %s form', (form) => {
  it('must be within the tolerance, either way', async () => {
    const [usual, wide] = [{}, { tolerance: '1h' }].map((more) =>
      proxyWith({ from: checking(form, more), request: ['respond'] }),
    );
    const answerAt = async (bridge, offset) => (
      setClock(TIME + offset),
      (await bridge).post('json', BODY).set(SIGNED[form])
    );
    expect((await answerAt(usual, 300)).status).toBe(200);
    expect((await answerAt(usual, 301)).body.detail).toMatch(/301 s in the past, and the tolerance is 300 s/);
    expect((await answerAt(usual, -301)).body.detail).toMatch(/301 s in the future/);
    expect((await answerAt(wide, 3000)).status).toBe(200);
  });

  it('is new for each attempt, which has a signature by each secret', async () => {
    setClock(TIME);
    const receivers = await Promise.all(
      [SECRET, NEXT_SECRET].map((secret) => proxyWith({ from: checking(form, { secret }), request: ['respond'] })),
    );
    const service = await backend((_seen, response) => {
      if (service.requests.length > 1) return 'ok';
      vi.setSystemTime((TIME + 1000) * 1000);
      response.destroy();
    });
    const to = { http: service.url, sign: { form, secret: [NEXT_SECRET, SECRET] } };
    await (await proxyWith({ to, idempotent: true, retry: { delay: '1ms' } })).post('json', BODY).expect(200);
    const [first, second] = service.requests.map(({ headers }) => headers);
    expect(second['webhook-id']).toBe(first['webhook-id']);
    for (const { post } of receivers) {
      await post('json', BODY)
        .set(first)
        .expect(401, /in the past/);
      await post('json', BODY).set(second).expect(200);
    }
  });
});

describe.each([
  ['streams', {}],
  ['has a step', { request: [{ setHeader: { A: 'b' } }] }],
])('a proxy that %s', (_how, steps) => {
  it('checks and signs the bytes on the wire, be they none, compressed, large or in chunks', async () => {
    const service = await backend(() => 'ok');
    const from = { http: '/', auth: { hmac: settingsOf('github'), apiKey: { keys: 'k' } } };
    const { post, url } = await proxyWith({ from, to: { http: service.url, sign: settingsOf('github') }, ...steps });
    const large = Buffer.alloc(1e6, 0xfe);
    const zipped = gzipSync(BODY);
    await post('bin', Buffer.alloc(0)).set(github('')).expect(200);
    await post('bin', large).set(github(large)).expect(200);
    await post('bin', zipped).set('Content-Encoding', 'gzip').set(github(zipped)).expect(200);
    await post('bin', zipped).set('Content-Encoding', 'gzip').set(github(BODY)).expect(401);
    await post('bin', large).set('X-API-Key', 'k').expect(200);
    const chunks = { method: 'POST', duplex: 'half', body: new Blob([large]).stream(), headers: github(large) };
    expect((await fetch(url, chunks)).status).toBe(200);
    expect((await postInChunks(url, large)).status).toBe(401);
    const zippedLength = 'request' in steps ? Buffer.byteLength(BODY) : zipped.length;
    expect(service.requests.map(({ body }) => body.length)).toEqual([0, 1e6, zippedLength, 1e6, 1e6]);
    for (const { headers, body } of service.requests) expect(headers).toMatchObject(github(body));
  });
});

it('holds a signed body to the limits, and does not ask for an unsigned one', async () => {
  const { url } = await proxyWith({ from: checking('github'), to: { http: CLOSED }, limits: { maxBody: '1KiB' } });
  const statusOf = (lines, body = '') =>
    rawRequest(url, `POST / HTTP/1.1\r\nHost: a\r\n${lines}\r\n\r\n${body}`).status();
  const signed = 'X-Hub-Signature-256: sha256=0\r\n';
  expect(await statusOf('Content-Length: 9\r\nExpect: 100-continue')).toBe(401);
  expect(await statusOf(`${signed}Content-Length: 9\r\nExpect: 100-continue`)).toBe(100);
  expect(await statusOf(`${signed}Content-Length: 2000\r\nExpect: 100-continue`)).toBe(413);
  expect(await statusOf(`${signed}Transfer-Encoding: chunked`, `800\r\n${'x'.repeat(2048)}`)).toBe(413);
  expect(await statusOf(`${signed}Content-Length: 9\r\nReplyway-Timeout: 300ms`, 'x')).toBe(408);
});

it('knows a repeat that is signed anew, and gives its result only to a signed poll', async () => {
  const service = await backend(() => 'done');
  const from = { auth: { hmac: settingsOf('stripe', { secret: [SECRET, NEXT_SECRET] }) } };
  const { http } = await bridgeOn(privateBroker(), throughQueue(service, { from }));
  const stripe = (secret, body, t = Math.floor(Date.now() / 1000)) => ({
    'Stripe-Signature': `t=${t},v1=${createHmac('sha256', secret).update(`${t}.${body}`).digest('hex')}`,
  });
  const send = (secret) =>
    http.post('/call').set('Idempotency-Key', 'k').set(stripe(secret, BODY)).type('json').send(BODY);
  const { location } = (await send(SECRET).set('Prefer', 'respond-async').expect(202)).headers;
  await http.get(location).expect(401);
  await http.get(location).set(stripe(SECRET, '')).set('Prefer', 'wait=20').expect(200, 'done');
  await send(NEXT_SECRET).expect(200).expect('Idempotent-Replayed', 'true');
  expect(service.requests).toHaveLength(1);
});

it('meets an OpenAPI document that describes the signature as a key and as a parameter', async () => {
  const header = { name: 'X-Hub-Signature-256', in: 'header' };
  const requestBody = { content: { 'application/json': { schema: { required: ['name'] } } } };
  const post = { security: [{ hook: [] }], parameters: [{ ...header, required: true, schema: {} }], requestBody };
  const components = { securitySchemes: { hook: { type: 'apiKey', ...header } } };
  const from = { auth: { hmac: settingsOf('github'), apiKey: { keys: 'k' } } };
  const { http } = await facadeOf(documentWith({ '/hook': { post } }, { components }), { from });
  const send = (body, headers) => http.post('/hook').type('json').set(headers).send(body);
  await send(BODY, github(BODY)).expect(200);
  await send('{}', github('{}')).expect(400);
  await send(BODY, { 'X-API-Key': 'k' }).expect(401);
});

describe('a webhook-id', () => {
  const idsAt = (service) => service.requests.map(({ headers }) => headers['webhook-id']);
  const signedTo = (service, more = {}) => ({ http: service.url, sign: settingsOf('standard'), ...more });

  it('differs for equal items of a forEach, and for calls that share a request id', async () => {
    const service = await backend(() => 'ok');
    const { post } = await proxyWith({ request: [{ forEach: '$[*]', steps: [{ call: signedTo(service) }] }] });
    await Promise.all(times(2, () => post('json', '[1,1,1,2]').set('X-Request-Id', 'same').expect(200)));
    expect(new Set(idsAt(service)).size).toBe(8);
  });

  it("is the same at two instances for a sender's repeat, but not for another body under the sender's id", async () => {
    const service = await backend();
    const [one, other] = await Promise.all(times(2, () => proxyWith({ to: signedTo(service) })));
    for (const [{ post }, body] of [
      [one, 'a'],
      [other, 'a'],
      [one, 'b'],
    ])
      await post('text', body).set('webhook-id', 'm');
    const [first, repeat, another] = idsAt(service);
    expect([repeat === first, another === first]).toEqual([true, false]);
  });

  it('stays for another member of a failover and for another access token, whose own request is not signed', async () => {
    const tokens = await tokenServer();
    const lost = await backend((_seen, response) => void response.destroy());
    const picky = await backend(
      ({ headers }, response) => ((response.statusCode = /t2/.test(headers.authorization) ? 200 : 401), ''),
    );
    const failover = [signedTo(lost), signedTo(picky, { auth: tokens.auth() })];
    await (await proxyWith({ to: { failover }, idempotent: true })).post('json', BODY).expect(200);
    expect([...idsAt(lost), ...idsAt(picky)]).toEqual(times(3, () => expect.stringMatching(/^msg_[\w-]{22}$/)));
    expect(new Set([...idsAt(lost), ...idsAt(picky)]).size).toBe(1);
    expect(idsAt(tokens)).toEqual([undefined, undefined]);
  });

  it('stays through the attempts at a scheduled run, and differs for the next run', async () => {
    const service = await backend((_seen, response) => (service.requests.length === 1 ? void response.destroy() : ''));
    const tick = {
      from: { schedule: '50ms', count: 2 },
      to: signedTo(service),
      idempotent: true,
      retry: { delay: '1ms' },
    };
    await bridgeOn(undefined, { tick });
    await until(() => service.requests.length === 3);
    const [first, ...others] = idsAt(service);
    expect(others.map((id) => id === first)).toEqual([true, false]);
  });

  describeOn([ACTIVEMQ], 'from a queue', (site) => {
    it.each([
      ['no step', {}],
      ['steps', { request: [{ payload: '{"text":{{ $message.body }}}' }] }],
    ])('with %s stays through retries and a redelivery to another instance', async (_how, steps) => {
      const [queue, peer, link, hung] = [unique('hooks'), await site.peer(), await linkTo(site), latch()];
      const service = await backend((_seen, response) => {
        if (service.requests.length === 1) response.statusCode = 503;
        return service.requests.length === 2 ? hung.opened : '';
      });
      const proxies = { out: { from: { queue }, to: signedTo(service), retry: { delay: '1ms' }, ...steps } };
      await bridgeOn(link.url, proxies);
      await peer.send(queue, { text: 'same' });
      await until(() => service.requests.length === 2);
      link.down();
      await bridgeOn(site, proxies);
      await until(() => service.requests.length === 3);
      await peer.send(queue, { text: 'same' });
      await until(() => service.requests.length === 4);
      const [first, ...others] = idsAt(service);
      expect(others.map((id) => id === first)).toEqual([true, true, false]);
      hung.open('');
    });
  });
});

it.each([
  [{ from: checking('gitlab') }, 'hmac.form is not a choice'],
  [{ from: checking('github', { tolerance: '1m' }) }, 'hmac.tolerance has no use'],
  [{ from: checking('standard', { secret: 'hush hush' }) }, 'hmac.secret must be base64'],
  [{ from: checking('standard', { secret: 'whsec_' }) }, 'hmac.secret must be base64'],
  [{ from: checking('github', { secret: '' }) }, 'hmac.secret must be one line, and not empty'],
  [{ to: { http: CLOSED, sign: { form: 'github', secret: ['hush1', 'hush2'] } } }, 'sign.secret must be one secret'],
  [
    { to: { http: CLOSED, sign: settingsOf('standard'), headers: { 'Webhook-Id': 'a' } } },
    'is the same for every request',
  ],
])('explains mistake %#', async (proxy, problem) => {
  const problems = await problemsOf({ proxies: { p: { from: { http: '/' }, to: { http: CLOSED }, ...proxy } } });
  expect(problems).toEqual([expect.stringContaining(problem)]);
  expect(problems.join()).not.toContain('hush');
});

it('replyway test signs a request, makes the token of any issuer, and shows what a target signs', async () => {
  const jwt = ['a', 'b'].map((name) => ({
    jwks: `https://${name}.example.test`,
    issuer: name,
    audience: `${name}-app`,
    tls: { ca: 'no.pem' },
  }));
  const proxies = {
    hook: {
      from: { ...checking('standard'), http: '/hook' },
      to: { http: 'https://api.example.test', sign: settingsOf('github') },
    },
    api: { from: { http: '/api', auth: { jwt } }, request: ['respond'] },
  };
  const hook = { http: '/hook', body: BODY, headers: { 'webhook-id': 'mine' } };
  const received = { headers: { ...SIGNED.github, 'webhook-id': 'mine' } };
  const tests = [
    { name: 'signed', request: { ...hook, signed: true }, stubs: [{ http: '/', received }], expect: { status: 200 } },
    { name: 'unsigned', request: hook, expect: { status: 401 } },
    { name: 'token', request: { http: '/api', token: { iss: 'b' } }, expect: { status: 200 } },
    { name: 'mistake', request: { http: '/api', signed: true } },
  ];
  const { passed, failed, output } = await testIn({ 'a.yaml': { proxies }, 'a.test.yaml': { tests } });
  expect(passed, output).toEqual(['signed', 'unsigned', 'token']);
  expect(failed.mistake).toContain('no proxy with auth.hmac serves GET /api');
});
