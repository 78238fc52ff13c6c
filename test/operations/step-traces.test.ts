import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { CLOSED, proxyWith, stepsBeside } from '../mediation/support.js';
import { backend, bridgeFor, bridgeOn, configWith, folderWith, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';
import { fileOf } from '../synapse/support.js';
import { privateBroker, throughQueue } from './support.js';
import { entriesIn, outlineOf, reportOf, startTrace, traceOfTest, tracesOf } from './traces.js';

/** The outline of what a proxy's request steps do with a body. */
async function stepsOn(body, request, more) {
  const { trace } = await traceOfTest(await proxyWith({ request, ...more }), body);
  return outlineOf(trace.entries.find(({ name }) => name === 'request steps'));
}

const statusOf = ({ url }, response) => void response.writeHead(Number(/\d+/.exec(url)[0])).end('said');

describe('a trace', () => {
  it('shows the branch taken, each change once, and what is sent and answered', async () => {
    const service = await backend(({ url }) => (url.startsWith('/customers') ? 'Ann' : 'taken'));
    const cases = [
      { equals: 'basic', then: ['drop'] },
      { matches: 'go.*', then: [{ setHeader: { 'X-Tier': 'gold' } }] },
    ];
    const bridge = await proxyWith({
      request: [
        { setVariable: { id: '{{ $.id }}' } },
        { call: { http: `${service.url}/customers/{id}`, method: 'GET' }, into: 'name' },
        { if: '$.isLate', then: ['drop'], else: [{ switch: '$.tier', cases }] },
        { log: 'for {{ $var.name }}' },
        { payload: 'order {{ $var.id }}', contentType: 'text/plain' },
        { removeHeader: 'X-Old' },
        { removeVariable: 'id' },
      ],
      to: { http: service.url, headers: { Accept: 'text/plain' } },
      response: [{ set: { status: 201 } }],
    });
    const sent = { headers: { 'X-Old': 'old' }, path: '/a?b=c' };
    const { trace, requestId } = await traceOfTest(bridge, { id: 7, tier: 'gold' }, sent);
    expect(outlineOf(trace)).toEqual([
      'request POST /a?b=c {"id":7,"tier":"gold"}',
      'request steps',
      '  setVariable',
      '    variable id: 7',
      '  call',
      '    to /customers/{id}',
      '      sent GET /customers/7',
      '      answer status 200 Ann',
      '    variable name: Ann',
      '  if $.isLate',
      '    else',
      '      switch $.tier',
      '        case go.*',
      '          setHeader',
      '            header X-Tier: gold',
      '  log',
      '    log: for Ann',
      '  payload',
      '    body: order 7',
      '    contentType: application/json > text/plain',
      '  removeHeader',
      '    header X-Old: old > gone',
      '  removeVariable',
      '    variable id: 7 > gone',
      'to',
      '  to /',
      '    sent POST /a?b=c order 7',
      '    answer status 200 taken',
      'response steps',
      '  note: the answer is now the message',
      '  set',
      '    status: 200 > 201',
      'reply status 201 taken',
    ]);
    const { headers } = entriesIn(trace).findLast(({ role }) => role === 'sent');
    expect(Object.fromEntries(headers)).toMatchObject({ 'X-Tier': 'gold', Accept: 'text/plain' });
    expect(trace.requestId).toBe(requestId);
    for (const { milliseconds } of entriesIn(trace).filter(({ entries }) => entries)) {
      expect(milliseconds).toBeLessThanOrEqual(trace.milliseconds);
    }
  });

  it('names the file and line of each step, in included files too', async () => {
    const folder = await folderWith({
      'main.yaml':
        'include: shared.yaml\nhttp: { port: 0 }\nadmin: { port: 0 }\nproxies:\n  proxy:\n    from: { http: / }\n    request:\n      - sequence: greet\n      - respond\n',
      'shared.yaml': 'sequences:\n  greet:\n    - log: hello\n',
    });
    const { trace } = await traceOfTest(await bridgeFor(join(folder, 'main.yaml')), '');
    expect(
      entriesIn(trace).flatMap(({ name, place }) => (place ? `${name} ${place.replace(folder, '')}` : [])),
    ).toEqual(['sequence greet /main.yaml:8', 'log /shared.yaml:3', 'respond /main.yaml:9']);
  });

  it('names each mediator of Synapse XML, with its own line', async () => {
    const file = await fileOf(`<proxy name="proxy" transports="http"><target><inSequence>
      <property name="a" value="1"/>
      <property name="b" value="2"/>
      <filter source="$ctx:a" regex="2">
        <then><drop/></then>
        <else><sequence key="answer"/></else>
      </filter>
    </inSequence></target></proxy>
    <sequence name="answer">
      <log level="custom"><property name="b" expression="$ctx:b"/></log>
      <respond/>
    </sequence>`);
    const { trace } = await traceOfTest(await bridgeFor(file, { port: 0, adminPort: 0 }), '');
    const steps = entriesIn(trace).filter(({ type }) => type === 'step');
    expect(steps.map(({ name, place }) => `${name.split(' ')[0]}${place.replace(file, '')}`)).toEqual([
      '<property>:3',
      '<property>:4',
      '<filter>:5',
      '<sequence>:7',
      '<log>:11',
      '<respond>:12',
    ]);
  });

  it('keeps branches that run at once apart', async () => {
    const { open, opened } = latch();
    const service = await backend(async ({ text }) => {
      // The first item ends last.
      if (text === '1') await opened;
      else open();
      return `got ${text}`;
    });
    const forEach = { forEach: '$', concurrency: 2, steps: [{ call: { http: service.url }, into: 'got' }] };
    expect(await stepsOn([1, 2], [{ parallel: { loop: [forEach], other: ['drop'] } }, 'respond'])).toEqual([
      'parallel',
      '  loop',
      '    forEach $',
      ...[1, 2].flatMap((item) => [
        `      item ${item - 1}`,
        `        body: ${item}`,
        `        variable index: ${item - 1}`,
        '        call',
        '          to /',
        `            sent POST / ${item}`,
        `            answer status 200 got ${item}`,
        `          variable got: got ${item}`,
      ]),
      '  other',
      '    drop',
      '  variable loop: [1,2]',
      'respond',
    ]);
  });

  it('shows the first items of a loop, and a later one that fails', async () => {
    const steps = [{ if: '$.n == 700', then: [{ fail: 'no such item' }] }];
    const items = times(1000, (n) => ({ n }));
    const outline = await stepsOn(items, [{ forEach: '$', steps }, 'respond']);
    expect(outline.filter((line) => /^ {2}item/.test(line))).toHaveLength(11);
    expect(outline.slice(-6)).toEqual([
      '  item 700 (failed)',
      '    body: {"n":700}',
      '    variable index: 700',
      expect.stringMatching(/^ {4}note: only the first 10 .* at proxies.proxy.request\[0\].steps\[0\].then\[0\]$/),
      '    fault: bad-request: no such item',
      '  note: 690 more ran, and are not shown',
    ]);
  });

  it('leaves out the items of a long loop that would each go to a worker, and gives the same answer', async () => {
    const steps = [{ payload: '{"n":{{ $.n }},"of":{{ $var.all[0].n }}}' }];
    const request = [{ setVariable: { all: '{{ $ }}' } }, { forEach: '$', steps }, { log: 'after' }, 'respond'];
    const bridge = await proxyWith({ request });
    await startTrace(bridge, 2).expect(200);
    for (const count of [50, 51]) {
      const items = times(count, (n) => ({ n, filler: 'x'.repeat(400) }));
      await bridge.post('json', items).expect(times(count, (n) => ({ n, of: 0 })));
    }
    const [short, long] = (await tracesOf(bridge)).map((trace) => outlineOf(trace).map((line) => line.trim()));
    expect(short).toContain('item 9');
    expect(long.slice(long.indexOf('forEach $') + 1, long.indexOf('respond'))).toEqual([
      expect.stringMatching(/^note: its 51 items are not shown/),
      expect.stringMatching(/^body: \[\{"n":0,"of":0\}/),
      'log',
      'log: after',
    ]);
  });

  it('hides a secret in the path on both sides of a queue, and says how a request was signed', async () => {
    const service = await backend();
    const bridge = await bridgeOn(privateBroker(), {
      direct: { from: { http: '/direct/{token}' }, to: { http: `${service.url}/{token}` } },
      front: { from: { http: '/hooks/{token}' }, to: { queue: 'hooks' } },
      back: { from: { queue: 'hooks' }, to: { http: service.url, sign: { form: 'standard', secret: 'c2VjcmV0' } } },
    });
    for (const proxy of ['direct', 'back']) await startTrace(bridge, 1, proxy).expect(200);
    for (const path of ['direct', 'hooks']) await bridge.http.post(`/${path}/in-the-path`).expect(200);
    const shown = JSON.stringify([await tracesOf(bridge, 'direct'), await tracesOf(bridge, 'back')]);
    expect(shown).not.toContain('in-the-path');
    expect(shown).toContain(
      `signed in the standard form, with webhook-id ${service.requests[1].headers['webhook-id']}`,
    );
  });

  it('shows a fault once, where it arose, with each attempt and the steps that deal with it', async () => {
    const service = await backend(statusOf);
    const bridge = await proxyWith({
      request: [
        { try: [{ call: { http: `${service.url}/404` }, into: 'found' }], catch: [{ log: '{{ $fault.status }}' }] },
      ],
      to: { failover: [{ http: `${CLOSED}/a` }, { http: `${CLOSED}/b` }] },
      retry: { attempts: 1 },
      fault: [{ payload: 'sorry', contentType: 'text/plain' }, 'respond'],
    });
    const refused = expect.stringMatching(/^ {4}fault: unreachable: .*ECONNREFUSED/);
    expect(outlineOf((await traceOfTest(bridge, '')).trace).filter((line) => !/^ +status/.test(line))).toEqual([
      'request POST /',
      'request steps',
      '  try',
      '    try (failed)',
      '      call (failed)',
      '        to /404',
      '          sent POST /404',
      '          answer status 404 said',
      '        fault: refused: the backend answered 404',
      '    catch',
      '      note: these deal with refused: the backend answered 404',
      '      log',
      '        log: 404',
      'to (failed)',
      ...['a', 'b'].flatMap((path) => [`  to /${path} (failed)`, `    sent POST /${path}/`, refused]),
      'fault steps',
      expect.stringContaining('note: these deal with unreachable'),
      '  payload',
      '    body: sorry',
      '  respond',
      'reply status 502 sorry',
    ]);
  });

  it("shows a branch's own fault steps, and an OpenAPI check that refuses a request", async () => {
    const steps = [{ onFault: [{ log: 'skipped' }, 'drop'] }, { fail: 'bad item' }];
    expect(
      (await stepsOn([1], [{ forEach: '$', steps }, 'respond'])).filter((line) => /^ {0,4}[a-z]/.test(line)),
    ).toEqual([
      'forEach $',
      '  item 0 (failed)',
      '    body: 1',
      '    variable index: 0',
      '    onFault',
      '    fail (failed)',
      '  onFault',
      '    note: these deal with bad-request: bad item',
      '    status: 400',
      '    log',
      '    drop',
      '  body: []',
      'respond',
    ]);

    const schema = { type: 'object', required: ['id'] };
    const post = { operationId: 'add', requestBody: { content: { 'application/json': { schema } } }, responses: {} };
    const document = { openapi: '3.1.0', info: { title: 'Shop', version: '1' }, paths: { '/orders': { post } } };
    const openapi = join(await folderWith({ 'api.json': JSON.stringify(document) }), 'api.json');
    const shop = { from: { openapi }, operations: { add: { request: [{ log: 'added' }, 'respond'] } } };
    const bridge = await bridgeOn(undefined, { shop });
    const proxy = (await bridge.admin.get('/api/status')).body.proxies.find(({ name }) => name.endsWith('add')).name;
    expect(outlineOf((await traceOfTest(bridge, {}, {}, proxy)).trace)).toEqual([
      'request POST /orders {}',
      'OpenAPI check (failed)',
      expect.stringMatching(/^ {2}fault: bad-request: the request does not fit its operation[^]*id/),
    ]);
  });

  it('says which steps an unreadable error skips, and when a cache answers', async () => {
    const service = await backend(statusOf);
    const request = [{ call: { http: `${service.url}/200` }, into: 'found', cache: { for: '1m' } }];
    const response = [{ payload: '{{ $.name }}' }, { log: 'mapped' }];
    const bridge = await proxyWith({ request, to: { http: `${service.url}/500` }, response });
    await traceOfTest(bridge, '');
    const notes = entriesIn((await traceOfTest(bridge, '')).trace).filter(({ type }) => type === 'note');
    expect(notes.map(({ text }) => text)).toEqual([
      'answered from the cache',
      'the answer is now the message',
      "proxies.proxy.response[1] is skipped, since the target's answer goes back unread",
    ]);
  });

  it('shows each step that a worker would do in one job, and gives the same answer', async () => {
    const request = [
      { setVariable: { last: '{{ $.lines[4999].sku }}' } },
      { script: 'note.js' },
      { forEach: '$.lines', steps: [{ payload: '{"s":{{ $.sku }},"of":{{ $var.index }}}' }] },
      { setHeader: { 'X-Last': '{{ $var.last }}' } },
      'respond',
    ];
    const bridge = await stepsBeside(
      { 'note.js': "export default (message, { log }) => log.info('from a script');" },
      request,
    );
    const order = JSON.stringify({ lines: times(5000, (n) => ({ sku: `é${n}` })) });
    const plain = await bridge.post('json', order).expect(200);
    await startTrace(bridge, 1).expect(200);
    const traced = await bridge.post('json', order).expect(200);
    expect([traced.text, traced.headers['x-last']]).toEqual([plain.text, plain.headers['x-last']]);
    const [trace] = await tracesOf(bridge);
    const steps = entriesIn(trace).filter(({ type }) => type === 'step');
    const names = ['setVariable', 'script', 'forEach $.lines', ...times(10, () => 'payload'), 'setHeader', 'respond'];
    expect(steps.map(({ name }) => name)).toEqual(names);
    expect(outlineOf(steps[1])).toEqual(['log: from a script']);
    expect(JSON.stringify(trace)).not.toContain('\ufffd');
  });

  it('shows the edited part of a large body, and only the size of one that is not text', async () => {
    const bridge = await proxyWith({ request: [{ enrich: { value: 'new', to: '$.b' } }, 'respond'] });
    await startTrace(bridge, 3).expect(200);
    await bridge.post('json', JSON.stringify({ a: 'a'.repeat(500_000), b: 'old', c: 'c'.repeat(500_000) })).expect(200);
    await bridge.post('image/png', Buffer.from([0x89, 0, 0xff]));
    await bridge.post('text/plain; charset=iso-8859-1', Buffer.from('Grüße', 'latin1'));
    const [large, image, latin] = await tracesOf(bridge);
    expect(large.entries[0]).toMatchObject({ body: expect.stringMatching(/^\{"a":"a{4090}…$/), bytes: 1_000_025 });
    expect(entriesIn(large).find(({ of }) => of === 'body')).toMatchObject({
      before: expect.stringMatching(/^…a{33}","b":"old","c":"c{33}…$/),
      after: expect.stringMatching(/^…a{33}","b":"new","c":"c{33}…$/),
    });
    expect([image, latin].map(({ entries }) => entries[0].body)).toEqual(['(3 bytes that are not text)', 'Grüße']);
  });

  it('has a bound, and still says how its call ended', async () => {
    const sets = times(30, (n) => ({ setVariable: { [`v${n}`]: '{{ $var.long }}' } }));
    const request = [
      { setVariable: { long: 'x'.repeat(8000) } },
      { forEach: '$', steps: [{ forEach: '$', steps: sets }] },
      { fail: 'at last' },
    ];
    const { trace } = await traceOfTest(
      await proxyWith({ request }),
      times(10, () => times(10, (n) => n)),
    );
    expect(JSON.stringify(trace).length).toBeLessThan(600_000);
    expect(outlineOf(trace).slice(-2)).toEqual([
      'fault: bad-request: at last',
      'note: the trace is full, so parts are missing',
    ]);
  });

  it('hides secrets, wherever a step has put them and wherever a text is cut', async () => {
    const service = await backend(({ url, headers }) => (url === '/login' ? 'fetched-value' : JSON.stringify(headers)));
    const folder = await folderWith({ key: 'filed-value\n' });
    const request = [
      { call: { http: `${service.url}/login` }, into: 'early' },
      { setVariable: { plain: '${file:' + join(folder, 'key') + '} ${SHOP_PASSWORD}', token: 'named-value' } },
      { setVariable: { copied: 'written-value' } },
      { log: '{{ $var.early }} {{ $var.token }} {{ $header.Cookie }}' },
      { setHeader: { 'X-Api-Key': '{{ $var.early }}' } },
      { payload: `${'.'.repeat(4090)}{{ $var.early }}${'.'.repeat(9000)}`, contentType: 'text/plain' },
    ];
    const to = { http: `${service.url}/?key=query-value`, auth: { bearer: 'configured-value' } };
    const config = configWith(undefined, { proxy: { from: { http: '/' }, request, to } });
    const bridge = await bridgeFor(config, { environment: { SHOP_PASSWORD: 'variable-value' } });
    await startTrace(bridge, 1).expect(200);
    const parts = '--b\r\nContent-Disposition: form-data; name="password"\r\n\r\nposted-value\r\n--b--\r\n';
    const xml = '<a:secret>\n  spaced-value\n</a:secret><apiKey><![CDATA[marked-value]]></apiKey>';
    await bridge.http
      .post('/?access_token=asked-value')
      .set('Cookie', 'sid=cookie-value')
      .type('text')
      .send(`{"user":"ann","password":"written-value"}\r\n${parts}${xml}`)
      .expect(200);
    const shown = JSON.stringify(await tracesOf(bridge));
    expect(shown.match(/\w+-value|fetch/g)).toBeNull();
    expect(shown).toContain(String.raw`{\"user\":\"ann\",\"password\":\"(hidden)\"}`);
  });
});

describe('tracing live calls', () => {
  const echo = { from: { http: '/echo' }, request: [{ log: 'one' }, 'respond'] };

  it('takes only the next few calls of one proxy, through a reload, and forgets them when told', async () => {
    const other = { ...echo, from: { http: '/other' } };
    const bridge = await bridgeOn(undefined, { proxy: echo, other });
    const send = (text, path = '/echo') => bridge.http.post(path).type('text').send(text).expect(200, text);
    await send('before');
    expect(await reportOf(bridge)).toEqual({ state: 'off', traces: [] });
    await startTrace(bridge, 2).expect(200);
    await send('elsewhere', '/other');
    await traceOfTest(bridge, 'a test');
    await send('first');
    await bridge.reload(configWith(undefined, { proxy: { ...echo, request: [{ log: 'two' }, 'respond'] }, other }));
    await send('second');
    await send('third');
    const texts = (trace) => entriesIn(trace).flatMap(({ body, text }) => body ?? text ?? []);
    expect((await tracesOf(bridge)).map(texts)).toEqual([
      ['first', 'one', 'first'],
      ['second', 'two', 'second'],
    ]);
    expect((await bridge.admin.get('/api/proxies/proxy/trace?skip=1')).body.traces).toHaveLength(1);
    expect(bridge.logs).toContainEqual(expect.objectContaining({ msg: 'traced by an operator', proxy: 'proxy' }));

    await startTrace(bridge, 5).expect(200);
    await bridge.admin.post('/api/proxies/proxy/trace/stop').expect(200);
    await send('after the stop');
    expect(await reportOf(bridge)).toMatchObject({ state: 'done', traces: [] });
    await bridge.admin.post('/api/proxies/proxy/trace/discard').expect(200, { state: 'off', traces: [] });
  });

  it('refuses too many calls and too many proxies, and is behind the token', async () => {
    const proxies = Object.fromEntries(times(5, (n) => [`p${n}`, { ...echo, from: { http: `/${n}` } }]));
    const bridge = await bridgeOn(undefined, proxies);
    for (const calls of [0, 21, 1.5, '3']) await startTrace(bridge, calls, 'p0').expect(400, /calls/);
    await startTrace(bridge, 1, 'nobody').expect(404);
    for (const name of ['p0', 'p1', 'p2', 'p3', 'p0']) await startTrace(bridge, 20, name).expect(200);
    await startTrace(bridge, 1, 'p4').expect(400, /at most 4 proxies/);
    await bridge.reload(configWith(undefined, { p4: proxies.p4 }));
    await startTrace(bridge, 1, 'p4').expect(200);
    await bridge.reload(configWith(undefined, proxies, { admin: { token: 'sesame' } }));
    await bridge.admin.get('/api/proxies/p4/trace').expect(401);
  });

  it('waits for calls for five minutes, and keeps their traces for fifteen', async () => {
    const bridge = await bridgeOn(undefined, { proxy: echo });
    vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    await startTrace(bridge, 5).expect(200);
    await bridge.http.post('/echo').expect(200);
    vi.advanceTimersByTime(5 * 60_000);
    await bridge.http.post('/echo').expect(200);
    expect(await reportOf(bridge)).toMatchObject({ state: 'done', traces: [{ name: 'proxy' }] });
    vi.advanceTimersByTime(10 * 60_000);
    expect(await reportOf(bridge)).toEqual({ state: 'off', traces: [] });
  });

  it('leaves a plain call streamed, and says so', async () => {
    const service = await backend();
    const bridge = await proxyWith({ to: { http: service.url } });
    await startTrace(bridge, 1).expect(200);
    await bridge.post('text', 'passed on', '/a').expect(200, 'passed on');
    expect(outlineOf((await tracesOf(bridge))[0])).toEqual([
      'request POST /a',
      'to /',
      '  sent POST /a',
      expect.stringContaining('this call is streamed'),
      '  answer status 200',
      'reply status 200',
    ]);
  });

  it('waits for a copy that outlasts its call', async () => {
    const { open, opened } = latch();
    const audit = await backend((request, response) => opened.then(() => statusOf(request, response)));
    const bridge = await proxyWith({ request: [{ tap: { http: `${audit.url}/500` } }, 'respond'] });
    await startTrace(bridge, 1).expect(200);
    await bridge.post('text', 'order').expect(200);
    expect(await reportOf(bridge)).toMatchObject({ state: 'tracing', inProgress: 1, traces: [] });
    open();
    expect(outlineOf((await tracesOf(bridge))[0]).slice(1)).toEqual([
      'request steps',
      '  tap',
      '    copy (failed)',
      '      to /500 (failed)',
      '        sent POST /500 order',
      '        answer status 500 said',
      '        fault: backend-error: the backend answered 500',
      '  respond',
      'reply order',
    ]);
  });

  it("shows a batch's steps with the first of its calls that is traced", async () => {
    const request = [{ batch: { as: 'json', first: 3, wait: '20s' }, steps: [{ log: '{{ $message.body }}' }] }];
    const bridge = await proxyWith({ request });
    const send = (n) => bridge.post('json', { n }).set('X-Request-Id', `r${n}`).expect(202).then();
    const started = (count) =>
      until(async () => (await bridge.admin.get('/api/status')).body.proxies[0].pending === count);
    const calls = [send(1)];
    await started(1);
    await startTrace(bridge, 2).expect(200);
    calls.push(send(2));
    await started(2);
    await Promise.all([...calls, send(3)]);
    const outlines = Object.fromEntries((await tracesOf(bridge)).map((trace) => [trace.requestId, outlineOf(trace)]));
    expect(outlines.r2).toContain('        log: [{"n":1},{"n":2},{"n":3}]');
    expect(outlines.r3).toContain('    note: its batch is in the trace of request r2');
  });

  it('shows each attempt at a one-way message, and where a later one goes on from', async () => {
    let failures = 1;
    const service = await backend(({ url }, response) =>
      url === '/second' && failures-- > 0 ? void response.writeHead(500).end() : 'fine',
    );
    const calls = ['first', 'second'].map((name) => ({ call: { http: `${service.url}/${name}` }, into: name }));
    const bridge = await bridgeOn(privateBroker(), {
      front: { from: { http: '/' }, to: { queue: 'work', oneWay: true } },
      proxy: { from: { queue: 'work' }, request: [...calls, 'drop'], retry: { delay: '1ms' } },
    });
    await startTrace(bridge, 2).expect(200);
    await bridge.http.post('/').type('text').send('x').expect(202);
    const [failed, repeated] = await tracesOf(bridge);
    const targetsIn = (trace) =>
      entriesIn(trace).flatMap(({ type, name }) => (type === 'call' ? name.split('/').at(-1) : []));
    expect([failed.hasFailed, targetsIn(failed), targetsIn(repeated)]).toEqual([true, ['first', 'second'], ['second']]);
    expect(outlineOf(repeated)[1]).toBe('note: this attempt goes on after the last call that succeeded');
  });
});

describeOn(EACH_PROTOCOL, 'a trace across a queue', (site) => {
  it('shows the message as the broker was sent it, and as the consumer got it', async () => {
    const queue = unique('work');
    const front = { to: { properties: { tenant: 'acme' } } };
    const bridge = await bridgeOn(site, throughQueue(await backend(() => 'done'), front, queue));
    for (const proxy of ['front', 'back']) await startTrace(bridge, 1, proxy).expect(200);
    await bridge.http.post('/call').set('Authorization', 'Bearer abcdefgh1').type('text').send('Grüße').expect(200);
    const [[sending], [consuming]] = [await tracesOf(bridge, 'front'), await tracesOf(bridge, 'back')];
    const [sent, answer] = sending.entries.find(({ name }) => name === `queue ${queue}`).entries;
    expect([sent.summary, sent.body, answer.body]).toEqual([expect.stringContaining('correlationId'), 'Grüße', 'done']);
    expect(sent.headers).toContainEqual(['tenant', 'acme']);
    expect(sent.headers.map(([name]) => name)).not.toContain('Authorization');
    expect(consuming).toMatchObject({
      requestId: sending.requestId,
      entries: [{ body: 'Grüße' }, {}, { body: 'done' }],
    });
  });
});
