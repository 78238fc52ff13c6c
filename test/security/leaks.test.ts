import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CLOSED, proxyWith, stepsBeside } from '../mediation/support.js';
import { backend, bridgeFor, bridgeOn, configWith, folderWith } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';

describe("a backend's login", () => {
  const login = { setHeader: { Authorization: 'Bearer for-the-backend' } };
  const unusual = { setHeader: { 'Erp-Access': 'for-the-backend' } };
  const mine = { setHeader: { 'X-Auth-Token': 'for-the-caller' } };
  const refusing = { if: '$.items', then: [{ payload: 'refused' }, 'respond'] };

  it.each([
    ['before forEach', (call) => ({ request: [login, unusual, { forEach: '$.items', steps: [call] }] })],
    ['before a forEach of no items', (call) => ({ request: [login, unusual, { forEach: '$.none', steps: [call] }] })],
    ['before parallel', (call) => ({ request: [login, unusual, { parallel: { a: [call] } }] })],
    [
      'before a branch that responds',
      (call) => ({ request: [login, unusual, { parallel: { a: [call], b: ['respond'] } }] }),
    ],
    [
      'before the branch whose headers are gathered',
      (call) => ({
        request: [
          login,
          unusual,
          { parallel: { a: [{ payload: '1' }], b: [call] }, gather: { as: 'json', from: 'first' } },
        ],
      }),
    ],
    [
      'in an item that shares its headers',
      (call) => ({ request: [{ forEach: '$.items', share: true, steps: [login] }, refusing, call] }),
    ],
    ['before a step that refuses', (call) => ({ request: [login, refusing], to: call.call })],
    ['for a look-up in the response steps', (call) => ({ to: call.call, response: [login, { ...call, into: 'x' }] })],
    [
      'for a one-way call after a reply',
      (call) => ({ request: [call, login, { call: { ...call.call, oneWay: true } }] }),
    ],
    [
      'in a message that is restored',
      (call) => ({ request: [call, login, { saveMessage: 'm' }, call, { restoreMessage: 'm' }] }),
    ],
    [
      'for a look-up in the fault steps',
      (call) => ({ request: [call, { fail: 'no' }], fault: [login, { ...call, into: 'x' }, 'respond'] }),
    ],
  ])('does not reach the caller when it is set %s', async (_where, proxyFor) => {
    const service = await backend();
    const { post } = await proxyWith(proxyFor({ call: { http: service.url } }));
    const { status, headers } = await post('json', { items: [1, 2] });
    expect(status).toBeLessThan(500);
    expect(JSON.stringify(headers)).not.toContain('for-the-backend');
  });

  it('still reaches each call in the branches, and a header that is set afterwards reaches the caller', async () => {
    const service = await backend();
    const request = [login, { forEach: '$.items', steps: [{ call: { http: service.url } }] }, mine];
    await (await proxyWith({ request })).post('json', { items: [1, 2] }).expect('X-Auth-Token', 'for-the-caller');
    expect(service.requests.map(({ headers }) => headers.authorization)).toEqual(
      Array(2).fill('Bearer for-the-backend'),
    );
  });

  it('is not mistaken for a token that a branch which responds gives its caller', async () => {
    const { post } = await proxyWith({ request: [{ if: '$.items', then: [mine, 'respond'] }], to: { http: CLOSED } });
    await post('json', { items: [1] }).expect('X-Auth-Token', 'for-the-caller');
  });
});

describe('a look-up that only reads', () => {
  const lookup = (target) => ({ call: target, into: 'found' });
  const changed = { enrich: { value: 1, to: '$.seen' } };

  it.each([
    ['after the body has changed', (http) => [changed, lookup({ http, method: 'GET' })]],
    ['inside forEach', (http) => [{ forEach: '$.cards', steps: [lookup({ http, method: 'HEAD' })] }]],
    ['by a method that a step set', (http) => [{ set: { method: 'GET' } }, lookup({ http })]],
    [
      'as one member of a group',
      (http) => [changed, lookup({ failover: [{ http, method: 'GET' }, { http: CLOSED }] })],
    ],
  ])('sends no payload %s', async (_when, stepsFor) => {
    const service = await backend(() => 'found');
    const { post } = await proxyWith({ request: stepsFor(service.url) });
    await post('json', { cards: ['4111'] }).expect(200);
    expect(service.requests.map(({ text, headers }) => [text, headers['content-type']])).toEqual([['', undefined]]);
  });
});

it('gives the caller a CORS header that was set before a loop of calls', async () => {
  const call = { call: { http: (await backend()).url } };
  const request = [{ setHeader: { 'Access-Control-Allow-Origin': '*' } }, { forEach: '$.items', steps: [call] }];
  const { post } = await proxyWith({ request });
  await post('json', { items: [1] }).expect('Access-Control-Allow-Origin', '*');
});

describe("a fault's text", () => {
  const TOKEN = 'k3y/of+the"caller-0451';
  const shownBy = async (bridge) => {
    const failures = await until(async () => (await bridge.admin.get('/api/failures?search=r-1')).body.failures[0]);
    return JSON.stringify([failures, bridge.logs]);
  };
  const script = (code) => [{ script: { text: `export default async ({ headers }, { log }) => { ${code} }` } }];

  it.each([
    ['a conversion in a script', script("BigInt(headers['X-Api-Key'])"), 'to a BigInt'],
    ['a parser that quotes its start', script("JSON.parse(headers['X-Api-Key'])"), 'not valid JSON'],
    ['a URL', script("throw new Error('no /v1/' + encodeURIComponent(headers['X-Api-Key']))"), 'no /v1/'],
    ["a script's own log line", script("log.info('got ' + headers['X-Api-Key']); throw 1"), 'got'],
    ['fail', [{ fail: 'unknown caller {{ $header.X-Api-Key }}' }], 'unknown caller'],
    [
      'a variable',
      [{ setVariable: { v: '{{ $header.X-Api-Key }}' } }, { log: 'saw {{ $var.v }}' }, { fail: 'no' }],
      'saw',
    ],
    ['text that is written as a password', [{ fail: 'bad password=k3y' }], 'bad password'],
    ['a transform', [{ transform: '$error("refused " & $header.`X-Api-Key`)' }], 'refused'],
    ['a branch', [{ parallel: { a: [{ fail: 'in branch {{ $header.X-Api-Key }}' }] } }], 'in branch'],
  ])("shows operators nothing of the caller's token in %s", async (_where, request, kept) => {
    const bridge = await stepsBeside({}, request, { fault: [{ log: 'failed: {{ $fault.message }}' }] });
    await bridge.post('json', {}).set({ 'X-Api-Key': TOKEN, 'X-Request-Id': 'r-1' });
    const shown = await shownBy(bridge);
    expect(shown).toContain(kept);
    expect(shown).not.toMatch(/k3y|caller-0451/);
  });

  it('hides a login that a step has set, and one from the configuration', async () => {
    const request = [
      { setHeader: { 'X-Erp-Token': 'made-{{ $.n }}' } },
      { fail: '{{ $header.X-Erp-Token }} {{ $.guess }}' },
    ];
    const bridge = await proxyWith({ request, to: { http: CLOSED, auth: { bearer: 'configured-1' } } });
    await bridge.post('json', { n: 4711, guess: 'configured-1' }).set('X-Request-Id', 'r-1');
    expect(await shownBy(bridge)).not.toMatch(/4711|configured-1/);
  });

  it('reaches the caller as it was written', async () => {
    const { post } = await proxyWith({ request: [{ fail: 'password: too short' }] });
    expect((await post('json', {}).expect(400)).body.detail).toBe('password: too short');
  });

  it.each([
    '{"secretKey":"s3cr3t-1","db_pass":"s3cr3t-2","dbPass":"s3cr3t-3"}',
    'STRIPE_SECRET_KEY=s3cr3t-1\nAWS_SECRET_ACCESS_KEY=s3cr3t-2\nSECRET_KEY_BASE=s3cr3t-3',
    '<signingKey>s3cr3t-1</signingKey> password_hash: s3cr3t-2 AccountKey=s3cr3t-3;',
  ])("hides the secrets in a backend's %s", async (body) => {
    const service = await backend((_request, response) => ((response.statusCode = 500), `bypass=kept ${body}`));
    for (const response of [undefined, [{ fail: 'it said {{ $message.body }}' }]]) {
      const bridge = await proxyWith({ to: { http: service.url }, response });
      await bridge.post('json', {}).set('X-Request-Id', 'r-1');
      const shown = await shownBy(bridge);
      expect(shown).toContain('bypass=kept');
      expect(shown).not.toContain('s3cr3t');
    }
  });
});

describeOn([ACTIVEMQ], "a dead letter's reason", (site) => {
  it('holds no secret of its message', async () => {
    const [queue, peer] = [unique('orders'), await site.peer()];
    await peer.send(queue, { text: '{}', properties: { accessToken: 'of-the-sender' } });
    const request = [{ fail: 'not allowed: {{ $header.accessToken }}' }];
    await bridgeOn(site, { orders: { from: { queue }, request } });
    const letters = await peer.collect(`${queue}.DLQ`);
    expect((await letters.next()).properties.replywayReason).toBe('not allowed: (hidden)');
  });
});

it("publishes no address of the backend in a WSDL, and keeps another server's", async () => {
  const wsdl = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap12/"
      xmlns:a="http://www.w3.org/2005/08/addressing" xmlns:old="http://schemas.xmlsoap.org/ws/2004/08/addressing">
    <!-- Saved from http://erp.internal:8080/Quotes.svc?wsdl -->
    <Policy xmlns="urn:policy">
      <Issuer><a:Address>https://sts.example.com/issue</a:Address></Issuer>
      <Metadata><a:Address>http://erp.internal:8080/Quotes.svc/mex</a:Address></Metadata>
    </Policy>
    <service name="Quotes"><documentation>See http://erp.internal:8080/help</documentation>
      <port name="New"><soap:address location="http://erp.internal:8080/Quotes.svc"/>
        <a:EndpointReference><a:Address>http://erp.internal:8080/Quotes.svc</a:Address></a:EndpointReference></port>
      <port name="Old"><old:EndpointReference><old:Address>net.tcp://node7.internal/Quotes</old:Address></old:EndpointReference></port>
    </service></definitions>`;
  const { http, url } = await proxyWith({ wsdl, request: ['respond'] });
  const { text } = await http.get('/quotes?wsdl').expect(200);
  expect(text).not.toContain('.internal');
  expect(text).toContain(`<a:EndpointReference><a:Address>${url}/quotes</a:Address>`);
  expect(text).toContain('https://sts.example.com/issue');
});

it("hides a secret that a step has encoded, in a fault's text and in a trace", async () => {
  const secret = 'open sesame/~1?';
  const encoded = ['', 'a', 'ab'].map((before) => `{{ base64encode('${before}' + $header.X-Auth-Token) }}`);
  const fail = `${encoded.join(' ')} {{ urlEncode($header.X-Auth-Token) }} {{ base64encode('user:' + $header.X-Guess) }}`;
  const to = { http: CLOSED, auth: { bearer: 'configured-value' } };
  const request = [{ if: '$header.X-Guess', then: [{ fail }] }];
  const { admin, logs } = await bridgeOn(undefined, { p: { from: { http: '/' }, request, to } });
  const headers = { 'X-Auth-Token': secret, 'X-Guess': 'configured-value' };
  const { body } = await admin.post('/api/proxies/p/test').send({ headers }).expect(200);
  const hidden = /(\S{0,8}\(hidden\)\S{0,3} ){4}\S{0,8}\(hidden\)/;
  expect(logs.find(({ kind }) => kind).msg).toMatch(hidden);
  expect(JSON.stringify(body.trace)).toMatch(hidden);
});

it('hides a secret from a file or a variable in the log and the console, where a step has put it under any name', async () => {
  const request = [{ setVariable: { login: '${file:erp} ${ERP_PASSWORD}' } }, { fail: 'true: {{ $var.login }}' }];
  const config = JSON.stringify(configWith(undefined, { p: { from: { http: '/' }, request } }));
  const folder = await folderWith({ erp: 'from-a-file\n', 'config.json': config });
  const environment = { ERP_PASSWORD: 'from-a-variable', REQUIRE_TOKEN: 'true' };
  const { http, admin, logs } = await bridgeFor(join(folder, 'config.json'), { environment });
  await http.post('/');
  expect(logs.find(({ kind }) => kind).msg).toBe('true: (hidden) (hidden)');
  expect((await admin.get('/api/failures')).body.failures[0].detail).toBe('true: (hidden) (hidden)');
});
