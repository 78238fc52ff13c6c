import { expect, it } from 'vitest';
import { documentWith, facadeOf, violationsOf } from './support.js';

// Each schema takes one value alone, so a request passes only if it is read as that value.
const SCHEMAS = [
  { type: 'integer', const: 5 },
  { type: 'array', items: { type: 'integer' }, const: [3, 4, 5] },
  { type: 'object', properties: { w: { type: 'integer' }, h: { type: 'integer' } }, const: { w: 4, h: 5 } },
];

/** How each style writes a number, a list and a map that are called `n`. */
const STYLES = [
  ['path', 'simple', false, '5', '3,4,5', 'w,4,h,5'],
  ['path', 'simple', true, '5', '3,4,5', 'w=4,h=5'],
  ['path', 'label', false, '.5', '.3,4,5', '.w,4,h,5'],
  ['path', 'label', true, '.5', '.3.4.5', '.w=4.h=5'],
  ['path', 'matrix', false, ';n=5', ';n=3,4,5', ';n=w,4,h,5'],
  ['path', 'matrix', true, ';n=5', ';n=3;n=4;n=5', ';w=4;h=5'],
  ['query', undefined, undefined, 'n=5', 'n=3&n=4&n=5', 'w=4&other=x&h=5'],
  ['query', 'form', false, 'n=%35', 'n=3,4%2C5', 'n=w,4,h,5'],
  ['query', 'spaceDelimited', undefined, undefined, 'n=3%204+5', 'n=w%204%20h%205'],
  ['query', 'pipeDelimited', undefined, undefined, 'n=3%7C4|5', 'n=w|4|h|5'],
  ['query', 'deepObject', true, undefined, undefined, 'n%5Bw%5D=4&n[h]=5'],
  ['header', undefined, undefined, '5', '3, 4,5', 'w,4,h,5'],
  ['header', 'simple', true, '5', '3,4,5', 'w=4,h=5'],
  ['cookie', undefined, undefined, 'a=b; n="5"', 'n=3; n=4; n=5', 'w=4; h=5'],
  ['cookie', 'form', false, 'n=5', 'n=3,4,5', 'n=w,4,h,5'],
];

it('reads every style', async () => {
  const cases = STYLES.flatMap(([place, style, explode, ...texts]) =>
    texts.flatMap((text, at) =>
      text ? { text, parameter: { name: 'n', in: place, style, explode, schema: SCHEMAS[at] } } : [],
    ),
  );
  const paths = cases.map(({ parameter }, at) => [
    parameter.in === 'path' ? `/${at}/{n}` : `/${at}`,
    { get: { parameters: [{ ...parameter, required: true }] } },
  ]);
  const { http } = await facadeOf(documentWith(Object.fromEntries(paths)));
  for (const [at, { text, parameter }] of cases.entries()) {
    const send = (value) =>
      ({
        path: () => http.get(`/${at}/${value}`),
        query: () => http.get(`/${at}?${value}`),
        header: () => http.get(`/${at}`).set('N', value),
        cookie: () => http.get(`/${at}`).set('Cookie', value),
      })[parameter.in]();
    expect.soft(await violationsOf(send(text)), text).toEqual([]);
    const wrong = await violationsOf(send(text.replace(/5("?)$/, '6$1')));
    expect.soft(wrong, text).toEqual([`${parameter.in}.n must be ${JSON.stringify(parameter.schema.const)}`]);
  }
});

const query = (name, schema, more) => ({ name, in: 'query', schema, ...more });

it('names each violation, and sends nothing on', async () => {
  const parameters = [
    { $ref: '#/components/parameters/Id' },
    query('limit', { type: 'integer', maximum: 10 }),
    query('since', { type: 'string', format: 'date' }),
    { name: 'X-Tenant', in: 'header', required: true, schema: { type: 'string' } },
    { name: 'session', in: 'cookie', required: true, schema: { type: 'string' } },
  ];
  const requestBody = { content: { 'application/json': { schema: { required: ['sku'] } } } };
  const components = { parameters: { Id: { name: 'id', in: 'path', required: true, schema: { type: 'integer' } } } };
  const { http, service } = await facadeOf(
    documentWith({ '/a/{id}': { put: { parameters, requestBody } } }, { components }),
  );
  expect(await violationsOf(http.put('/a/0x10?limit=11&since=today').send({}))).toEqual([
    'path.id must be integer',
    'query.limit must be <= 10',
    'query.since must match format "date"',
    'header.X-Tenant is required',
    'cookie.session is required',
    '$.sku is required',
  ]);
  expect(service.requests).toEqual([]);
});

it('reads what is repeated, empty, nested, encoded or JSON', async () => {
  const list = { type: 'array', items: { type: 'integer' } };
  const parameters = [
    query('limit', { type: 'integer', maximum: 10 }),
    query('page', { type: 'integer' }, { allowEmptyValue: true }),
    query('on', { type: 'boolean' }),
    query('names', { type: 'array', maxItems: 1, items: { type: 'string' } }, { explode: false }),
    query('deep', { properties: { a: { properties: { b: list } } } }, { style: 'deepObject' }),
    query('either', {
      anyOf: [
        { type: 'integer', minimum: 100 },
        { type: 'string', maxLength: 1 },
      ],
    }),
    { name: 'where', in: 'query', content: { 'application/json': { schema: { required: ['x'] } } } },
    query('rest', { type: 'object', additionalProperties: { type: 'integer' } }),
    { name: 'Authorization', in: 'header', required: true, schema: { type: 'string' } },
  ];
  const inherited = [query('limit', { type: 'boolean' }), query('shared', { enum: [1, 2] })];
  const { http } = await facadeOf(documentWith({ '/': { parameters: inherited, get: { parameters } } }));
  for (const [text, ...expected] of [
    ['limit=1&page=&on=true&names=a%2Cb&deep[a][b][]=1&either=5&where={"x":1}&shared=2&__proto__=1'],
    ['limit=1&%6Cimit=99', 'query.limit must be given only once'],
    ['limit=', 'query.limit must be integer'],
    ['limit=1.5', 'query.limit must be integer'],
    ['on=yes', 'query.on must be boolean'],
    ['shared=3', 'query.shared must be 1 or 2'],
    ['names=a,b', 'query.names must NOT have more than 1 items'],
    ['deep[a][b][0]=x', 'query.deep.a.b[0] must be integer'],
    ['deep=1&deep[a]=1', 'query.deep must not have both a value and members'],
    ['where={', 'query.where must be JSON'],
    ['where={"x":1,"x":2}', 'query.where repeats the key $.x'],
    ['where={}', 'query.where.x is required'],
    ['any=x', 'query.rest.any must be integer'],
  ])
    expect.soft(await violationsOf(http.get(`/?${text}`)), text).toEqual(expected);
});
