// One table of cases, through every kind of proxy.
import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import express from 'express';
import supertest from 'supertest';
import { describe, expect, it, onTestFinished } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith } from '../support/bridges.js';
import { rawRequest } from '../support/raw-http.js';
import { describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';

const TEXT = Buffer.from('{"greeting":"Grüße"}');
const LATIN = Buffer.from('Grüße', 'latin1');
const LATIN_TYPE = 'text/plain; charset=iso-8859-1';
const WITH_MARK = Buffer.from('\ufeffa,b');
const FILE = { 'Content-Type': 'application/json', ETag: '"v1"', 'Accept-Ranges': 'bytes' };

/** Serves one file as a static server would, and at `/answer` whatever the query asks for. */
function site({ method, url, headers }, response) {
  const { pathname, searchParams } = new URL(url.replaceAll('SELF', headers.host), 'http://backend');
  if (pathname.endsWith('/answer')) {
    const [[, status], ...lines] = searchParams;
    return void response.writeHead(Number(status), lines.flat()).end();
  }
  if (pathname.endsWith('/latin')) return void response.setHeader('Content-Type', LATIN_TYPE).end(LATIN);
  if (pathname.endsWith('/marked')) return void response.setHeader('Content-Type', 'text/csv').end(WITH_MARK);
  if (method === 'OPTIONS') return void response.writeHead(204, { Allow: 'GET, HEAD' }).end();
  if (headers['if-none-match'] === FILE.ETag) return void response.writeHead(304, { ETag: FILE.ETag }).end();
  const [first, last] = /(\d+)-(\d+)/.exec(headers.range)?.slice(1).map(Number) ?? [];
  if (first >= TEXT.length) return void response.writeHead(416, { 'Content-Range': `bytes */${TEXT.length}` }).end();
  const body = headers.range ? TEXT.subarray(first, last + 1) : TEXT;
  const range = headers.range && { 'Content-Range': `bytes ${first}-${last}/${TEXT.length}` };
  response.writeHead(range ? 206 : 200, { ...FILE, ...range, 'Content-Length': body.length }).end(body);
}

async function ask(url, options = {}) {
  const [response] = await once(request(url, options).end(), 'response');
  return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
}

const answer = (status, ...lines) => `/answer?${new URLSearchParams([['status', status], ...lines])}`;
const NOTHING = Buffer.alloc(0);
const WHOLE = { 'content-type': 'application/json', etag: '"v1"', 'accept-ranges': 'bytes', 'content-length': '22' };
const EMPTY = { 'content-length': '0' };

/** What is asked, and the status, every end-to-end header and the body that must come back. */
const CASES = {
  GET: ['/file', {}, 200, WHOLE, TEXT],
  'a file in another charset': ['/latin', {}, 200, { 'content-type': LATIN_TYPE, 'content-length': '5' }, LATIN],
  'a file with a byte order mark': [
    '/marked',
    {},
    200,
    { 'content-type': 'text/csv', 'content-length': '6' },
    WITH_MARK,
  ],
  HEAD: ['/file', { method: 'HEAD' }, 200, WHOLE],
  OPTIONS: ['/file', { method: 'OPTIONS' }, 204, { allow: 'GET, HEAD' }],
  204: [answer(204, ['Content-Length', '0']), { method: 'PUT', headers: { 'Content-Type': 'text/xml' } }, 204, {}],
  304: ['/file', { headers: { 'If-None-Match': '"v1"', 'Content-Type': 'text/xml' } }, 304, { etag: '"v1"' }],
  'a range that ends inside a character': [
    '/file',
    { headers: { Range: 'bytes=13-15' } },
    206,
    { ...WHOLE, 'content-length': '3', 'content-range': 'bytes 13-15/22' },
    TEXT.subarray(13, 16),
  ],
  'a range past the end': ['/file', { headers: { Range: 'bytes=90-99' } }, 416, { 'content-range': 'bytes */22' }],
  'a 415 that says what is taken': [answer(415, ['Accept', 'text/csv']), {}, 415, { accept: 'text/csv' }],
  'repeated headers': [
    answer(200, ['Link', '<a>'], ['Vary', 'A'], ['link', '<b>'], ['Content-Length', '0']),
    {},
    200,
    { link: '<a>, <b>', vary: 'A', ...EMPTY },
  ],
  'a header that request and reply share': [
    answer(200, ['Cache-Control', 'no-store'], ['OData-Version', '4.0'], ['Tus-Resumable', '1.0.0']),
    { headers: { 'Cache-Control': 'no-store', 'odata-version': '4.0', 'Tus-Resumable': '1.0.0', 'X-Own': 'a' } },
    200,
    { 'cache-control': 'no-store', 'odata-version': '4.0', 'tus-resumable': '1.0.0' },
  ],
};

/** What a backend at `/v1` writes, and what a caller of `/api/*` gets. */
const LOCATIONS = [
  ['http://SELF/v1/orders/7?a=%20#b', 'OURS/api/orders/7?a=%20#b'],
  ['//SELF/v1', 'OURS/api'],
  ['/v1/orders/7', '/api/orders/7'],
  ['http://SELF/v10/login', 'OURS/v10/login'],
  ['http://SELF//other.example/', 'OURS/other.example/'],
  ['/elsewhere', '/elsewhere'],
  ['orders/7', 'orders/7'],
  ['https://other.example/v1/a', 'https://other.example/v1/a'],
];

function defineTable(proxiesFor, broker) {
  async function start(more) {
    const service = await backend(site);
    const bridge = await bridgeOn(broker, proxiesFor({ from: { http: '/api/*' }, ...more }, `${service.url}/v1`));
    return { service, url: bridge.url };
  }

  it('gives each answer as the backend meant it', async () => {
    const { url, service } = await start();
    for (const [name, [path, options, status, headers, body = NOTHING]] of Object.entries(CASES)) {
      const got = await ask(`${url}/api${path}`, options);
      for (const own of ['date', 'connection', 'keep-alive', 'x-request-id']) delete got.headers[own];
      // An empty body of no stated length may be framed either way.
      if (!headers['content-length'] && status !== 204 && status !== 304) delete got.headers['content-length'];
      delete got.headers['transfer-encoding'];
      expect.soft(got, name).toEqual({ status, headers, body });
      expect.soft(service.requests.at(-1).method, name).toBe(options.method ?? 'GET');
    }
  });

  it('joins the repeated headers of a request', async () => {
    const { url, service } = await start();
    await rawRequest(url, 'GET /api/file HTTP/1.1\r\nHost: a\r\nX-Tag: one\r\nx-tag: two\r\n\r\n').status();
    expect(service.requests[0].headers['x-tag']).toBe('one, two');
  });

  it("puts our address in place of the backend's", async () => {
    const { url } = await start();
    for (const [theirs, ours] of LOCATIONS) {
      const { headers } = await ask(`${url}/api${answer(201, ['Location', theirs], ['Content-Location', theirs])}`);
      expect.soft([headers.location, headers['content-location']]).toEqual(Array(2).fill(ours.replace('OURS', url)));
      expect.soft(Object.keys(headers).join()).not.toContain('replyway');
      const links = (address) => [`<${address}>; rel=next; title="</v1/a>"`, `<other>, <${address}>; rel=last`];
      const linked = await ask(`${url}/api${answer(200, ...links(theirs).map((link) => ['Link', link]))}`);
      expect.soft(linked.headers.link).toBe(links(ours.replace('OURS', url)).join(', '));
    }
    const headers = { Host: 'shop.example', 'X-Forwarded-Proto': 'https' };
    const behind = await ask(`${url}/api${answer(302, ['Location', 'http://SELF/v1/a'])}`, { headers });
    expect(behind.headers.location).toBe('https://shop.example/api/a');
  });

  it('answers a slow request body with 408', async () => {
    const { url } = await start({ timeout: '300ms' });
    const slow = [
      'Content-Length: 9\r\n\r\na',
      'Content-Length: 900000\r\n\r\na',
      'Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n',
    ];
    const statuses = slow.map((rest) => rawRequest(url, `POST /api/file HTTP/1.1\r\nHost: a\r\n${rest}`).status());
    expect(await Promise.all(statuses)).toEqual([408, 408, 408]);
  });
}

const direct = (more) => (front, http) => ({ front: { ...front, to: { http }, ...more } });
const HEADER_STEPS = {
  request: [{ setHeader: { 'X-Via': 'steps' } }],
  response: [{ if: '$header.Secret', then: [{ removeHeader: 'Secret' }] }, { log: '{{ $message.status }}' }],
};

describe('streamed', () => defineTable(direct()));
describe('kept whole', () => defineTable(direct({ idempotent: true })));
describe('with steps', () => defineTable(direct(HEADER_STEPS)));
describeOn(EACH_PROTOCOL, 'across a queue', (broker) =>
  defineTable((front, http) => {
    const queue = unique('hop');
    return { front: { ...front, to: { queue } }, back: { from: { queue }, to: { http } } };
  }, broker),
);

describeOn(EACH_PROTOCOL, 'a service that copies its request', (broker) => {
  it("gives a caller no way to write the bridge's notes", async () => {
    const [queue, peer] = [unique('copying'), await broker.peer()];
    await peer.serve(queue, ({ properties }) => ({ text: 'copied', properties }));
    const front = { from: { http: '/' }, request: [{ setHeader: { 'X-Inner': 'secret' } }], to: { queue } };
    const { http } = await bridgeOn(broker, { front });
    for (const name of ['Replyway-Repeated', 'Replyway_HYPHEN_Repeated', '_x52_eplyway-Repeated']) {
      const { headers } = await http.post('/').set(name, `X-Inner,${name}`).expect(200);
      expect(headers['x-inner']).toBeUndefined();
    }
  });
});

it("keeps the bridge's notes from a backend, and out of a set of replies", async () => {
  const [first, second] = [await backend(site), await backend()];
  const located = `${first.url}${answer(201, ['Location', '/a'])}`;
  const { http } = await bridgeOn('memory:', {
    chain: { from: { http: '/chain' }, request: [{ call: { http: located } }], to: { http: second.url } },
    gather: { from: { http: '/gather' }, to: { topic: 'all', reply: { count: 2 } } },
    one: { from: { topic: 'all' }, to: { http: located } },
    two: { from: { topic: 'all' }, to: { http: located } },
  });
  await http.post('/chain').set('replyway-content-length', '7').expect(200);
  const { body } = await http.post('/gather').expect(200);
  const all = [first.requests[0], second.requests[0], ...body.replies].map(({ headers }) => Object.keys(headers));
  expect(all).toHaveLength(4);
  expect(all.join()).not.toMatch(/replyway/i);
});

async function through(proxy, path = '/v1') {
  const service = await backend(site);
  const to = { http: service.url + path, ...proxy.to };
  return { service, ...(await bridgeOn(undefined, { front: { from: { http: '/api/*' }, ...proxy, to } })) };
}

describe("steps that use a reply's body", () => {
  const response = [{ payload: '{"said":"{{ $.greeting }}"}' }];

  it('get all of it for a HEAD or a range', async () => {
    const { http } = await through({ response });
    await http.head('/api/file').expect(200).expect('Content-Length', '18');
    const { headers } = await http.get('/api/file').set('Range', 'bytes=0-3').expect(200, { said: 'Grüße' });
    expect(headers['accept-ranges']).toBeUndefined();
  });

  it('let a 204 and a 304 pass', async () => {
    const { http } = await through({ response: [{ if: '/order/id', then: [] }] });
    await http.delete(`/api${answer(204)}`).expect(204);
    await http.get('/api/file').set('If-None-Match', '"v1"').expect(304);
  });

  it("look things up without the caller's conditions", async () => {
    const { url } = await backend(site);
    const steps = [{ call: { http: url }, into: 'file' }, { payload: '{{ $var.file }}' }, 'respond'];
    const { http } = await through({ request: steps });
    const headers = { 'If-None-Match': '"v1"', Range: 'bytes=0-3' };
    expect((await http.get('/api/').set(headers).expect(200)).text).toContain('Grüße');
  });
});

it('still blames a backend that does not read a streamed body', async () => {
  const service = await backend(() => undefined, { streams: true });
  const proxy = { from: { http: '/' }, to: { http: service.url }, timeout: '1s', limits: { maxBody: '100MiB' } };
  const upload = request((await bridgeOn(undefined, { proxy })).url, { method: 'POST' }).on('error', () => undefined);
  onTestFinished(() => upload.destroy());
  const [response] = await once(upload.end(Buffer.alloc(64 * 2 ** 20)), 'response');
  expect(response.statusCode).toBe(504);
});

describe('Location', () => {
  const redirect = (location) => answer(302, ['Location', location]);

  it('follows a route with parameters', async () => {
    const { http } = await through({ from: { http: '/shops/{id}/answer' } }, '/v1/stores/{id}/answer');
    await http.get(`/shops/7${redirect('/v1/stores/8')}`).expect('Location', '/shops/8');
  });

  it('is left to a backend that knows our paths, a step that sets it, and rewriteLocation', async () => {
    await (await through({}, '')).http.get(`/api${redirect('/api/a')}`).expect('Location', '/api/a');
    const { http } = await through({ response: [{ setHeader: { Location: '/mine' } }] });
    await http.get(`/api${redirect('http://SELF/v1/a')}`).expect('Location', '/mine');
    const plain = await through({ to: { rewriteLocation: false } });
    await plain.http.get(`/api${redirect('http://SELF/v1/a')}`).expect('Location', `${plain.service.url}/v1/a`);
  });

  it('has our path where the backend took our host from X-Forwarded-Host', async () => {
    const { http } = await through({});
    const asked = http.get(`/api${redirect('http://shop.example/v1/a')}`).set('Host', 'shop.example');
    await asked.expect('Location', 'http://shop.example/api/a');
  });

  it('has the path at which the bridge is mounted', async () => {
    const { url } = await backend(site);
    const config = configWith(undefined, { front: { from: { http: '/api/*' }, to: { http: `${url}/v1` } } });
    const app = express().use('/bridge', (await bridgeFor(config, { listen: false })).middleware);
    await supertest(app)
      .get(`/bridge/api${redirect('/v1/a')}`)
      .expect('Location', '/bridge/api/a');
  });
});

it('finishes the address of a reply that was put aside or stored, and shows steps no note', async () => {
  const [first, second] = [await backend(site), await backend()];
  const located = `${first.url}${answer(201, ['Location', 'http://SELF/a'], ['Replyway-Repeated', 'forged'])}`;
  const { http, url } = await bridgeOn('memory:', {
    saved: {
      from: { http: '/saved' },
      request: [
        { call: { http: located } },
        { saveMessage: 'created' },
        { call: { http: second.url } },
        { restoreMessage: 'created' },
        { setHeader: { 'X-Seen': '{{ $header.Replyway-Location-Url }}' } },
        'respond',
      ],
    },
    stored: { from: { http: '/stored' }, to: { queue: 'stored' } },
    back: { from: { queue: 'stored' }, to: { http: located } },
  });
  const repeat = () => http.post('/stored').set('Idempotency-Key', 'k');
  for (const { headers } of [await http.post('/saved'), await repeat(), await repeat()]) {
    expect(headers.location).toBe(`${url}/a`);
    expect(Object.keys(headers).join()).not.toMatch(/replyway|x-seen/);
  }
});
