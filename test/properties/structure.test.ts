import { DOMParser } from '@xmldom/xmldom';
import { parse as parseCsv } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { backend } from '../support/bridges.js';
import { bridgeWithGenerated, INPUT, proxiesOf } from './generated-steps.js';

const V = '{{ $var.in.v }}';

/** Data with each of its plain values left out. */
const shapeOf = (value) =>
  typeof value === 'object' && value !== null ? Object.entries(value).map(([key, inner]) => [key, shapeOf(inner)]) : '';

const shapeOfXml = (element) => [
  element.nodeName,
  [...element.attributes].map(({ name }) => name),
  [...element.childNodes].filter(({ nodeType }) => nodeType !== 3 && nodeType !== 4).map(shapeOfXml),
];

const SHAPES_BY_TYPE = {
  'application/json': (text) => shapeOf(JSON.parse(text)),
  'application/x-ndjson': (text) =>
    text
      .trimEnd()
      .split('\n')
      .map((line) => shapeOf(JSON.parse(line))),
  'application/yaml': (text) => shapeOf(parseYaml(text)),
  'application/xml': (text) => shapeOfXml(new DOMParser().parseFromString(text, 'text/xml').documentElement),
  'application/x-www-form-urlencoded': (text) => [...new URLSearchParams(text).keys()],
  'text/csv': (text) =>
    parseCsv(text, { relax_column_count: true }).map((row) => row.map((cell) => /^[=@]/.test(cell))),
};

/** What a backend makes of a request or a caller of a response, less the values. */
function structureOf({ url = '/', headers, text }) {
  const { pathname, searchParams } = new URL(url, 'http://host');
  const namesIn = (header = '') =>
    header
      .replace(/"(\\.|[^"\\])*"/g, '')
      .split(';')
      .map((pair) => pair.split('=')[0]);
  const type = headers['content-type']?.split(';')[0];
  return JSON.stringify({
    segments: pathname.split('/').length,
    parameters: [...searchParams.keys()],
    headers: Object.keys(headers).sort(),
    cookies: (headers.cookie ?? '').split(';').map((pair) => pair.split('=')[0]),
    disposition: namesIn(headers['content-disposition']),
    body: text && SHAPES_BY_TYPE[type]?.(text),
  });
}

const PIECES = [
  ...'/?&=#%;,"\'<>\\{}[]:|-@ \t\n\r\u2028\u0085é',
  '\r\n',
  ']]>',
  '-->',
  '{{ $.v }}',
  '%2F',
  '%0A',
  ': ',
  'a=b',
];
const hostileText = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 8 })
  .map((pieces) => `${pieces.join('')}x`);

it("lets no caller's value change the structure of a URL, a header or a payload", async () => {
  const service = await backend(({ url }, response) => {
    response.writeHead(url.startsWith('/broken') ? 500 : 200, { 'Content-Type': 'application/json' }).end('{}');
  });
  const at = (path, more?) => ({ http: `${service.url}/${path}`, ...more });
  const payload = (contentType, template) => ({ payload: template, contentType });
  const writing = fc.constantFrom(
    [{ set: { urlSuffix: `/users/${V}/profile?role=user&name=${V}` } }],
    [{ setHeader: { 'X-Name': V, Cookie: `name=${V}; role=user` } }],
    [{ setHeader: { 'Content-Disposition': `inline; filename="${V}"; name=${V}` } }],
    [payload('application/json', `{ "a": ${V}, "b": "by ${V}" }`)],
    [payload('application/x-ndjson', `{ "a": ${V} }\n{ "b": "${V}" }\n`)],
    [payload('application/yaml', `a: ${V}\nb: ["by ${V}", ${V}]\n`)],
    [payload('application/xml', `<a b="${V}">${V}<![CDATA[${V}]]></a>`)],
    [payload('application/x-www-form-urlencoded', `a=${V}&b=2`)],
    [payload('text/csv', `a,b,c\n${V},"${V}",by ${V}\n`)],
    [payload('application/json', `[{ "a": ${V}, "b": 1 }]`), { convert: 'csv' }],
    [payload('application/json', `{ "a": { "@b": ${V}, "c": ${V} } }`), { convert: 'xml' }],
    [payload('application/xml', '<a><b/></a>'), { enrich: { from: '$var.in.v', to: '/a/b' } }],
    [payload('application/json', '{}'), { enrich: { value: `{ "b": "${V}" }`, to: '$.a' } }],
    [{ soapFault: `refused ${V}` }, { set: { contentType: 'application/xml' } }],
  );
  const calls = fc.constantFrom(
    [{ call: at('orders') }],
    [{ call: at('audit', { oneWay: true }) }],
    [{ setVariable: { id: V } }, { call: at('lookup/{id}/tier{?id}', { method: 'GET' }), into: 'found' }],
    [{ call: at('broken'), into: 'found' }],
  );
  const leaves = fc.oneof(
    writing,
    calls,
    fc.tuple(writing, calls).map((lists) => lists.flat()),
  );
  // Branches run one at a time, so that a failure stops the same ones whatever the timing.
  const inTurn = (proxy) =>
    JSON.parse(JSON.stringify(proxy), (_key, value) => (value?.parallel ? { ...value, concurrency: 1 } : value));
  const { bridge, proxies } = await bridgeWithGenerated(proxiesOf(leaves, at('final')).map(inTurn), 120, 2027);

  async function structuresFor(index, v) {
    const answer = await bridge.http
      .post(`/${index}`)
      .buffer()
      .parse(asText)
      .send({ ...INPUT, v });
    const { status, headers, body } = answer;
    return [status, structureOf({ headers, text: body }), ...service.requests.splice(0).map(structureOf)];
  }

  const values = fc.sample(hostileText, { numRuns: proxies.length * 2, seed: 2027 });
  let requestsCompared = 0;
  for (const [index, proxy] of proxies.entries()) {
    const harmless = await structuresFor(index, 'x');
    for (const v of values.splice(0, 2))
      expect(await structuresFor(index, v), `${JSON.stringify(v)} in ${JSON.stringify(proxy)}`).toEqual(harmless);
    requestsCompared += harmless.length - 2;
  }
  expect(requestsCompared).toBeGreaterThan(100);
});

function asText(response, done) {
  let text = '';
  response
    .setEncoding('utf8')
    .on('data', (chunk) => (text += chunk))
    .on('end', () => done(undefined, text));
}
