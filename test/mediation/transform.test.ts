import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { scanLookups } from '../../src/mediation/engines/jsonata-scan.ts';
import { problemOf, proxyWith, stepsBeside } from './support.js';

const transforming = (transform, more?) => proxyWith({ request: [{ transform, ...more }] });
const lines = (count) => ({ lines: Array.from({ length: count }, () => ({ price: 2.5, count: 2 })) });

it('maps a small body and a large one', async () => {
  const { post } = await transforming('{ "total": $sum(lines.(price * count)) }');
  await post('json', lines(2)).expect('Content-Type', /json/).expect(200, '{"total":10}');
  await post('json', lines(20_000)).expect(200, '{"total":100000}');
});

it('recurses deeper than the stack goes, and gives a long sequence of a small body', async () => {
  const depth = '($f := function($n) { $n = 0 ? 0 : 1 + $f($n - 1) }; $f(n))';
  for (const expression of [depth, `$eval('${depth}')`]) {
    const { post } = await transforming(expression);
    for (const n of [3, 160, 170, 20_000]) await post('json', { n }).expect(200, String(n));
  }
  await (await transforming('$count(lines.$$.lines)')).post('json', lines(100)).expect(200, '10000');
});

it('reads its expression from a file as Windows saves one', async () => {
  const files = {
    'a.jsonata': Buffer.from('\ufeff{\r\n "né": $map(lines, function($l) { $l.count })\r\n}', 'utf16le'),
  };
  const { post } = await stepsBeside(files, [{ transform: { file: 'a.jsonata' } }]);
  await post('json', lines(2)).expect(200, { né: [2, 2] });
});

it('reads look-ups, XML and CSV, and gives text or a variable', async () => {
  const { http, post } = await proxyWith({
    request: [
      { transform: '{ "rows": $count(**.sku) }', into: 'summary' },
      {
        transform: '($query := 1; $header.`x-shop` & $var.summary.rows & $request.method & $query)',
        contentType: 'text/plain',
      },
    ],
  });
  await http
    .post('/')
    .set('X-Shop', 'north')
    .type('xml')
    .send('<o><sku>a</sku><sku>b</sku></o>')
    .expect(200, 'north2POST1');
  await post('text/csv', 'sku;n\r\na;1\r\n').expect(200, '1POST1');
});

it('keeps every digit of a long number that it passes on, in text too', async () => {
  const { post } = await transforming(
    '{ "ids": a^(id).id, "same": a[0].id = a[1].id, "name": "n" & a[0].id, "t": t, "x": x, "sum": p * 2 }',
  );
  const body =
    '{"a":[{"id":9007199254740993},{"id":9007199254740992}],"t":"9007199254740994","x":[-0.10000000000000000001,1e400],"p":4.50}';
  await post('json', body).expect(
    200,
    '{"ids":[9007199254740992,9007199254740993],"same":false,"name":"n9007199254740993","t":"9007199254740994","x":[-0.10000000000000000001,1e400],"sum":9}',
  );
});

it('passes any list of long numbers on as it came', async () => {
  const { post } = await transforming('n');
  const near = fc.bigInt(0n, 5000n).map((offset) => String(10n ** 19n + offset));
  const number = fc.oneof(
    near,
    fc.stringMatching(/^-?[1-9]\d{0,19}\.\d{15,25}[1-9]$/),
    fc.bigInt(-(10n ** 20n), 10n ** 20n).map(String),
  );
  const property = fc.asyncProperty(fc.array(number, { minLength: 2 }), async (numbers) => {
    await post('json', `{"n":[${numbers}]}`).expect(200, `[${numbers}]`);
  });
  await fc.assert(property, { seed: 13, numRuns: 60 });
});

describe('long numbers and other text', () => {
  const BODY =
    '{"id":12345678901234567891,"other":12345678901234567890,"text":"12345678901234567892","share":-0.12345678901234567891,' +
    '"at":1700000000.1234567,"wei":1000000000000000000000000,"ids":[9007199254740995,9007199254740994,9007199254740993]}';
  const DEEP = '$f := function($n) { $n = 0 ? 0 : 1 + $f($n - 1) }; $f(1000)';
  const CASES = [
    ['$substring($string(id), -4)', '"7891"'],
    ['[1 & id & 2, $length(share & ""), $split(id & "", "")[-1]]', '["1123456789012345678912",23,"1"]'],
    ['$base64encode($string(id))', `"${btoa('12345678901234567891')}"`],
    [
      '$string([id, share, at, wei]) = "[12345678901234567891,-0.12345678901234567891,1700000000.1234567,1000000000000000000000000]"',
      'true',
    ],
    ['[$string(0.1 + 0.2), wei, wei / 1e18]', '["0.3",1000000000000000000000000,1000000]'],
    ['$formatNumber(id, "#,##0.00")', '"12,345,678,901,234,567,891.00"'],
    ['[$formatInteger(id, "0"), $formatBase(id, 16)]', '["12345678901234567891","ab54a98ceb1f0ad3"]'],
    ['[$number(text), $parseInteger("012345678901234567893", "0")]', '[12345678901234567892,12345678901234567893]'],
    ['[$number($string(id)) = id, $number(text) > id, $number(text) = id]', '[true,true,false]'],
    ['[id = 12345678901234567891, other = 12345678901234567891, other > 12345678901234567889]', '[true,false,true]'],
    ['[-98765432109876543211, $eval("[" & text & "]")]', '[-98765432109876543211,12345678901234567892]'],
    [
      '[id + 1, id - other, id % 97, id * 10, other / 10]',
      '[12345678901234567892,1,4,123456789012345678910,1234567890123456789]',
    ],
    ['[999999999 * 999999999, $sum(ids), id - 2 < other]', '[999999998000000001,27021597764222982,true]'],
    [
      'ids.[$ + 1, $ + 3]',
      '[[9007199254740996,9007199254740998],[9007199254740995,9007199254740997],[9007199254740994,9007199254740996]]',
    ],
    ['$sort(ids)', '[9007199254740993,9007199254740994,9007199254740995]'],
    ['($ ~> |$|{"seen": true}|).[id, share, at]', '[12345678901234567891,-0.12345678901234567891,1700000000.1234567]'],
    [`(${DEEP}; [$substring(id & "", -4), $base64decode("S8Okc2U=")])`, '["7891","Käse"]'],
    ['[$base64decode("S8Okc2U="), $base64encode("Käse €"), $base64decode(?)("4oKs")]', '["Käse","S8Okc2Ug4oKs","€"]'],
    ['$split("a😀", "")', '["a","😀"]'],
  ];

  it('are kept whole by every function', async () => {
    const cases = CASES.map(([transform], at) => ({ equals: String(at), then: [{ transform }] }));
    const { post } = await proxyWith({ request: [{ switch: '$query.case', cases }] });
    const answers = [];
    for (const [at, [expression]] of CASES.entries()) {
      answers.push([expression, (await post('json', BODY, `/?case=${at}`)).text]);
    }
    expect(answers).toEqual(CASES);
  });

  it('are refused as base64 where decoding would change them', async () => {
    const { post } = await transforming('$base64decode(text)');
    await post('json', { text: 'S+RzZQ==' }).expect(400, /bytes that are not UTF-8/);
    await post('json', { text: 'data:text/plain;base64,QQ==' }).expect(400, /text that is not base64/);
  });
});

it('refuses to write a character that its charset lacks', async () => {
  const { post } = await transforming('name', { contentType: 'text/plain; charset=us-ascii' });
  await post('json', { name: 'Kase' }).expect(200, 'Kase');
  await post('json', { name: 'Käse' }).expect(400, /us-ascii does not have/);
});

it('says where it failed without quoting the body, and passes on its own error', async () => {
  const { post } = await transforming('(\n$assert(n != "", "n is empty");\n$number(n))');
  const { body } = await post('json', { n: 'hunter2' }).expect(400);
  expect(body.detail).toBe('the transform failed at line 3: Unable to cast value to a number: …');
  await post('json', { n: '' }).expect(400, /"detail":"n is empty"/);
});

it.each([
  [{ file: 'a.jsonata' }, 'a.jsonata:2: Expected "}"'],
  ['a +\n\n* *)', 'line 3 of its text'],
  ['$summ(a)', '$summ is no function or variable'],
  ['$request.colour', 'expected one of $request.id'],
])('refuses %j at load', async (transform, reason) => {
  expect(await problemOf({ transform }, { 'a.jsonata': '{\n"a": 1 "b": 2}' })).toContain(reason);
});

it.each([
  ['$header.`X-Shop` & $header . "X-Till" & $var.customer.name', ['header.X-Shop', 'header.X-Till', 'var.customer']],
  ['$auth.claims.tenant.id & $auth.user', ['auth.claims.tenant', 'auth.user']],
  ['"$var.a" /* it\'s $var.b */ & `$var.c` & $sum(lines.price) / $path.count', ['path.count']],
  ['($query := a; $query.b & $map(c, function($i, $var) { $var.d }) & e@$header.$header.f & $$.g)', []],
  ['$match(name, /a+/)', []],
])('finds the look-ups of %s in its text', (expression, lookups) => {
  expect(scanLookups(expression)).toEqual({ lookups, isComplete: true });
});

it.each(["$split(a, /'/) & $header.Id & 'b'", "«it's {$header.Id}» & 'b'", '$header[0].Id'])(
  'says that %s may read any look-up',
  (expression) => expect(scanLookups(expression).isComplete).toBe(false),
);

it.each([
  { transform: '$var.missing.id' },
  { validate: { text: '{}' }, select: '$var.missing' },
  { xslt: 's.xsl', parameters: { id: '{{ $var.missing }}' } },
])('is refused by check for a variable that nothing sets: %j', async (step) => {
  const stylesheet = '<stylesheet xmlns="http://www.w3.org/1999/XSL/Transform" version="3.0"/>';
  expect(await problemOf(step, { 's.xsl': stylesheet })).toMatch(/missing/);
});
