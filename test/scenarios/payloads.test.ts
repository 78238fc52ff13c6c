import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ALL, describeOn, JMS, unique } from '../support/sites.js';

const SCRIPTS = 'Grüße € 株価 Ελλάδα עברית हिन्दी 😀𝄞';
const BINARY = Buffer.from([0, 1, 255, 0, 10, 0xc0, 0x80, 0xed, 0xa0, 0]);
const SOAP_11 = 'http://schemas.xmlsoap.org/soap/envelope/';
const envelope = (body, namespace = SOAP_11) =>
  `<s:Envelope xmlns:s="${namespace}"><s:Body>${body}</s:Body></s:Envelope>`;

/** HTTP to a queue whose service records each request and gives `answer`'s reply. */
async function httpToQueue(site, answer, { from, to, ...proxy } = {}) {
  const [queue, peer, requests] = [unique('service'), await site.peer(), []];
  await peer.serve(queue, (request) => (requests.push(request), answer(request)));
  const bridge = await bridgeOn(site, {
    proxy: { from: { http: '/svc/{id}/*', ...from }, to: { queue, ...to }, ...proxy },
  });
  return {
    ...bridge,
    requests,
    peer,
    post: (type) =>
      bridge.http
        .post('/svc/1')
        .type(type)
        .serialize((body) => body),
  };
}

async function queueToHttp(site, answer, from) {
  const [queue, service, peer] = [unique('in'), await backend(answer), await site.peer()];
  await bridgeOn(site, { proxy: { from: { queue, ...from }, to: { http: `${service.url}/base` } } });
  const { call } = await peer.requester();
  return { service, call: (message) => call(queue, message) };
}

const echo = ({ text, bytes }) => ({ text, bytes });

describeOn(ALL, 'bodies and headers', (site) => {
  it('sends XML as text and binary as the same bytes', async () => {
    const { post, requests } = await httpToQueue(site, echo);
    const xml = await post('text/xml').send(`<a>${SCRIPTS}</a>`).expect(200);
    const binary = await post('image/png').send(BINARY).expect(200);
    expect(requests.map(echo)).toEqual([{ text: `<a>${SCRIPTS}</a>` }, { bytes: BINARY }]);
    expect([xml.text, binary.body]).toEqual([`<a>${SCRIPTS}</a>`, BINARY]);
    expect(xml.headers['content-length']).toBe(String(Buffer.byteLength(xml.text)));
  });

  it.each([
    ['a charset parameter', 'text/plain; charset=windows-1252', iconv.encode('Grüße €', 'windows-1252'), 'Grüße €'],
    ['Shift_JIS', 'text/plain; charset="Shift_JIS"', iconv.encode('株価', 'shift_jis'), '株価'],
    ["Java's UTF-16", 'text/plain; charset=UTF-16', iconv.encode('é😀', 'utf-16be', { addBOM: true }), 'é😀'],
    ['a byte order mark', 'application/json', Buffer.from('\ufeff"é"'), '"é"'],
    [
      'an XML declaration',
      'text/xml',
      iconv.encode('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>', 'latin1'),
      '<?xml version="1.0" encoding="UTF-8"?><a>é</a>',
    ],
  ])('decodes by %s, and labels the result truthfully', async (_name, type, body, expected) => {
    const { post, requests } = await httpToQueue(site, echo);
    const response = await post(type).send(body).expect(200);
    expect([requests[0].text, response.text]).toEqual([expected, expected]);
    expect(requests[0].properties.contentType).toMatch(/^application\/json$|charset=utf-8$/);
  });

  it('refuses bad input by name, and harms no other call', async () => {
    const { post, requests, logs } = await httpToQueue(site, echo);
    const refusals = [
      await post('text/plain; charset=klingon').send('x').expect(415),
      await post('text/plain')
        .send(Buffer.from([0xe9, 0x41]))
        .expect(400),
      await post('text/plain').set('Content-Encoding', 'gzip').send('not gzip').expect(400),
    ];
    expect(refusals.map(({ body }) => `${body.delivery}: ${body.detail}`)).toEqual([
      'not-sent: the charset "klingon" is unknown',
      expect.stringMatching(/^not-sent: the body is not valid UTF-8/),
      expect.stringMatching(/^not-sent: the body is not valid gzip/),
    ]);
    const commands = {
      destination: '/queue/x',
      expires: 'never',
      priority: 'u=1, i',
      persistent: 'x',
      'reply-to': '/queue/x',
      'correlation-id': 'x',
      transaction: 'x',
      JMSXGroupSeq: 'x',
      AMQ_SCHEDULED_DELAY: 'x',
      CC: 'x',
      httpStatus: '418',
      ERROR_QUEUE: 'x',
    };
    await post('text/plain').set(commands).set('Content-Encoding', 'gzip').send(gzipSync('a\0b')).expect(200, 'a\0b');
    expect(requests).toHaveLength(1);
    expect(Object.keys(requests[0].properties).filter((name) => name in commands)).toEqual([]);
    expect(logs.filter(({ msg }) => msg.includes('lost the connection'))).toEqual([]);
  });

  it('carries end-to-end headers under legal names, and leaves credentials off the queue', async () => {
    const copyProperties = ({ properties }) => ({
      text: 'ok',
      properties: Object.fromEntries(Object.entries(properties).filter(([name]) => !name.startsWith('JMSX'))),
    });
    const { http, requests } = await httpToQueue(site, copyProperties);
    const response = await http
      .put('/svc/a%20b/c/d?x=1&y=%2F')
      .set({ soapaction: '"urn:getQuote"', 'X-Request-Id': 'r-1', 'X-Tenant': 'acme', orderId: '7' })
      .set({
        Authorization: 'Bearer secret',
        Cookie: 'a=secret',
        'X-API-Key': 'secret',
        Connection: 'X-Hop',
        'X-Hop': 'secret',
      })
      .type('text/xml')
      .send('<a/>')
      .expect(200);
    const { properties } = requests[0];
    expect(properties).toMatchObject({
      SOAPAction: '"urn:getQuote"',
      X_HYPHEN_Request_HYPHEN_Id: 'r-1',
      X_HYPHEN_Tenant: 'acme',
      orderId: '7',
      contentType: 'text/xml',
      httpMethod: 'PUT',
      httpPath: '/svc/a%20b/c/d',
      httpSubPath: '/c/d',
      httpQuery: 'x=1&y=%2F',
      httpParam_id: 'a b',
    });
    expect(Object.keys(properties).filter((name) => !/^[A-Za-z_]\w*$/.test(name))).toEqual([]);
    expect(JSON.stringify(properties)).not.toContain('secret');
    // The replier copied the request's properties, and those do not go back to the caller.
    expect([response.headers['x-tenant'], response.headers['x-request-id']]).toEqual([undefined, 'r-1']);
  });

  it('answers 200, 500 for a SOAP fault, or the status that the reply names', async () => {
    const { post } = await httpToQueue(site, ({ text }) => ({
      text,
      properties: text === 'missing' ? { httpStatus: 404 } : {},
    }));
    await post('text/xml').send(envelope('<quote><Fault>none</Fault></quote>')).expect(200);
    await post('text/xml').send(envelope('<!-- why --> <s:Fault><faultcode>x</faultcode></s:Fault>')).expect(500);
    await post('text/plain').send('missing').expect(404, 'missing');
  });

  it('is transparent from HTTP over a queue to HTTP', async () => {
    const service = await backend(({ method, body }, response) => {
      response
        .writeHead(method === 'DELETE' ? 204 : 201, {
          'Content-Type': 'application/json',
          Location: '/orders/7',
          Expires: '0',
        })
        .end(body);
    });
    const queue = unique('hop');
    const { http } = await bridgeOn(site, {
      front: { from: { http: '/api/*' }, to: { queue } },
      back: { from: { queue }, to: { http: `${service.url}/v1` } },
    });
    const created = await http
      .patch('/api/orders/a%2Fb?q=%C3%A9')
      .set({ Priority: 'u=1', 'X-Name': Buffer.from('Zoë').toString('latin1') })
      .type('json')
      .serialize((body) => body)
      .send(Buffer.from(JSON.stringify({ name: SCRIPTS })));
    expect(created).toMatchObject({
      status: 201,
      body: { name: SCRIPTS },
      headers: { location: '/orders/7', expires: '0' },
    });
    await http.delete('/api/orders/7').expect(204);
    await http.get('/api/').expect(201, '');
    expect(service.requests.map(({ method, url }) => `${method} ${url}`)).toEqual([
      'PATCH /v1/orders/a%2Fb?q=%C3%A9',
      'DELETE /v1/orders/7',
      'GET /v1/',
    ]);
    expect(service.requests[0].headers).toMatchObject({
      priority: 'u=1',
      'x-name': Buffer.from('Zoë').toString('latin1'),
      'content-type': 'application/json',
    });
  });

  it('gives a queue requester the text, status and headers of the backend', async () => {
    const { call, service } = await queueToHttp(site, (_request, response) => {
      response.writeHead(500, {
        'Content-Type': 'text/xml; charset=ISO-8859-1',
        'Set-Cookie': 'a=secret',
        'Content-Encoding': 'gzip',
        ETag: '"1"',
      });
      response.end(gzipSync(iconv.encode('<no>é</no>', 'latin1')));
    });
    const reply = await call({
      text: `<a>${SCRIPTS}</a>`,
      correlationId: 'mine',
      properties: { contentType: 'text/xml', SOAPAction: 'urn:a', note: 'a\r\nInjected: b' },
    });
    expect(reply).toMatchObject({
      text: '<no>é</no>',
      correlationId: 'mine',
      properties: { contentType: 'text/xml; charset=utf-8', ETag: '"1"' },
    });
    expect(String(reply.properties.httpStatus)).toBe('500');
    expect(JSON.stringify(reply.properties)).not.toContain('secret');
    expect(service.requests[0]).toMatchObject({ method: 'POST', url: '/base', text: `<a>${SCRIPTS}</a>` });
    expect(service.requests[0].headers).toMatchObject({
      'content-type': 'text/xml; charset=utf-8',
      soapaction: 'urn:a',
      note: 'a Injected: b',
    });
  });

  it("passes on, byte for byte, a backend's text that is not in the charset it names", async () => {
    const body = Buffer.from([0x63, 0xe9]);
    const { call } = await queueToHttp(
      site,
      (_request, response) => void response.writeHead(200, { 'Content-Type': 'text/html' }).end(body),
    );
    const reply = await call({ text: 'x' });
    expect(reply.properties.replywayError).toBeUndefined();
    expect(reply.bytes ?? reply.text).toEqual(site.protocol === 'amqp091' ? body.toString() : body);
  });

  it('times out with problem details, or a SOAP fault for a SOAP caller', async () => {
    const { post } = await httpToQueue(site, () => undefined, { timeout: '700ms' });
    const [rest, soap11, soap12] = await Promise.all([
      post('application/json').send('{}').expect(504),
      post('text/xml').send(envelope('<a/>')).expect(500),
      post('application/soap+xml')
        .send(envelope('<a/>', 'http://www.w3.org/2003/05/soap-envelope'))
        .buffer()
        .parse((stream, done) =>
          stream
            .setEncoding('utf8')
            .toArray()
            .then((parts) => done(null, parts.join(''))),
        )
        .expect(500),
    ]);
    expect(rest.type).toBe('application/problem+json');
    expect(rest.body).toMatchObject({ status: 504, kind: 'timeout', requestId: rest.headers['x-request-id'] });
    expect(rest.body.delivery).not.toBe('not-sent');
    expect(soap11.text).toMatch(/<faultcode>soap:Server<\/faultcode><faultstring>No reply came in time/);
    expect(soap12.body).toContain('<soap:Value>soap:Receiver</soap:Value>');
  });

  it('tells a queue requester at once when the backend cannot be reached', async () => {
    const { call, service } = await queueToHttp(site);
    service.close();
    const reply = await call({ text: '{}' });
    expect(reply.properties).toMatchObject({ replywayError: 'unreachable', replywayDelivery: 'unknown' });
    expect(JSON.parse(reply.text)).toMatchObject({ status: 502, detail: expect.stringContaining('ECONNREFUSED') });
  });
});

describeOn(JMS, 'an unchanged Java client', (site) => {
  it('gets the content type of a bare SOAP envelope worked out', async () => {
    const { call, service } = await queueToHttp(site);
    await call({ text: envelope('<a/>') });
    await call({ text: 'plain' });
    await call({ bytes: BINARY });
    expect(service.requests.map(({ headers }) => headers['content-type'])).toEqual([
      'text/xml',
      'text/plain',
      'application/octet-stream',
    ]);
    expect(service.requests[2].body).toEqual(BINARY);
  });

  it('keeps a BytesMessage of XML a BytesMessage from queue to queue, with every property name', async () => {
    const [from, to, peer] = [unique('in'), unique('out'), await site.peer()];
    await bridgeOn(site, { proxy: { from: { queue: from }, to: { queue: to } } });
    const { next } = await peer.collect(to);
    const properties = { contentType: 'text/xml', CamelFileName: 'a', $odd: 'b', größe: 'c' };
    await peer.send(from, { bytes: Buffer.from('<a/>'), properties, type: 'order', priority: 8, correlationId: 'c-1' });
    expect(await next()).toMatchObject({
      bytes: Buffer.from('<a/>'),
      properties,
      type: 'order',
      priority: 8,
      correlationId: 'c-1',
    });
  });

  it('can send text that holds NUL', async () => {
    const { call, service } = await queueToHttp(site);
    expect((await call({ text: `a\0b${SCRIPTS}` })).text).toBe(`a\0b${SCRIPTS}`);
    await until(() => service.requests.length === 1);
    expect(service.requests[0].text).toBe(`a\0b${SCRIPTS}`);
  });
});
