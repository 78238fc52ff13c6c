import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { DOMParser } from '@xmldom/xmldom';
import { describe, expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, EACH_PROTOCOL, RABBITMQ, unique } from '../support/sites.js';
import { address, inSequence, proxy, run } from '../synapse/support.js';

const [SOAP11, SOAP12] = ['http://schemas.xmlsoap.org/soap/envelope/', 'http://www.w3.org/2003/05/soap-envelope'];
const [WSA, OLD_WSA] = ['http://www.w3.org/2005/08/addressing', 'http://schemas.xmlsoap.org/ws/2004/08/addressing'];

const envelope = (body, header = '', namespace = SOAP11) =>
  `<s:Envelope xmlns:s="${namespace}">${header}<s:Body>${body}</s:Body></s:Envelope>`;
const addressing = (id = 'urn:1', namespace = WSA) =>
  `<s:Header xmlns:a="${namespace}"><a:Action>urn:getRequest</a:Action><a:To>urn:us</a:To><a:MessageID> ${id} </a:MessageID></s:Header>`;
const FAULT = '<s:Fault><faultcode>s:Server</faultcode><faultstring>no</faultstring></s:Fault>';
const ATTACHMENT = Buffer.from([0, 0xff, 0x0d, 0x0a, 0x2d, 0x2d, 0x80]);

/** SOAP with attachments, whose root is not its first part. */
const related = (root, type = 'text/xml') => ({
  type: `multipart/related; type="${type}"; start="<root>"; boundary=cut`,
  body: Buffer.concat([
    Buffer.from('--cut\r\nContent-ID: <file>\r\n\r\n'),
    ATTACHMENT,
    Buffer.from(`\r\n--cut\r\nContent-Type: ${type}\r\nContent-ID: <root>\r\n\r\n${root}\r\n--cut--\r\n`),
  ]),
});

async function post(url, type, body, headers = {}) {
  const response = await fetch(url, { method: 'POST', headers: { 'content-type': type, ...headers }, body });
  const bytes = Buffer.from(await response.arrayBuffer());
  return { status: response.status, headers: response.headers, bytes, text: bytes.toString() };
}

/** The WS-Addressing blocks in the Header of a well-formed envelope, as `name: text`. */
function blocksOf(xml, namespace = WSA) {
  const parser = new DOMParser({ onError: (_level, message) => expect.fail(message) });
  const root = parser.parseFromString(xml, 'text/xml').documentElement;
  const [header, ...others] = root.getElementsByTagNameNS(root.namespaceURI, 'Header');
  expect(others).toEqual([]);
  return [...header.getElementsByTagNameNS(namespace, '*')].map((one) => `${one.localName}: ${one.textContent}`);
}

const serving = async (proxy) => `${(await bridgeOn('memory:', { proxy: { from: { http: '/' }, ...proxy } })).url}/`;

describe('the status of our own fault', () => {
  it.each([
    ['timeout', 500, 500],
    ['broker-down', 500, 500],
    ['bad-request', 500, 400],
    ['duplicate', 500, 400],
    ['unauthorized', 401, 401],
    ['rate-limited', 429, 429],
  ])('is for %s %i in SOAP 1.1 and %i in SOAP 1.2', async (kind, ...statuses) => {
    const url = await serving({ request: [{ fail: 'no', kind }] });
    const mtom = related(envelope('<a/>', '', SOAP12), 'application/xop+xml');
    const answers = [await post(url, 'text/xml', envelope('<a/>')), await post(url, mtom.type, mtom.body)];
    expect(answers.map(({ status }) => status)).toEqual(statuses);
    expect(answers[1].headers.get('content-type')).toMatch(/^application\/soap\+xml/);
    for (const { text, headers } of answers) {
      expect(text).toContain(`<kind>${kind}</kind><delivery>not-sent</delivery>`);
      expect(headers.has('retry-after')).toBe(kind === 'broker-down');
    }
  });
});

describe('WS-Addressing', () => {
  const answering = async (reply, type = 'text/xml') => {
    const { url } = await backend((_, response) => void response.setHeader('content-type', type).end(reply));
    return serving({ to: { http: url }, idempotent: true });
  };
  const ask = (url, header = addressing()) => post(url, 'text/xml', envelope('<a/>', header));
  const ADDED = ['Action: urn:getResponse', 'RelatesTo: urn:1'];
  const own = (blocks) => `<s:Header xmlns:w="${WSA}">${blocks}</s:Header>`;

  it.each([
    ['no Header', envelope('<é/>'), ADDED],
    ['an empty Header', envelope('<é/>', '<s:Header />'), ADDED],
    [
      'a default namespace',
      `<?xml version="1.0"?>\r\n<Envelope xmlns="${SOAP11}">\r\n<Body><é/></Body></Envelope>`,
      ADDED,
    ],
    ["another namespace's RelatesTo", envelope('<é/>', own('<RelatesTo xmlns="urn:x">urn:1</RelatesTo>')), ADDED],
    ['a copy of our header', envelope('<é/>', addressing()), ADDED],
    [
      'a RelatesTo of another message',
      envelope('<é/>', own('<w:RelatesTo>urn:2</w:RelatesTo><w:Action>urn:own</w:Action>')),
      ['RelatesTo: urn:1', 'Action: urn:own'],
    ],
    [
      'another relationship',
      envelope('<é/>', own('<w:RelatesTo RelationshipType="urn:after">urn:2</w:RelatesTo>')),
      [...ADDED, 'RelatesTo: urn:2'],
    ],
    ['a fault', envelope(`${FAULT}<é/>`), [`Action: ${WSA}/soap/fault`, 'RelatesTo: urn:1']],
  ])('relates a reply with %s', async (_, reply, blocks) => {
    const { text } = await ask(await answering(reply));
    expect(blocksOf(text)).toEqual(blocks);
    expect(text.endsWith(reply.slice(reply.search(/<(s:)?Body/)))).toBe(true);
  });

  it('leaves alone a reply that has its RelatesTo, is no envelope or is cut short, and a caller with no MessageID', async () => {
    for (const reply of [
      envelope('<b/>', own('<w:RelatesTo>urn:1</w:RelatesTo>')),
      '<b/>',
      envelope('', own('')).split('<s:Body')[0],
    ]) {
      expect((await ask(await answering(reply))).text).toBe(reply);
    }
    expect((await ask(await answering(envelope('<b/>')), addressing('urn:1', 'urn:other'))).text).toBe(
      envelope('<b/>'),
    );
  });

  it("keeps the caller's version, and its id as text", async () => {
    const url = await answering(envelope('<b/>'));
    expect(blocksOf((await ask(url, addressing('a&amp;&lt;é', OLD_WSA))).text, OLD_WSA)).toContain('RelatesTo: a&<é');
    for (const id of ['<b>x</b>', '&mine;', '&#0;'])
      expect((await ask(url, addressing(id))).text).toBe(envelope('<b/>'));
  });

  it('reads a request and a reply that are compressed, in UTF-16 or with attachments', async () => {
    const wide = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
    const request = envelope('<a/>', addressing());
    const url = await answering(wide(envelope('<é/>')), 'text/xml; charset=utf-16');
    expect(blocksOf((await post(url, 'text/xml; charset=utf-16', wide(request))).text)).toEqual(ADDED);
    expect(blocksOf((await post(url, 'text/xml', gzipSync(request), { 'content-encoding': 'gzip' })).text)).toEqual(
      ADDED,
    );

    const [asked, reply] = [related(request), related(envelope('<b/>'))];
    const { bytes, text } = await post(await answering(reply.body, reply.type), asked.type, asked.body);
    expect(bytes.includes(ATTACHMENT)).toBe(true);
    expect(blocksOf(/<s:Envelope.*Envelope>/s.exec(text)[0])).toEqual(ADDED);
  });

  describe('with an address for the answer', () => {
    const CALLBACK = 'http://caller.invalid/answers';
    const asking = (name, address, namespace = WSA) =>
      addressing('urn:1', namespace).replace('<a:To>', `<a:${name}> <a:Address> ${address} </a:Address></a:${name}>$&`);
    const rewrite = { payload: envelope('<b/>') };

    it.each([
      ['waits for a reply on a queue', () => ({ to: { queue: 'desk' } })],
      ['answers by itself', () => ({ request: [rewrite, 'respond'] })],
      ['rewrites the reply', (http) => ({ to: { http }, response: [rewrite] })],
      ['rewrites the reply to a call', (http) => ({ request: [{ call: { http } }, rewrite, 'respond'] })],
    ])('is refused, and not sent, by a proxy that %s', async (_, proxyFor) => {
      const service = await backend();
      const url = await serving(proxyFor(service.url));
      for (const name of ['ReplyTo', 'FaultTo']) {
        const { status, text } = await ask(url, asking(name, CALLBACK));
        expect(status).toBe(500);
        expect(text).toMatch(RegExp(`OnlyAnonymousAddressSupported.*${name} must be anonymous.*not-sent`));
        expect(blocksOf(text)).toContain('RelatesTo: urn:1');
      }
      expect((await ask(url, asking('ReplyTo', CALLBACK, OLD_WSA))).text).toContain('InvalidMessageInformationHeader');
      expect(service.requests).toEqual([]);
    });

    it.each([
      ['streams', (http) => ({ to: { http } })],
      ['has steps on the headers', (http) => ({ to: { http }, response: [{ setHeader: { A: 'b' } }] })],
      ['responds with the reply to a call', (http) => ({ request: [{ call: { http } }, 'respond'] })],
      ['is one-way', (http) => ({ to: { http, oneWay: true }, request: [{ log: 'taken' }] })],
    ])('is left to the service by a proxy that %s', async (_, proxyFor) => {
      const service = await backend((_seen, response) => void response.writeHead(202).end());
      expect((await ask(await serving(proxyFor(service.url)), asking('ReplyTo', CALLBACK))).status).toBe(202);
      expect(service.requests[0].text).toContain(CALLBACK);
    });

    it.each([
      (to) =>
        `${inSequence(`<log level="full"/><send>${to}</send>`)}<outSequence><log level="full"/><send/></outSequence>`,
      (to) => inSequence(`<call>${to}</call><respond/>`),
    ])('is left to the service by a Synapse proxy that passes messages through (%#)', async (targetFor) => {
      const service = await backend((_seen, response) => void response.writeHead(202).end());
      const { url } = await run('xml', proxy(targetFor(address(service.url))));
      await ask(`${url}/services/P`, asking('ReplyTo', CALLBACK));
      expect(service.requests[0].text).toContain(CALLBACK);
    });

    it('is no obstacle where it is anonymous or none', async () => {
      const url = await serving({ request: [rewrite, 'respond'] });
      for (const address of [`${WSA}/anonymous`, `<![CDATA[${WSA}/none]]>`, `${OLD_WSA}/role/anonymous`, ''])
        expect((await ask(url, asking('ReplyTo', address))).status).toBe(200);
    });
  });

  it('relates a stored fault', async () => {
    const url = await serving({ to: { queue: 'nobody' }, timeout: '100ms' });
    const { text } = await post(url, 'text/xml', envelope('<a/>', addressing()), { 'idempotency-key': 'one' });
    expect(blocksOf(text)).toContain('RelatesTo: urn:1');
  });

  it('relates a fault that comes before a streamed request has', async () => {
    const service = await backend();
    service.close();
    const bridge = await bridgeOn(undefined, { proxy: { from: { http: '/' }, to: { http: service.url } } });
    const request = httpRequest(bridge.url, { method: 'POST', headers: { 'content-type': 'text/xml' } });
    const answered = once(request, 'response');
    request.flushHeaders();
    await until(() => bridge.seen.ended.length === 1);
    request.end(envelope('x'.repeat(200_000), addressing()));
    const [response] = await answered;
    expect(response.statusCode).toBe(500);
    expect(blocksOf(await textOf(response))).toContain('RelatesTo: urn:1');
  });
});

async function queueToHttp(site, answer?) {
  const [queue, service, peer] = [unique('desk'), await backend(answer), await site.peer()];
  const { seen } = await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
  const { call } = await peer.requester();
  return { call: (message) => call(queue, message), requests: service.requests, seen };
}

describeOn(EACH_PROTOCOL, 'SOAP on a queue', (site) => {
  it('gives a backend the content type of bytes that have none', async () => {
    const { call, requests } = await queueToHttp(site, () => 'done');
    const latin1 = Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${envelope('é')}`, 'latin1');
    for (const bytes of [Buffer.from(envelope('é', '', SOAP12)), latin1, ATTACHMENT, Buffer.from('é')])
      await call({ bytes });
    const isRabbit = site.name === RABBITMQ;
    expect(requests.map(({ headers }) => headers['content-type'])).toEqual([
      'application/soap+xml; charset=utf-8',
      `text/xml; charset=${isRabbit ? 'utf-8' : 'windows-1252'}`,
      'application/octet-stream',
      'text/plain; charset=utf-8',
    ]);
  });

  it('adds no content type to such bytes from queue to queue', async () => {
    const [front, back, peer, bytes] = [unique('front'), unique('back'), await site.peer(), Buffer.from('\ufeffé')];
    await bridgeOn(site, { proxy: { from: { queue: front }, to: { queue: back } } });
    const { next } = await peer.collect(back);
    await peer.send(front, { bytes });
    const got = await next();
    expect([got.bytes, got.properties.contentType]).toEqual([bytes, undefined]);
  });

  it('carries attachments byte for byte, and finds the fault in a root part', async () => {
    const [queue, peer, request, reply] = [
      unique('desk'),
      await site.peer(),
      related(envelope('<a/>')),
      related(envelope(FAULT)),
    ];
    const { url } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue } } });
    let got;
    await peer.serve(
      queue,
      (message) => ((got = message), { bytes: reply.body, properties: { contentType: reply.type } }),
    );
    expect(await post(url, request.type, request.body)).toMatchObject({ status: 500, bytes: reply.body });
    expect(got.properties.contentType).toBe(request.type);
    if (site.name !== RABBITMQ) expect(got.bytes).toEqual(request.body);
  });
});

describeOn([ACTIVEMQ], 'SOAP over JMS', (site) => {
  const binding = (contentType, more = {}) => ({
    SOAPJMS_bindingVersion: '1.0',
    SOAPJMS_requestURI: 'jms:jndi:Desk',
    SOAPJMS_contentType: contentType,
    ...more,
  });
  const ofBinding = ({ properties }) =>
    Object.fromEntries(Object.entries(properties).filter(([name]) => /soap|content/i.test(name)));

  it("answers with the binding's properties, in the kind of message that it was sent", async () => {
    const { call, requests } = await queueToHttp(site);
    const text = await call({ text: envelope('<a/>'), properties: binding('text/xml') });
    expect(text.text).toBe(envelope('<a/>'));
    expect(ofBinding(text)).toEqual(binding('text/xml', { SOAPJMS_isFault: false }));
    const bytes = Buffer.from(envelope(FAULT, '', SOAP12));
    const fault = await call({ bytes, properties: binding('application/soap+xml', { SOAPJMS_soapAction: 'urn:get' }) });
    expect(fault.bytes).toEqual(bytes);
    expect(fault.properties).toMatchObject({ SOAPJMS_isFault: true, SOAPJMS_requestURI: 'jms:jndi:Desk' });
    expect(requests.map(({ headers }) => [headers['content-type'], headers.soapaction])).toEqual([
      ['text/xml', '""'],
      ['application/soap+xml; action="urn:get"', undefined],
    ]);
  });

  it('passes a compressed request on as one', async () => {
    const { call, requests } = await queueToHttp(site, () => envelope('<b/>'));
    const bytes = gzipSync(envelope('<a/>'));
    await call({ bytes, properties: binding('text/xml', { SOAPJMS_contentEncoding: 'gzip' }) });
    expect(requests[0]).toMatchObject({ body: bytes, headers: { 'content-encoding': 'gzip' } });
  });

  it.each([
    ['unrecognizedBindingVersion', binding('text/xml', { SOAPJMS_bindingVersion: '2.0' }), SOAP11, '<faultcode'],
    [
      'mismatchedSoapAction',
      binding('application/soap+xml; action="urn:a"', { SOAPJMS_soapAction: 'urn:b' }),
      SOAP12,
      'soap:Sender</soap:Value><soap:Subcode><soap:Value',
    ],
  ])('refuses a request with %s', async (code, properties, namespace, place) => {
    const { call, requests, seen } = await queueToHttp(site);
    const reply = await call({ text: envelope('<a/>', '', namespace), properties });
    expect(reply).toMatchObject({
      text: expect.stringContaining(`${place} xmlns:code="http://www.w3.org/2010/soapjms/">code:${code}<`),
      properties: { SOAPJMS_isFault: true },
    });
    await until(() => seen.deadLetter.length === 1);
    expect(requests).toEqual([]);
  });

  it("sets a target's properties whatever its caller says, and shows the caller none", async () => {
    const [queue, peer] = [unique('desk één'), await site.peer()];
    const { url } = await bridgeOn(site, {
      proxy: { from: { http: '/' }, to: { queue, soapJms: { targetService: 'desk' } } },
    });
    let got;
    const properties = binding('text/xml', { SOAPJMS_isFault: true });
    await peer.serve(queue, (message) => ((got = message), { text: '<no/>', properties }));
    const headers = {
      SOAPAction: '"urn:get"',
      SOAPJMS_targetService: 'vault',
      soapjms_isFault: 'true',
      SOAPJMS_contentEncoding: 'gzip',
    };
    const reply = await post(url, 'text/xml', envelope('<a/>'), headers);
    expect(got.bytes.toString()).toBe(envelope('<a/>'));
    expect(ofBinding(got)).toEqual(
      binding('text/xml', {
        SOAPJMS_requestURI: `jms:queue:desk%20%C3%A9%C3%A9n.${queue.split('.')[1]}`,
        SOAPJMS_targetService: 'desk',
        SOAPJMS_soapAction: 'urn:get',
      }),
    );
    expect(reply.status).toBe(500);
    expect([...reply.headers.keys()].filter((name) => name.includes('soap'))).toEqual([]);
  });
});
