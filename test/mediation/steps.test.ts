import { describe, expect, it } from 'vitest';
import { backend, bridgeOn, latch } from '../support/bridges.js';
import { CLOSED, envelope, proxyWith, SOAP11, SOAP12 } from './support.js';

describe('headers and variables', () => {
  it('sets and removes them on the way in and on the way out', async () => {
    const service = await backend((_request, response) => {
      response.setHeader('X-Secret', 'inner').setHeader('X-Kept', 'yes');
      return 'done';
    });
    const { http } = await proxyWith({
      from: { http: '/orders/{id}' },
      request: [
        { setVariable: { who: '{{ $header.x-user }}', gone: 1 } },
        { removeVariable: 'gone' },
        { setHeader: { 'X-Order': '{{ $path.id }}/{{ $query.page }}{{ $var.gone }}', 'X-None': '{{ $query.none }}' } },
        { removeHeader: 'X-USER' },
      ],
      to: { http: service.url },
      response: [{ keepHeaders: ['x-kept'] }, { setHeader: { 'X-Who': '{{ $var.who }}' } }, { set: { status: 201 } }],
    });
    const response = await http.get('/orders/7?page=2').set('X-User', 'ada').set('X-None', 'forged');
    const { headers } = service.requests[0];
    expect([headers['x-order'], headers['x-user'], headers['x-none']]).toEqual(['7/2', undefined, undefined]);
    expect(response).toMatchObject({ status: 201, headers: { 'x-who': 'ada', 'x-kept': 'yes' } });
    expect(response.headers['x-secret']).toBeUndefined();
  });

  it('leaves a body that no step reads unparsed and whole', async () => {
    const service = await backend();
    const request = [{ if: "starts-with($header.Kind, 'a')", then: [{ setHeader: { Seen: true } }] }];
    const { post } = await proxyWith({ request, to: { http: service.url } });
    await post('xml', '<broken').set('Kind', 'abc').expect(200);
    expect(service.requests[0]).toMatchObject({ text: '<broken', headers: { seen: 'true' } });
  });

  it('passes on the whole body after a step has read it', async () => {
    const service = await backend();
    const body = '{ "id": 12345678901234567890 }';
    const request = [{ if: '$.id', else: [{ fail: 'no id' }] }];
    const { post } = await proxyWith({ request, to: { http: service.url } });
    expect((await post('json', body)).text).toBe(body);
    expect((await post('json', '{}').expect(400)).body).toMatchObject({ detail: 'no id', delivery: 'not-sent' });
  });

  it('logs a line, and hides credentials in it', async () => {
    const log = "{{ $.id }} {{ $header.Authorization }} {{ concat('', lookup('header.cookie')) }}";
    const { post, logs } = await proxyWith({ request: [{ log, level: 'warn' }] });
    await post('json', '{"id":7}').set('Authorization', 'Bearer s3cret').set('Cookie', 's3cret');
    expect(logs).toContainEqual(expect.objectContaining({ level: 40, proxy: 'proxy', msg: '7 [hidden] [hidden]' }));
  });

  it("changes the method and fills a backend's URL, and cannot leave its base path", async () => {
    const service = await backend();
    const { post } = await proxyWith({
      request: [{ setVariable: { id: '{{ $.id }}' } }, { set: { method: 'put', rawUrlSuffix: '{{ $.below }}' } }],
      to: { http: `${service.url}/items/{id}` },
    });
    await post('json', { id: 'a/b', below: 'parts?all=1' }).expect(200);
    await post('json', { id: 'a', below: '../../admin' }).expect(400);
    expect(service.requests).toMatchObject([{ method: 'PUT', url: '/items/a%2Fb/parts?all=1' }]);
  });
});

describe('routing', () => {
  it('switches on the payload, and sends what is left to the target', async () => {
    const [europe, rest] = [await backend(() => 'europe'), await backend(() => 'rest')];
    const cases = [
      { matches: '(?i)de|fr', then: [{ send: { http: europe.url } }] },
      { equals: 'xx', then: ['drop'] },
      { equals: 'zz', then: [{ payload: 'nowhere' }, 'loopback'] },
      { equals: 'yy', then: [{ payload: 'at once' }, 'respond'] },
    ];
    const { post } = await proxyWith(
      {
        request: [{ switch: '$body/o:order/@country', cases }],
        to: { http: rest.url },
        response: [{ sequence: 'bracket' }],
      },
      { xpath: { namespaces: { o: 'urn:o' } }, sequences: { bracket: [{ payload: '({{ $message.body }})' }] } },
    );
    const order = (country) => `<order xmlns="urn:o" country="${country}"/>`;
    const bodies = [order('FR'), envelope(SOAP11, order('de')), order('def'), order('zz'), order('yy')];
    const responses = await Promise.all(bodies.map((body) => post('xml', body)));
    expect(responses.map(({ text }) => text)).toEqual(['(europe)', '(europe)', '(rest)', '(nowhere)', 'at once']);
    await post('xml', order('xx')).expect(202);
    expect(rest.requests).toHaveLength(1);
  });

  it("is a mock with no target, and does not echo the caller's headers", async () => {
    const { http } = await proxyWith({ request: [{ payload: '{"ok":true}' }, { setHeader: { 'X-Mock': 'yes' } }] });
    const { body, headers } = await http.get('/').set('Authorization', 'Bearer s3cret').set('X-Other', '1');
    expect([body, headers['x-mock']]).toEqual([{ ok: true }, 'yes']);
    expect([headers.authorization, headers['x-other']]).toEqual([undefined, undefined]);
  });

  it('passes each gathered reply through the response steps', async () => {
    const from = { topic: 'Prices' };
    const { http } = await bridgeOn('memory:', {
      one: { from, request: [{ payload: 'a' }] },
      two: { from, request: [{ payload: 'b' }] },
      all: {
        from: { http: '/' },
        to: { ...from, reply: { count: 2 } },
        response: [{ payload: '{{ upper-case($message.body) }}' }],
      },
    });
    const { text } = await http.post('/').accept('text/event-stream').buffer().send('?');
    expect(text.match(/"body":"\w"/g).sort()).toEqual(['"body":"A"', '"body":"B"']);
  });
});

describe('call', () => {
  it('goes on with the reply, or keeps it in a variable', async () => {
    const service = await backend(({ url, text }) => `${url}(${text})`);
    const { http } = await proxyWith({
      request: [
        { call: { http: `${service.url}/token` }, into: 'token' },
        { call: { http: `${service.url}/audit`, oneWay: true } },
        { call: { http: `${service.url}/first` } },
        { payload: '{{ $message.body }}+{{ $var.token }}' },
      ],
      to: { http: `${service.url}/last` },
    });
    expect((await http.post('/sub').type('text').send('x')).text).toBe('/last(/first/sub(x)+/token(x))');
    expect(service.requests[1]).toMatchObject({ url: '/audit/sub', text: 'x' });
  });

  it.each([
    ['an unreachable target', { to: { http: CLOSED } }, []],
    ['a step that fails', {}, [{ fail: 'no' }]],
  ])('keeps %s from claiming that nothing was sent', async (_what, proxy, later) => {
    const service = await backend();
    const { post } = await proxyWith({
      request: [{ call: { http: service.url } }, ...later],
      retry: { attempts: 1 },
      ...proxy,
    });
    expect((await post('text', 'x')).body.delivery).toBe('sent');
  });

  it('ends at its own timeout', async () => {
    const service = await backend(() => latch().opened);
    const { post } = await proxyWith({ request: [{ call: { http: service.url }, timeout: '50ms' }] });
    expect((await post('text', 'x').expect(504)).body.detail).toContain('within 50 ms');
  });
});

describe('fault steps', () => {
  const failing = { to: { http: CLOSED }, retry: { attempts: 1 } };

  it("answer with the fault's status, and with no header that was meant for the backend", async () => {
    const { post } = await proxyWith({
      ...failing,
      request: [{ setHeader: { 'X-Backend-Key': 's3cret' } }],
      fault: [{ payload: '{"why":"{{ $fault.kind }}","delivery":"{{ $fault.delivery }}"}' }, 'respond'],
    });
    const { body, headers } = await post('text', 'x').expect(502);
    expect(body).toEqual({ why: 'unreachable', delivery: 'not-sent' });
    expect(headers['x-backend-key']).toBeUndefined();
  });

  it.each([[[{ log: 'failed' }]], [['drop']], [['fail']], [[{ log: '{{ /not/xml }}' }, 'respond']]])(
    'leave the fault standing after %j',
    async (fault) => {
      const { post } = await proxyWith({ ...failing, fault });
      expect((await post('text', 'x').expect(502)).body.kind).toBe('unreachable');
    },
  );

  it('can be replaced by a step, and can make another fault', async () => {
    const request = [{ onFault: [{ fail: 'try later', kind: 'backend-busy' }] }];
    const { post } = await proxyWith({ ...failing, request, fault: ['respond'] });
    expect((await post('text', 'x').expect(503)).body.detail).toBe('try later');
  });

  it('can still make a call after the deadline', async () => {
    const [silent, spare] = [await backend(() => latch().opened), await backend(() => 'spare')];
    const fault = [{ call: { http: spare.url } }, 'respond'];
    const { post } = await proxyWith({ to: { http: silent.url }, timeout: '2s', fault });
    expect(await post('text', 'x')).toMatchObject({ status: 200, text: 'spare' });
  });
});

it('reads the fault and sets the action of a SOAP 1.2 message with attachments', async () => {
  const { url, requests } = await backend(() => 'ok');
  const request = [{ setHeader: { Fault: '{{ $message.isSoapFault }}' } }, { set: { soapAction: 'urn:new' } }];
  const { post } = await proxyWith({ request, to: { http: url } });
  const type =
    'multipart/related; boundary=b; type="application/xop+xml"; start-info="application/soap+xml"; action="urn:old"';
  await post(
    type,
    Buffer.from(`--b\r\nContent-Type: application/xop+xml\r\n\r\n${envelope(SOAP12, '<s:Fault/>')}\r\n--b--`),
  ).expect(200);
  const [{ headers }] = requests;
  expect([headers.fault, headers.soapaction, headers['content-type'].match(/action="[^"]*"/g)]).toEqual([
    'true',
    undefined,
    ['action="urn:new"'],
  ]);
});
