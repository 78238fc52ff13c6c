import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeProcess, latch } from '../support/bridges.js';
import { root, until } from '../support/processes.js';
import { ANY_PORTS } from '../support/quotes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { documentWith, facadeOf, projectFor, taking, violationsOf } from './support.js';

const GET = { get: {} };
const saying = (text) => ({ request: [{ payload: text }, 'respond'] });

it('takes concrete paths before templated ones, in any order', async () => {
  const answers = {
    'GET /files/{file-id}': 'any {{ $path.file-id }}',
    'GET /files/{name}.{type}': 'typed {{ $path.name }} {{ $path.type }}',
    'GET /files/{name}.tar.gz': 'archive {{ $path.name }}',
    'GET /files/{name}:undo': 'undo {{ $path.name }}',
    'GET /files/mine': 'mine',
    'GET /:all/*': 'odd',
  };
  const paths = Object.fromEntries(Object.keys(answers).map((key) => [key.slice(4), GET]));
  paths['/files/{file-id}'] = { get: {}, delete: {}, head: { operationId: 'peek' } };
  const operations = Object.fromEntries(Object.entries(answers).map(([key, text]) => [key, saying(text)]));
  operations.peek = { request: [{ set: { status: 204 } }, 'respond'] };
  const { http } = await facadeOf(documentWith(paths), { operations });
  for (const [path, text] of [
    ['/files/a%20b', 'any a b'],
    ['/files/.hidden', 'any .hidden'],
    ['/files/a.b.pdf', 'typed a.b pdf'],
    ['/files/a.tar.gz', 'archive a'],
    ['/files/a%3Aundo', 'undo a'],
    ['/files/mine', 'mine'],
    ['/:all/*', 'odd'],
  ])
    expect.soft((await http.get(path).buffer().responseType('blob')).body.toString()).toBe(text);
  await http.head('/files/a').expect(204);
  await http.head('/files/mine').expect(200);
  await http.delete('/files/mine').expect(405).expect('Allow', 'GET');
  await http.get('/other/path').expect(404);
});

it("serves below each server's base path, and gives the proxy's target the rest", async () => {
  const servers = [{ url: '{scheme}://{host}/{version}/', variables: { version: { default: 'v1' } } }];
  const paths = { '/a/{id}': GET, '/b': { servers: [{ url: '/old' }], get: {}, put: { servers: [{ url: '/' }] } } };
  const { http, service } = await facadeOf(documentWith(paths, { servers }));
  for (const request of [http.get('/v1/a/x%2Fy?q=1'), http.get('/old/b'), http.put('/b')]) await request.expect(200);
  expect(service.requests.map(({ url }) => url)).toEqual(['/inner/a/x%2Fy?q=1', '/inner/b', '/inner/b']);
  await http.get('/a/1').expect(404);
  const moved = await facadeOf(documentWith(paths, { servers }), { from: { basePath: '/api', publishAt: 'none' } });
  await moved.http.get('/api/b').expect(200);
  await moved.http.get('/api/openapi.json').expect(404);
});

it('streams the reply of an operation with no steps and no body, and rewrites its Location', async () => {
  const service = await backend(({ headers }, response) => {
    response.setHeader('Location', `http://${headers.host}/inner/a/8`);
    return 'x'.repeat(5000);
  });
  const document = documentWith({ '/a/{id}': GET }, { servers: [{ url: '/v1' }] });
  const { http, url } = await facadeOf(document, { to: { http: `${service.url}/inner` }, limits: { maxBody: '1KiB' } });
  await http.get('/v1/a/7').expect(200).expect('Location', `${url}/v1/a/8`);
});

it("runs the proxy's steps around an operation's own, and its fault steps on a violation", async () => {
  const other = await backend(() => 'other');
  const mark = (letter) => [{ setHeader: { Trail: `{{ $header.Trail }}${letter}` } }];
  const id = { name: 'id', in: 'path', required: true, schema: { type: 'integer' } };
  const { http, seen } = await facadeOf(
    documentWith({ '/a/{id}': { get: { operationId: 'one', parameters: [id] } } }),
    {
      request: mark('p'),
      response: mark('p'),
      fault: [{ payload: '{"error":"{{ $fault.kind }}"}' }, 'respond'],
      operations: { one: { request: mark('o'), to: { http: `${other.url}/item/{id}` }, response: mark('o') } },
    },
  );
  await http.get('/a/7?q=1').expect(200, 'other').expect('Trail', 'op');
  expect(other.requests).toMatchObject([{ url: '/item/7?q=1', headers: { trail: 'po' } }]);
  expect(seen.ended[0].proxy).toBe('api.one');
  await http.get('/a/x').expect(400, { error: 'bad-request' });
});

it('has one authentication, CORS policy and rate limit', async () => {
  const key = { name: 'X-API-Key', in: 'header', required: true, schema: { type: 'string' } };
  const from = { auth: { apiKey: { keys: ['k'] } }, cors: { origins: '*' }, rateLimit: { requests: 2, per: '1h' } };
  const { http } = await facadeOf(documentWith({ '/a': { get: { parameters: [key] } }, '/b': GET, '/c': GET }), {
    from,
  });
  for (const path of ['/a', '/openapi.json']) await http.get(path).expect(401);
  const preflight = http.options('/b').set({ Origin: 'https://a.example', 'Access-Control-Request-Method': 'GET' });
  await preflight.expect(204).expect('Access-Control-Allow-Origin', '*');
  for (const [path, status] of Object.entries({ '/a': 200, '/b': 200, '/c': 429 }))
    await http.get(path).set('X-API-Key', 'k').expect(status);
});

it.each([{ maxInFlight: 1 }, { maxBody: '100KiB', maxBuffered: '150KiB' }])('has one budget of %j', async (limits) => {
  const release = latch();
  const service = await backend(() => release.opened);
  const paths = { '/a': taking('text/csv'), '/b': taking('text/csv') };
  const { http } = await facadeOf(documentWith(paths), { to: { http: service.url }, limits });
  const post = (path) => http.post(path).type('text/csv').send('x'.repeat(90_000));
  const first = post('/a').then(({ status }) => status);
  await until(() => service.requests.length === 1);
  await post('/b').expect(503);
  release.open('done');
  expect(await first).toBe(200);
});

const SPLIT = {
  'paths/a.yaml': {
    servers: [{ url: 'http://inner.example/v2' }],
    post: {
      parameters: [{ $ref: '../common.json#/Page' }],
      requestBody: {
        content: { 'application/json': { schema: { $ref: '../schemas/order.yaml' }, example: { $ref: 'text' } } },
      },
      responses: { default: { $ref: '../common.json#/Failed' } },
    },
  },
  'common.json': `\ufeff{"Page": {"name": "page", "in": "query", "schema": {"type": "integer", "maximum": 9223372036854775807}},\r\n"Failed": {"description": "No"}}`,
  'schemas/order.yaml': {
    $id: 'https://example.com/schemas/order',
    properties: { default: { $ref: 'line.yaml' }, next: { $ref: '#' }, note: { $ref: '#short' } },
    $defs: { text: { $anchor: 'short', maxLength: 1 } },
  },
  'schemas/line.yaml': { properties: { sku: { $ref: '../api.yaml#/components/schemas/order' } } },
};

it("follows references to files, and serves one document that has the caller's address and works alone", async () => {
  const more = {
    servers: [{ url: 'http://inner.example/v1' }],
    components: { schemas: { order: { type: 'string' } } },
  };
  const first = await facadeOf(documentWith({ '/a': { $ref: 'paths/a.yaml' } }, more), {}, { files: SPLIT });
  const asked = first.http.get('/v1/openapi.json').set({ Host: 'shop.example', 'X-Forwarded-Proto': 'https' });
  const { body, text } = await asked.expect(200);
  expect([body.servers, body.paths['/a'].post.servers]).toEqual([
    [{ url: 'https://shop.example/v1' }],
    [{ url: 'https://shop.example/v2' }],
  ]);
  expect(body.components.responses).toEqual({ Failed: { description: 'No' } });
  expect(text).toContain('"maximum":9223372036854775807');
  expect(text).not.toMatch(/inner\.example|\.yaml|\.json/);
  for (const { http } of [first, await facadeOf(text)]) {
    expect(await violationsOf(http.post('/v2/a?page=x').send({ next: { default: { sku: 1 }, note: 'ab' } }))).toEqual([
      'query.page must be integer',
      '$.next.default.sku must be string',
      '$.next.note must NOT have more than 1 characters',
    ]);
  }
});

it('publishes no server or extension that could name a backend, and keeps names that only look like one', async () => {
  const inner = { url: 'http://inner.example' };
  const documentOf = (extension, servers, server) => {
    const schema = { 'x-enum-varnames': ['A'], properties: { 'x-a': {}, servers: {} } };
    const content = { 'application/json': { schema, example: { 'x-a': 1, server: 'a' } } };
    const headers = { 'x-rate': { schema: {}, ...extension }, server: { schema: {} } };
    const links = { next: { operationId: 'a', ...server } };
    const get = {
      security: [{ 'x-key': [] }, {}],
      parameters: [{ $ref: '#/x-shared/page' }, { name: 'a', in: 'query', ...extension }],
      responses: { 200: { content, headers, links }, 404: { $ref: '#/components/responses/x-gone' }, ...extension },
      callbacks: { done: { '{$request.query.a}': { ...servers, post: { ...extension } } } },
      ...extension,
    };
    const components = { securitySchemes: { 'x-key': { ...extension } }, responses: { 'x-gone': {} } };
    const more = { 'x-shared': { page: { name: 'page', in: 'query' } }, 'x-tagGroups': [], components, ...extension };
    return documentWith({ '/a': { get, ...servers, ...extension }, ...extension }, more);
  };
  const written = documentOf({ 'x-wso2-production-endpoints': inner }, { servers: [inner] }, { server: inner });
  const { http, url } = await facadeOf(written);
  expect((await http.get('/openapi.json')).body).toEqual({ ...documentOf(), servers: [{ url }] });
});

it('reloads the document and its files, and keeps serving if they are unsound', async () => {
  const paths = { '/': taking('application/json', { $ref: 'order.yaml' }) };
  const bridge = await facadeOf(documentWith(paths), {}, { files: { 'order.yaml': 'required: [a]' } });
  const [document, schema] = ['api.yaml', 'order.yaml'].map((name) => join(dirname(bridge.file), name));
  expect(bridge.files).toEqual([bridge.file, document, schema]);
  await writeFile(schema, 'required: [b]');
  await bridge.reload();
  await writeFile(schema, 'required: b');
  await expect(bridge.reload()).rejects.toThrow('order.yaml:1:1: required must be array');
  expect(await violationsOf(bridge.http.post('/').send({}))).toEqual(['$.b is required']);
});

it('follows the document with --watch', async () => {
  const file = await projectFor(documentWith({ '/a': GET }), { to: { http: (await backend()).url } });
  const { http } = await bridgeProcess(file, { args: ['--watch'] });
  await http.get('/b').expect(404);
  await writeFile(join(dirname(file), 'api.yaml'), JSON.stringify(documentWith({ '/b': GET })));
  await until(async () => (await http.get('/b')).status === 200);
});

describeOn([ACTIVEMQ], 'a facade', (site) => {
  it('sends each operation to its own queue, waiting or not', async () => {
    const [asked, told, peer] = [unique('asked'), unique('told'), await site.peer()];
    await peer.serve(asked, ({ properties }) => ({ text: `order ${properties.httpParam_id}` }));
    const paths = {
      '/a/{id}': { get: { operationId: 'ask' } },
      '/a': taking('application/json', { required: ['id'] }),
    };
    const operations = { ask: { to: { queue: asked } }, 'POST /a': { to: { queue: told, oneWay: true } } };
    const { http } = await bridgeFor(await projectFor(documentWith(paths), { operations }, { broker: site }));
    await http.get('/a/7').expect(200, 'order 7');
    await http.post('/a').send({}).expect(400);
    await http.post('/a').send({ id: 1 }).expect(202);
    const { headers } = await http.get('/a/8').set('Prefer', 'respond-async').expect(202);
    await http.get(headers.location).set('Prefer', 'wait=10').expect(200, 'order 8');
  });
});

it('runs the sample', async () => {
  const { http, url } = await bridgeProcess(join(root, 'samples/openapi/replyway.yaml'), { args: ANY_PORTS });
  const { headers } = await http.post('/v1/orders').send({ sku: 'tea', count: 2 }).expect(201);
  await http.get(headers.location).expect({ id: 7, state: 'open' });
  await http.get('/v1/orders?limit=5').expect([{ id: 7, state: 'open' }]);
  expect(await violationsOf(http.post('/v1/orders').send({ count: 0 }))).toEqual([
    '$.sku is required',
    '$.count must be >= 1',
  ]);
  expect((await http.get('/v1/openapi.json')).body.servers).toEqual([{ url: `${url}/v1` }]);
});
