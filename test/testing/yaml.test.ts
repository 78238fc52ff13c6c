import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DOMParser } from '@xmldom/xmldom';
import { describe, expect, it } from 'vitest';
import { backend } from '../support/bridges.js';
import { testIn } from './support.js';

const API = 'https://api.example.test';
const brokers = { default: { url: 'tcp://broker.example.test:61616' } };
const echo = { proxies: { echo: { from: { http: '/echo' }, request: ['respond'] } } };
const named = (tests) => Object.entries(tests).map(([name, test]) => ({ name, ...(test as object) }));

async function expectToPass(config, tests, more = {}, files = {}) {
  const { code, passed, failed, output } = await testIn({
    'a.yaml': config,
    'a.test.yaml': { ...more, tests: named(tests) },
    ...files,
  });
  expect(failed, output).toEqual({});
  expect({ code, passed }, output).toEqual({ code: 0, passed: Object.keys(tests) });
}

describe('expectations', () => {
  const BINARY = Buffer.from([0, 255, 254]);
  /** What is sent to be echoed, an expectation that holds, and a like one that does not. */
  const CASES = {
    status: [{}, { status: 200 }, { status: 201 }],
    text: [{ body: 'a b' }, { body: 'a b\n' }, { body: 'a  b' }],
    json: [{ body: '{"b":4.50,"a":[1]}' }, { body: { a: [1], b: 4.5 } }, { body: { a: ['1'], b: 4.5 } }],
    'long number': [
      { body: '[12345678901234567891]' },
      { body: '[ 12345678901234567891 ]' },
      { body: '[12345678901234567890]' },
    ],
    xml: [
      { body: '<p:a xmlns:p="u" y="2" x="1"><p:b/></p:a>' },
      { body: '<a xmlns="u" x="1" y="2">\n <b/></a>' },
      { body: '<a x="1" y="2"><b/></a>' },
    ],
    charset: [{ file: 'latin.txt', contentType: 'text/plain; charset=iso-8859-1' }, { body: 'é' }, { body: 'e' }],
    bytes: [{ file: 'a.bin' }, { file: 'a.bin' }, { file: 'b.bin' }],
    'saved on Windows': [{ body: 'a\nb' }, { file: 'windows.txt' }, { file: 'a.bin' }],
    'some text': [{ body: 'abc' }, { includes: 'b' }, { includes: 'd' }],
    'some members': [
      { body: { a: { b: 1, c: 2 }, d: 3 } },
      { includes: { a: { b: 1 } } },
      { includes: { a: { e: null } } },
    ],
    pattern: [{ body: 'id 42' }, { matches: '\\d+$' }, { matches: '^\\d' }],
    header: [
      { body: 'a' },
      { headers: { 'content-type': 'text/plain', Other: null } },
      { headers: { 'X-Request-Id': null } },
    ],
    jsonpath: [
      { body: { a: [0, false, ''] } },
      { values: { '$.a[0]': 0, '$.a[1]': false, '$.a[2]': '', '$.b': null } },
      { values: { '$.a[0]': null } },
    ],
    xpath: [
      { body: '<a xmlns="u"><b>1</b><e/></a>' },
      { values: { '//u:b': 1, 'count(//u:b)': 1, '//u:e': '', '//b': null } },
      { values: { '//u:b': 2 } },
    ],
    logs: [{}, {}, { logs: 'never' }],
    fault: [{}, {}, { fault: 'timeout' }],
    outcome: [{}, { outcome: 'done' }, { outcome: 'dead-letter' }],
    reference: [{ body: '${HOME} {id}' }, { body: '${HOME} {id}' }, { body: '' }],
  };

  it('each can hold, and each can fail', async () => {
    const tests = Object.entries(CASES).flatMap(([name, [sent, right, wrong]]) => {
      const request = { http: 'POST /echo', ...sent };
      return [
        { name, request, expect: right },
        { name: `wrong ${name}`, request, expect: wrong },
      ];
    });
    const { code, passed, failed, output } = await testIn({
      ...{ 'a.yaml': echo, 'a.test.yaml': { namespaces: { u: 'u' }, tests } },
      ...{
        'a.bin': BINARY,
        'b.bin': BINARY.subarray(1),
        'latin.txt': Buffer.from('é', 'latin1'),
        'windows.txt': '\ufeffa\r\nb\r\n',
      },
    });
    expect(passed, output).toEqual(Object.keys(CASES));
    expect(Object.keys(failed)).toEqual(Object.keys(CASES).map((name) => `wrong ${name}`));
    expect(code).toBe(1);
  });

  it('a failure has its line and a diff, in the JUnit file too', async () => {
    const { failed, cwd } = await testIn(
      {
        'a.yaml': echo,
        'a.test.yaml': `tests:
  - name: "a <b> & \\x01"
    request: { http: /echo, body: { id: 7, item: tea } }
    expect:
      body: { item: cup, id: 7 }
  - { name: fine, request: { http: /echo } }`,
        'b.test.yaml': 'tests: [{ name: lost, request: { http: / } }]',
      },
      { args: ['--junit', 'out/results.xml'] },
    );
    const diff =
      'a.test.yaml:5:7: the reply\'s body differs (- expected, + actual)\n    {\n      "id": 7,\n  -   "item": "cup"\n  +   "item": "tea"\n    }';
    expect(Object.values(failed)).toEqual([`${diff}\n`, expect.stringContaining('there is no b.yaml')]);
    const xml = new DOMParser().parseFromString(await readFile(join(cwd, 'out/results.xml'), 'utf8'), 'text/xml');
    const attributes = (tag, ...names) =>
      [...xml.getElementsByTagName(tag)].map((one) => names.map((name) => one.getAttribute(name)));
    expect(attributes('testsuites', 'tests', 'failures', 'errors')).toEqual([['3', '1', '1']]);
    expect(attributes('testcase', 'classname', 'name', 'line')).toEqual([
      ['a.test.yaml', 'a <b> & \ufffd', '2'],
      ['a.test.yaml', 'fine', '6'],
      ['b.test.yaml', 'lost', '1'],
    ]);
    expect(xml.getElementsByTagName('failure')[0].textContent).toBe(diff);
  });

  it('what a test does not mention can fail it too', async () => {
    const proxies = {
      web: { from: { http: '/web' }, to: { http: `${API}/a` } },
      post: { from: { http: '/post' }, to: { queue: 'Work', oneWay: true } },
      work: { from: { queue: 'Work' }, to: { http: `${API}/a` } },
      loop: { from: { queue: 'Ping' }, to: { queue: 'Pong', oneWay: true } },
      back: { from: { queue: 'Pong' }, request: [{ send: { queue: '{next}', oneWay: true } }] },
    };
    proxies.back.request.unshift({ setVariable: { next: 'Ping' } } as never);
    const tests = {
      missing: { request: { http: '/web?q=1' }, expect: { status: 502 } },
      error: { request: { http: '/web' }, stubs: [{ http: '/a', reply: { status: 404 } }] },
      unused: { request: { http: '/web' }, stubs: [{ http: '/a' }, { http: '/b' }] },
      parked: { request: { http: '/post' }, stubs: [{ http: '/a', reply: { status: 400 } }], expect: { status: 202 } },
      count: { request: { http: '/web' }, stubs: [{ http: '/a', received: 2 }] },
      sent: { request: { http: '/web', body: 'x' }, stubs: [{ http: '/a', received: { body: 'y' } }] },
      silent: { request: { queue: 'Work', oneWay: true }, stubs: [{ http: '/a' }], expect: { body: '' } },
      endless: { request: { queue: 'Ping', oneWay: true }, timeout: '200ms' },
    };
    const { failed } = await testIn({ 'a.yaml': { brokers, proxies }, 'a.test.yaml': { tests: named(tests) } });
    expect(failed).toEqual({
      missing: expect.stringContaining(
        `no stub takes GET ${API}/a?q=1; add one under "stubs", such as { http: GET /a }`,
      ),
      error: expect.stringContaining('the request failed with status 404'),
      unused: expect.stringContaining('this stub got no call'),
      parked: expect.stringContaining('a message became a dead letter (refused: the backend answered 400)'),
      count: expect.stringContaining(`expected 2 calls, and got 1\n  GET ${API}/a`),
      sent: expect.stringContaining("the call's body differs"),
      silent: expect.stringContaining('there was no reply'),
      endless: expect.stringContaining('still at work after 200'),
    });
  });
});

describe('stubs', () => {
  // No test could wait for these, so each that passes shows that the wait was skipped.
  const defaults = { timeout: '1h', retry: { delay: '10m', maxDelay: '10m' } };

  it('fail as HTTP backends do', () => {
    const proxies = {
      web: { from: { http: '/web/*' }, to: { http: `${API}/a` } },
      stubborn: { from: { http: '/stubborn' }, to: { http: `${API}/a` }, retry: { attempts: 'forever' } },
      pair: { from: { http: '/pair' }, to: { failover: [{ http: `${API}/a` }, { http: `${API}/b` }] } },
      steps: {
        from: { http: '/steps' },
        request: [{ call: { http: `${API}/a` }, timeout: '1m' }],
        fault: [
          { call: { http: `${API}/b` } },
          { payload: '{{ $fault.message }}' },
          { set: { status: 200 } },
          'respond',
        ],
      },
    };
    const post = (http) => ({ http, body: 'x' });
    return expectToPass(
      { defaults, proxies },
      {
        timeout: {
          request: post('/web'),
          stubs: [{ http: '/a', fault: 'timeout' }],
          expect: { status: 504, fault: 'timeout' },
        },
        'too slow': { request: post('/web'), stubs: [{ http: '/a', delay: '2h' }], expect: { status: 504 } },
        unreachable: {
          request: post('/web'),
          stubs: [{ http: '/a', fault: 'unreachable', received: 4 }],
          expect: { includes: { delivery: 'not-sent' }, status: 502 },
        },
        'lost, and not repeated': {
          request: post('/web'),
          stubs: [{ http: '/a', fault: 'lost', received: 1 }],
          expect: { fault: 'backend-lost' },
        },
        recovers: {
          request: post('/web/x?y=1'),
          stubs: [
            { http: '/a/*', fault: 'unreachable', times: 2 },
            { http: `POST ${API}:443/a/x?y=*`, reply: { status: 204 } },
          ],
          expect: { status: 204 },
        },
        forever: { request: post('/stubborn'), stubs: [{ http: '/a', fault: 'unreachable' }], expect: { status: 504 } },
        failover: {
          request: post('/pair'),
          stubs: [
            { http: '/a', fault: 'unreachable' },
            { http: '/b', reply: { body: 'b' } },
          ],
          expect: { body: 'b' },
        },
        "a step's timeout": {
          request: post('/steps'),
          stubs: [{ http: '/a', fault: 'timeout' }, { http: '/b' }],
          expect: { status: 200, fault: 'timeout', matches: 'within (1 ?m|60 ?s)' },
        },
        large: {
          request: { http: '/web', file: 'large' },
          stubs: [{ http: '/a', received: { file: 'large' }, reply: { file: 'large' } }],
          expect: { file: 'large' },
        },
      },
      {},
      { large: 'x'.repeat(2 ** 20) },
    );
  });

  it('stand in for queues, topics and exchanges, whose consumers behave as on a broker', () => {
    const proxies = {
      ask: {
        from: { http: '/ask/{region}' },
        to: { queue: 'Ask.{region}', priority: 7, reply: { queue: 'Replies', correlation: 'message-id' } },
      },
      later: { from: { http: '/later' }, to: { queue: 'Later', oneWay: true, delay: '1h' } },
      publish: {
        from: { http: '/publish' },
        to: { exchange: 'events', routingKey: 'a.b', oneWay: true, broker: 'rabbit' },
      },
      bound: {
        from: { queue: 'Bound', exchange: 'events', routingKey: 'a.#', broker: 'rabbit' },
        request: [{ log: 'bound' }, 'drop'],
      },
      mute: { from: { queue: 'Ask.mute' }, request: ['drop'] },
      work: { from: { queue: 'Work' }, to: { http: `${API}/a` } },
      gather: { from: { queue: 'Gather' }, to: { topic: 'Shops', reply: { count: 2 } } },
      red: { from: { topic: 'Paint', selector: "colour = 'red'" }, request: [{ payload: 'red' }] },
      blue: { from: { topic: 'Paint', selector: "colour = 'blue'" }, request: [{ payload: 'blue' }] },
      tick: { from: { schedule: 'once', body: 'tock' }, to: { http: `${API}/tick` } },
      own: { from: { http: '/ask/{region}', port: 9999 }, request: [{ payload: 'own' }] },
    };
    const oneWay = { queue: 'Work', oneWay: true };
    return expectToPass(
      { defaults, brokers: { ...brokers, rabbit: { url: 'amqp://rabbit.example.test' } }, proxies },
      {
        reply: {
          request: { http: '/ask/eu', headers: { 'X-Team': 'a' } },
          stubs: [
            {
              queue: 'Ask.*',
              received: { priority: 7, headers: { 'X-Team': 'a' } },
              reply: { status: 201, body: 'b' },
            },
          ],
          expect: { status: 201, body: 'b' },
        },
        'no reply from a proxy': { request: { http: '/ask/mute' }, expect: { status: 504 } },
        'broker lost': {
          request: { http: '/ask/eu' },
          stubs: [{ queue: 'Ask.eu', fault: 'lost', received: 1 }],
          expect: { status: 504, includes: { delivery: 'unknown' } },
        },
        delay: { request: { http: '/later' }, stubs: [{ queue: 'Later', received: { delay: '1h' } }] },
        unconfirmed: {
          request: { http: '/later' },
          stubs: [{ queue: 'Later', fault: 'timeout' }],
          expect: { status: 504 },
        },
        exchange: { request: { http: '/publish' }, stubs: [{ exchange: 'events', received: { routingKey: 'a.b' } }] },
        binding: { request: { http: '/publish' }, expect: { logs: 'bound' } },
        'error reply': {
          request: { queue: 'Work' },
          stubs: [{ http: '/a', fault: 'timeout' }],
          expect: { status: 504, headers: { replywayError: 'timeout' } },
        },
        'tried and parked': {
          request: oneWay,
          stubs: [{ http: '/a', reply: { status: 503, headers: { 'Retry-After': 600 } }, received: 4 }],
          expect: { outcome: 'dead-letter' },
        },
        'outlasts an outage': {
          request: oneWay,
          stubs: [{ http: '/a', fault: 'unreachable', times: 1 }, { http: '/a' }],
          expect: { replies: 0 },
        },
        waits: {
          request: oneWay,
          stubs: [{ http: '/a', fault: 'unreachable' }],
          expect: { outcome: 'waiting', fault: 'unreachable' },
        },
        gathered: {
          request: { queue: 'Gather' },
          stubs: [{ topic: 'Shops', reply: [{ body: 'a' }, { body: 'b' }] }],
          expect: { replies: [{ body: 'a' }, { body: 'b' }] },
        },
        chosen: { request: { topic: 'Paint', proxy: 'blue' }, expect: { replies: [{ body: 'blue' }] } },
        schedule: { request: { schedule: 'tick' }, stubs: [{ http: '/tick', received: { body: 'tock' } }] },
        'failed run': {
          request: { schedule: 'tick' },
          stubs: [{ http: '/tick', reply: { status: 500 } }],
          expect: { fault: 'backend-error' },
        },
        'own port': { request: { http: '/ask/eu', port: 9999 }, expect: { body: 'own' } },
      },
    );
  });
});

it('routes by a binding key as RabbitMQ does, wherever its # stands', async () => {
  const [taken, untaken] = [
    ['error', 'a.b.error'],
    ['a.info', 'error.a'],
  ];
  const sender = (routingKey, at) => [
    `p${at}`,
    { from: { http: `/${routingKey}` }, to: { exchange: 'logs', routingKey, oneWay: true } },
  ];
  const proxies = {
    ...Object.fromEntries([...taken, ...untaken].map(sender)),
    errors: { from: { queue: 'Errors', exchange: 'logs', routingKey: '#.error' }, request: ['drop'] },
    numbered: { from: { queue: 'Q#1' }, request: ['drop'] },
  };
  const tests = [
    ...[...taken, ...untaken].map((name) => ({ name, request: { http: `/${name}`, body: 'x' } })),
    { name: 'Q#1', request: { queue: 'Q#1', oneWay: true } },
  ];
  const { passed, failed, output } = await testIn({
    'a.yaml': { brokers: { default: { url: 'amqp://127.0.0.1:1' } }, proxies },
    'a.test.yaml': { tests },
  });
  expect([passed, Object.keys(failed)], output).toEqual([[...taken, 'Q#1'], untaken]);
});

it('streams a large request as a running bridge does, and so repeats it only if none of it has gone', async () => {
  const proxies = { upload: { from: { http: '/upload' }, to: { http: API } } };
  const retriedAfter = (fault, body, status) => ({
    request: { http: 'GET /upload', body },
    stubs: [
      { http: '/', fault, times: 1 },
      { http: '/', when: { body }, received: status === 200 ? 1 : 0 },
    ],
    expect: { status },
  });
  const large = 'x'.repeat(300_000);
  const tests = {
    'small and lost': retriedAfter('lost', 'x', 200),
    'large and lost': retriedAfter('lost', large, 502),
    'large and unreachable': retriedAfter('unreachable', large, 200),
  };
  const { passed, output } = await testIn({ 'a.yaml': { proxies }, 'a.test.yaml': { tests: named(tests) } });
  expect(passed, output).toEqual(Object.keys(tests));
});

it("gives each test an API's whole rate limit, and a failover: URL's broker", async () => {
  const paths = { '/orders': { get: { responses: { 200: { description: 'ok' } } } } };
  const from = { openapi: 'api.yaml', rateLimit: { requests: 1, per: '1h' } };
  const test = { request: { http: '/orders' }, stubs: [{ queue: 'Q' }], expect: { status: 200 } };
  const { passed, output } = await testIn({
    'api.yaml': { openapi: '3.0.3', info: { title: 'Shop', version: '1' }, paths },
    'a.yaml': {
      brokers: { default: { url: 'failover:(tcp://a.example.test:61616,tcp://b.example.test:61616)' } },
      proxies: { shop: { from, to: { queue: 'Q' } } },
    },
    'a.test.yaml': { tests: named({ first: test, second: test }) },
  });
  expect(passed, output).toEqual(['first', 'second']);
});

describe('isolation', () => {
  it('connects to nothing that the configuration, the environment or a script names', async () => {
    const real = await backend(() => 'real');
    let connections = 0;
    real.server.on('connection', () => connections++);
    const { host } = new URL(real.url);
    const config = {
      http: { port: Number(new URL(real.url).port), tls: { cert: 'no.pem', key: 'no.key' } },
      admin: { token: '${ADMIN_TOKEN}' },
      brokers: { default: { url: `tcp://${host}`, password: '${file:/nowhere/password}' } },
      redis: { url: `redis://${host}`, password: '${REDIS_PASSWORD}' },
      tracing: { endpoint: real.url },
      outboundProxy: real.url,
      proxies: {
        api: {
          from: { http: '/api', auth: { jwt: { jwks: `${real.url}/keys`, issuer: 'i', audience: 'a' } } },
          request: [{ setHeader: { user: '{{ $auth.user }}' } }],
          to: {
            http: real.url,
            proxy: real.url,
            auth: { oauth2: { tokenUrl: `${real.url}/token`, clientId: 'c', clientSecret: 's' } },
          },
        },
        soap: { from: { http: '/soap' }, to: { queue: 'Q' }, wsdl: `${real.url}/?wsdl` },
        chosen: {
          from: { http: '/chosen' },
          request: [{ setVariable: { url: real.url } }],
          to: { http: '{+url}/x', allow: real.url },
        },
        script: { from: { http: '/script' }, request: [{ script: 'call.js' }] },
        tick: { from: { schedule: '1ms' }, to: { http: real.url } },
      },
    };
    const tests = {
      token: {
        request: { http: '/api', token: { sub: 'ann' } },
        stubs: [{ http: '/', received: { headers: { user: 'ann', Authorization: 'Bearer test-token' } } }],
      },
      'wrong token': { request: { http: '/api', token: { aud: 'other' } }, expect: { status: 401 } },
      async: {
        request: { http: '/soap', headers: { Prefer: 'respond-async' } },
        stubs: [{ queue: 'Q', delay: '10ms' }],
      },
      wsdl: {
        request: { http: '/soap?wsdl' },
        stubs: [
          { http: '/?wsdl', reply: { body: '<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" name="stub"/>' } },
        ],
        expect: { includes: 'stub' },
      },
      'no wsdl': { request: { http: '/soap?wsdl' }, expect: { status: 502 } },
      script: { request: { http: '/script', body: 'x' }, expect: { body: `a test may not connect to ${host}` } },
      unstubbed: { request: { http: '/chosen' } },
    };
    const script = `export default async (message) => { message.body = await fetch('${real.url}').then(() => 'reached', (error) => error.cause.message); };`;
    const { failed, passed, output } = await testIn(
      { 'a.yaml': config, 'a.test.yaml': { tests: named(tests) }, 'call.js': script },
      { env: { HTTP_PROXY: real.url } },
    );
    expect(failed, output).toEqual({ unstubbed: expect.stringContaining(`no stub takes GET ${real.url}/x`) });
    expect(passed).toHaveLength(6);
    expect(connections).toBe(0);
  });

  it('gives each file its own environment, and shows no real secret', async () => {
    const proxies = {
      env: {
        from: { http: '/env' },
        request: [{ script: 'env.js' }, { setHeader: { own: '{{ $env.OWN }}', real: '{{ $env.REAL }}' } }],
      },
      web: {
        from: { http: '/web' },
        to: { http: `${API}/?key=\${file:key}`, auth: { basic: { username: 'u', password: '${file:key}' } } },
      },
    };
    const suite = (OWN) => ({
      config: 'a.yaml',
      env: { OWN },
      tests: [
        {
          name: OWN,
          request: { http: '/env', body: 'x' },
          expect: { body: `${OWN} undefined`, headers: { own: OWN, real: null } },
        },
      ],
    });
    const call = {
      request: { http: '/web' },
      stubs: [{ http: '/', received: { url: '/?key=given', headers: { Authorization: 'Basic dTpnaXZlbg==' } } }],
    };
    const { passed, failed } = await testIn(
      {
        ...{
          'a.yaml': { proxies },
          key: 'very-secret\n',
          'env.js': 'export default (message) => { message.body = `${process.env.OWN} ${process.env.REAL}`; };',
        },
        ...{ '1.test.yaml': suite('one'), '2.test.yaml': suite('two') },
        '3.test.yaml': { config: 'a.yaml', secrets: { key: 'given' }, tests: named({ given: call }) },
        '4.test.yaml': { config: 'a.yaml', tests: named({ real: call }) },
      },
      { env: { REAL: 'from the shell' } },
    );
    expect({ passed, failed: Object.keys(failed) }).toEqual({ passed: ['one', 'two', 'given'], failed: ['real'] });
    expect(failed.real).toMatch(/\+ \/\?key=\(hidden\)[^]*\+ Basic \(hidden\)/);
  });

  it("shows no secret from a WSO2 project's files", async () => {
    const { failed } = await testIn({
      'shop/P.xml': `<proxy xmlns="http://ws.apache.org/ns/synapse" name="P" transports="http"><target><inSequence>
        <payloadFactory media-type="text"><format>is $1</format>
          <args><arg expression="get-property('file', 'db.password')"/></args></payloadFactory>
        <respond/></inSequence></target></proxy>`,
      'shop/file.properties': 'db.password=very-secret',
      'shop.test.yaml': { tests: named({ real: { request: { http: '/services/P' }, expect: { body: 'other' } } }) },
    });
    expect(failed.real).toContain('+ is (hidden)');
  });

  it('keeps every digit of a long number, in a test and in its configuration', async () => {
    const { passed, failed } = await testIn({
      'a.yaml': 'proxies: { a: { from: { http: /a }, request: [setHeader: { Id: 12345678901234567891 }, respond] } }',
      'a.test.yaml': `tests:
  - name: same
    request: &request { http: /a, body: { id: &id 12345678901234567891 } }
    expect: { body: '{"id":12345678901234567891}', includes: { id: *id }, values: { $.id: *id }, headers: { Id: '12345678901234567891' } }
  - name: other
    request: *request
    expect: { body: { id: 12345678901234567892 } }`,
    });
    expect([passed, Object.keys(failed)]).toEqual([['same'], ['other']]);
  });

  it('shows no real secret as XML or a form writes it', async () => {
    const sending = (payload) => ({
      from: { http: `/${payload.length}` },
      request: [{ setVariable: { key: '${file:key}' } }, { payload }],
    });
    const [xml, form] = ['<login>{{ $var.key }}</login>', 'key=very+%26+secret'];
    const expecting = (payload) => ({ request: { http: `/${payload.length}` }, expect: { body: 'other' } });
    const { failed } = await testIn({
      'a.yaml': { proxies: { xml: sending(xml), form: sending(form) } },
      'a.test.yaml': { tests: named({ xml: expecting(xml), form: expecting(form) }) },
      key: 'very & secret',
    });
    expect(failed).toEqual({
      xml: expect.stringContaining('<login>(hidden)</login>'),
      form: expect.stringContaining('key=(hidden)'),
    });
  });
});

describe('the command', () => {
  const queues = {
    brokers,
    proxies: {
      a: { from: { queue: 'Q', selector: 'a = 1' }, request: ['drop'] },
      b: { from: { queue: 'Q', selector: 'a = 2' }, request: ['drop'] },
      ...echo.proxies,
    },
  };

  it.each([
    ['request: { http: /echo }, expext: {}', 'tests[0].expext is not a known key; did you mean "expect"?'],
    ['request: { url: /echo }', 'tests[0].request needs one of http, queue, topic, schedule'],
    ['request: { http: /echo, file: gone }', 'tests[0].request.file cannot be read (ENOENT)'],
    [
      'request: { http: /echo }, stubs: [{ queue: Q, fault: timeout, reply: {} }]',
      'cannot be used together with "reply"',
    ],
    ["request: { http: /echo }, expect: { values: { '//[': 1 } }", 'cannot be used'],
    ['request: { queue: q }', 'no proxy consumes the queue q'],
    ['request: { queue: Q }', 'several proxies consume the queue Q'],
    ['request: { schedule: echo }', 'there is no scheduled proxy "echo"'],
    ['request: { http: /echo, token: {} }', 'no proxy with auth.jwt serves GET /echo'],
  ])('exits 2 for %s', async (written, message) => {
    const { code, output } = await testIn({ 'a.yaml': queues, 'a.test.yaml': `tests: [{ name: a, ${written} }]` });
    expect(output).toMatch(/a\.test\.yaml:1:\d+: /);
    expect({ code, output }).toEqual({ code: 2, output: expect.stringContaining(message) });
  });

  it('says where a variable that the configuration needs belongs', async () => {
    const files = {
      'a.yaml': 'proxies: { a: { from: { http: / }, to: { http: "${URL}" } } }',
      'a.test.yaml': 'tests: [{ name: a, request: { http: / } }]',
    };
    const { code, failed } = await testIn(files, { env: { URL: API } });
    expect({ code, failed }).toEqual({
      code: 2,
      failed: { a: expect.stringMatching(/^a\.yaml:1:.* URL, .*under "env" in a\.test\.yaml/) },
    });
  });

  it('takes a configuration for its test, chooses by name, and never passes with no test', async () => {
    const files = {
      'a.yaml': echo,
      'a.test.yaml': { tests: named({ One: { request: { http: '/echo' } }, two: { request: { http: '/no' } } }) },
      'b.yaml': echo,
    };
    expect(await testIn(files, { args: ['a.yaml', '--match', 'one'] })).toMatchObject({ code: 0, passed: ['One'] });
    for (const args of [['--match', 'three'], ['b.yaml'], ['c']]) expect((await testIn(files, { args })).code).toBe(2);
  });
});
