// The `try` step.
import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, latch } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, RABBITMQ, unique } from '../support/sites.js';
import { byPath, routed } from './error-backends.js';
import { CLOSED, envelope, problemOf, proxyWith, SOAP11 } from './support.js';

const retry = { attempts: 1 };
const tellFault = {
  payload: '{"status":{{ $fault.status }},"kind":"{{ $fault.kind }}","code":"{{ $fault.body.code }}"}',
};

it("gives `catch` the backend's own status and body, whichever step made the call", async () => {
  const { at, sentTo } = await byPath();
  const tried = {
    lookUp: [{ call: at(404, { method: 'GET' }), into: 'customer' }],
    call: [{ call: at(404) }, { call: at('200/never') }],
    oneWay: [{ call: at(404, { oneWay: true }) }],
    send: [{ send: at(404) }],
    branch: [{ parallel: { a: [{ call: at(404) }], b: [{ call: at('hang') }] } }],
    item: [{ forEach: '$.lines', steps: [{ call: at(404), into: 'x' }] }],
    batch: [{ batch: { as: 'json', first: 1, wait: '1h' }, steps: [{ call: at(404) }] }],
    unaccepted: [{ call: at(404) }, { if: '$message.status = 409', then: ['accept'] }, { call: at('200/never') }],
    raisedAgain: [{ try: [{ call: at(404) }], catch: [{ call: at(200) }, 'fail'] }],
  };
  const proxies = Object.entries(tried).map(([name, steps]) => [
    name,
    { request: [{ try: steps, catch: [tellFault] }] },
  ]);
  const { http } = await bridgeOn(undefined, routed(Object.fromEntries(proxies)));
  for (const name of Object.keys(tried)) {
    const { status, body } = await http.post(`/${name}`).send({ lines: [1] });
    expect([name, status, body]).toEqual([name, 200, { status: 404, kind: 'refused', code: 'E404' }]);
  }
  expect(sentTo('200/never')).toEqual([]);
});

it("passes a look-up's 404 on, and leaves other errors to the fault steps, where `$fault.status` is the fault's", async () => {
  const { url } = await byPath();
  const passOn = [
    { payload: '{{ $fault.body }}', contentType: 'application/json' },
    { set: { status: 404 } },
    'respond',
  ];
  const { http, seen } = await proxyWith({
    from: { http: '/{status}' },
    request: [
      {
        try: [{ call: { http: `${url}/{status}` }, into: 'customer' }],
        catch: [{ if: '$fault.status = 404', then: passOn, else: ['fail'] }],
      },
    ],
    fault: [
      { payload: '[{{ $fault.status }},{{ $fault.backendStatus }},{{ $fault.body }},"{{ $fault.delivery }}"]' },
      'respond',
    ],
  });
  await http.get('/404').expect(404, { code: 'E404' });
  await http.get('/500').expect(502, [502, 500, { code: 'E500' }, 'not-sent']);
  expect(seen.ended.map(({ backend }) => backend?.status)).toEqual([undefined, 500]);
});

it('goes on with the message from before `try`, its variables, and no login of the target that failed', async () => {
  const { at, sentTo } = await byPath();
  const { http } = await proxyWith({
    request: [
      {
        try: [
          { setVariable: { got: 'far' } },
          { setHeader: { 'X-Erp-Token': 's3cret' } },
          { payload: 'erp' },
          { call: at(500) },
        ],
        catch: [{ setHeader: { 'X-Caught': '{{ $var.got }}' } }],
      },
      { setHeader: { 'X-Later': '[{{ $fault.kind }}]' } },
    ],
    from: { http: '/' },
    to: at(201),
  });
  await http.post('/').send('order').expect(201);
  const [{ text, headers }] = sentTo(201);
  expect([text, headers['x-caught'], headers['x-later'], headers['x-erp-token']]).toEqual([
    'order',
    'far',
    '[]',
    undefined,
  ]);
});

it('runs no `catch` after a success or an accepted status', async () => {
  const { at } = await byPath();
  const trying = (...steps) => ({ request: [{ try: steps, catch: [{ fail: 'caught' }] }] });
  const { http } = await bridgeOn(
    undefined,
    routed({ fine: trying({ call: at(201) }), accepted: trying({ call: at(409) }, 'accept') }),
  );
  await http.get('/fine').expect(201);
  await http.get('/accepted').expect(409);
});

it('reads an error body that is SOAP, in another charset, not text, or large enough for a worker', async () => {
  const soap = envelope(SOAP11, '<s:Fault><faultstring>kein Gerät</faultstring></s:Fault>');
  const answers = {
    '/soap': ['text/xml; charset=iso-8859-1', Buffer.from(soap, 'latin1')],
    '/binary': ['application/json', Buffer.from([0xff, 0, 0xfe])],
    '/large': ['application/json', `\ufeff${JSON.stringify({ pad: 'x'.repeat(100_000), faultstring: 'large' })}`],
  };
  const service = await backend(({ url }, response) => {
    const [type, body] = answers[url];
    response.writeHead(500, { 'content-type': type }).end(body);
  });
  const { http } = await proxyWith({
    from: { http: '/{kind}' },
    request: [
      {
        try: [{ call: { http: `${service.url}/{kind}` } }],
        catch: [{ payload: '{{ $fault.status }}: {{ $fault.body.faultstring }}', contentType: 'text/plain' }],
      },
    ],
  });
  await http.get('/soap').expect(200, '500: kein Gerät');
  await http.get('/binary').expect(200, '500: ');
  await http.get('/large').expect(200, '500: large');
});

it("catches a step's own failure, in each list of steps", async () => {
  const page = await backend((_request, response) => void response.writeHead(503).end('<html>down'));
  const reading = { try: [{ setVariable: { id: '{{ $.id }}' } }], catch: [{ payload: '{{ $fault.kind }}' }] };
  const { http } = await bridgeOn(
    undefined,
    routed({
      request: { request: [reading] },
      response: { to: { http: page.url }, response: [reading] },
      fault: {
        to: { http: CLOSED },
        retry,
        fault: [reading, { payload: '{{ $message.body }}, {{ $fault.kind }}' }, 'respond'],
      },
      inCatch: {
        request: [{ try: [{ fail: 'first' }], catch: [{ fail: 'then {{ $fault.message }}', kind: 'forbidden' }] }],
      },
    }),
  );
  await http.post('/request').type('json').send('{').expect(200, 'bad-request');
  await http.get('/response').expect(503, 'bad-reply');
  await http.post('/fault').type('json').send('{').expect(502, 'bad-request, unreachable');
  expect((await http.get('/inCatch').expect(403)).body.detail).toBe('then first');
});

it('lets each item fail alone, and a branch in a `catch` see the fault', async () => {
  const { url } = await byPath();
  const steps = [
    { setVariable: { status: '{{ $.status }}' } },
    {
      try: [{ call: { http: `${url}/{status}` } }],
      catch: [{ parallel: { a: [tellFault] } }, { payload: '[{{ $var.a.status }}]' }],
    },
  ];
  const { http } = await proxyWith({ request: [{ forEach: '$.lines', concurrency: 3, steps }] });
  const lines = [404, 200, 503].map((status) => ({ status }));
  await http
    .post('/')
    .send({ lines })
    .expect(200, [[404], { code: 'E200' }, [503]]);
});

it("keeps the proxy's fault steps for later, after it has caught what a branch's `onFault` let stand", async () => {
  const branch = [{ onFault: [{ log: 'seen' }] }, { fail: 'in the branch' }];
  const { http } = await proxyWith({
    request: [{ try: [{ parallel: { branch } }], catch: [] }, { fail: 'later' }],
    fault: [{ payload: '{{ $fault.message }}' }, 'respond'],
  });
  await http.get('/').expect(400, 'later');
});

it('says in a later fault how far a caught call came', async () => {
  const { at } = await byPath();
  const after = (step) => ({ request: [{ try: [step], catch: [] }], to: { http: CLOSED }, retry });
  const { http, seen } = await bridgeOn(
    undefined,
    routed({
      sent: after({ call: at(500) }),
      unknown: after({ call: at('hang'), timeout: '600ms' }),
      'not-sent': after({ call: at(500, { method: 'GET' }), into: 'x' }),
    }),
  );
  for (const delivery of ['sent', 'unknown', 'not-sent'])
    expect((await http.post(`/${delivery}`)).body).toMatchObject({ kind: 'unreachable', delivery });
  expect(seen.ended.map(({ backend }) => backend)).toEqual([undefined, undefined, undefined]);
});

it("catches the proxy's deadline, and then tries nothing more", async () => {
  const { at, sentTo } = await byPath();
  const hung = { try: [{ call: at('hang') }], catch: [{ call: at('200/parked') }, { payload: 'later' }] };
  const next = { try: [{ call: at('200/never') }], catch: [{ payload: 'gave up' }] };
  const timeout = '600ms';
  const { http } = await bridgeOn(
    undefined,
    routed({ one: { request: [hung], timeout }, two: { request: [hung, next], timeout } }),
  );
  await Promise.all([http.get('/one').expect(200, 'later'), http.get('/two').expect(504)]);
  expect([sentTo('200/parked').length, sentTo('200/never').length]).toEqual([2, 0]);
});

it('catches nothing once the caller has left, or a sibling has failed', async () => {
  const { at, sentTo } = await byPath();
  const hung = { try: [{ call: at('hang') }], catch: [{ log: 'caught' }] };
  const { http, url, seen, logs } = await bridgeOn(
    undefined,
    routed({ left: { request: [hung] }, sibling: { request: [{ parallel: { a: [hung], b: [{ call: at(500) }] } }] } }),
  );
  const leaving = new AbortController();
  const call = fetch(`${url}/left`, { signal: leaving.signal }).catch(() => undefined);
  await until(() => sentTo('hang').length === 1);
  leaving.abort();
  await call;
  await until(() => seen.ended.length === 1);
  await http.get('/sibling').expect(502);
  expect(seen.ended.map(({ fault }) => fault.kind)).toEqual(['cancelled', 'backend-error']);
  expect(logs.filter(({ msg }) => msg.startsWith('caught'))).toEqual([]);
});

it('needs a `catch`, and checks the steps of both lists', async () => {
  expect(await problemOf({ try: ['drop'] })).toMatch(/catch is required/);
  expect(await problemOf({ try: [], catch: [{ log: '{{ $fault.bdy }}' }] })).toMatch(/catch\[0\].*\$fault\.body/);
});

describeOn([ACTIVEMQ, RABBITMQ], '`try` on queue messages', (site) => {
  const twice = { attempts: 2, delay: '1ms' };

  async function consuming(proxy, text = 'order') {
    const [queue, peer] = [unique('in'), await site.peer()];
    const configOf = (more) =>
      configWith(site, { p: { from: { queue }, retry: twice, ...more } }, { shutdownGrace: '50ms' });
    const bridge = await bridgeFor(configOf(proxy));
    await peer.send(queue, { text });
    return { bridge, configOf, nextDeadLetter: () => until(() => bridge.seen.deadLetter[0]), peer, queue };
  }

  it('dead-letters the message itself if its `catch` fails, and says that it was sent', async () => {
    const { at, sentTo } = await byPath();
    const request = [{ try: [{ payload: 'changed' }, { call: at(500) }], catch: [{ call: at(503) }] }];
    const { nextDeadLetter, peer, queue } = await consuming({ request, retry: { ...twice, outage: '1ms' } });
    expect((await nextDeadLetter()).fault).toMatchObject({ kind: 'backend-busy', delivery: 'sent' });
    expect((await (await peer.collect(`${queue}.DLQ`)).next()).text).toBe('order');
    expect(sentTo(503)[0].text).toBe('order');
  });

  it('keeps its `catch` in a retry, and does not repeat a `try` that has ended', async () => {
    const { at, sentTo } = await byPath();
    const failsOnce = await backend(
      (_request, response) => void response.writeHead(failsOnce.requests.length > 1 ? 404 : 500).end(),
    );
    const request = [
      {
        try: [{ call: at('200/first') }, { call: { http: failsOnce.url } }],
        catch: [{ if: '$fault.status = 500', then: ['fail'] }, { call: at('200/parked') }],
      },
    ];
    const { nextDeadLetter } = await consuming({ request, to: at(500), retry: { ...twice, attempts: 3 } });
    await nextDeadLetter();
    expect(['200/first', '200/parked', 500].map((path) => sentTo(path).length)).toEqual([2, 1, 2]);
  });

  it('does not accept an error status from before it', async () => {
    const { at } = await byPath();
    const request = [{ call: at(500) }, { try: [{ call: at(200) }, { fail: 'no' }], catch: [] }, 'drop'];
    const { nextDeadLetter } = await consuming({ request });
    expect((await nextDeadLetter()).fault.facts.backendStatus).toBe(500);
  });

  it('catches no lack of room, for which a message can wait', async () => {
    const { at, sentTo } = await byPath();
    const request = [{ try: [{ call: at(200) }, { fail: 'full', kind: 'overloaded' }], catch: ['drop'] }];
    const { bridge } = await consuming({ request });
    await until(() => sentTo(200).length >= 2);
    expect(bridge.seen.ended[0].fault.kind).toBe('overloaded');
  });

  it('gives a message back that a stop cuts short', async () => {
    const { at, sentTo } = await byPath();
    const { bridge, peer, queue } = await consuming({ request: [{ try: [{ call: at('hang') }], catch: ['drop'] }] });
    await until(() => sentTo('hang').length === 1);
    await bridge.close();
    expect((await (await peer.collect(queue)).next()).text).toBe('order');
  });

  it('runs the `catch` that a message began with, through a reload', async () => {
    const { at, sentTo } = await byPath();
    const answer = latch();
    const slow = await backend((_request, response) => answer.opened.then(() => void response.writeHead(500).end()));
    const parkingAt = (path) => ({ request: [{ try: [{ call: { http: slow.url } }], catch: [{ call: at(path) }] }] });
    const { bridge, configOf } = await consuming(parkingAt('200/old'));
    await until(() => slow.requests.length === 1);
    await bridge.reload(configOf(parkingAt('200/new')));
    answer.open();
    expect(await until(() => bridge.seen.ended[0])).toMatchObject({ outcome: 'accepted' });
    expect([sentTo('200/old').length, sentTo('200/new').length]).toEqual([1, 0]);
  });
});
