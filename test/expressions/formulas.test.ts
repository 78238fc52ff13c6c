import { describe, expect, it } from 'vitest';
import { CLOSED, problemOf, proxyWith } from '../mediation/support.js';
import { backend } from '../support/bridges.js';

/** What a template makes of an expression for a JSON body, or the status and the detail of the failure. */
async function valueOf(expression, body = '{}', type = 'json', more?) {
  const { post } = await proxyWith(
    { request: [{ payload: `[{{ ${expression} }}]`, contentType: 'text/plain' }] },
    more,
  );
  const answer = await post(type, body, '/?n=7&zip=007').set('X-Count', '41');
  return answer.ok ? answer.text.slice(1, -1) : `${answer.status} ${answer.body.detail}`;
}

const gives = async (expression, body, expected) => expect(await valueOf(expression, body)).toBe(expected);

describe('arithmetic is decimal', () => {
  it.each([
    ['= $.cents / 100.0', '{"cents":1999}', '19.99'],
    ['= $.rate / 100', '{"rate":2.5}', '0.025'],
    ['= round($.gross / 1.19, 2)', '{"gross":100}', '84.03'],
    ['= 0.1 + 0.2', '{}', '0.3'],
    ['= $.price * 3', '{"price":1.10}', '3.3'],
    ['= $.id + 1', '{"id":12345678901234567890123}', '12345678901234567890124'],
    ['= 10 / 3', '{}', `3.${'3'.repeat(33)}`],
    ['= -7 % 3', '{}', '-1'],
    [
      '= [round(1.005, 2), round(-2.5), round(1250, -2), floor(-0.5), ceil(0.1), abs(-0)]',
      '{}',
      '[1.01,-3,1300,-1,1,0]',
    ],
    ['= [sqrt(2.25), pow(1.1, 2), log(1000), log(8, 2), integer(-3.9), float("1.50")]', '{}', '[1.5,1.21,3,3,-3,1.5]'],
    [
      '= [$.p.sum(), $.p.avg(), $.p.min(), $.p.max(), $.none.sum()]',
      '{"p":[0.1,0.2,"0.3",null],"none":[]}',
      '[0.6,0.2,0.1,0.3,0]',
    ],
    ['= $.a % $.b', '{"a":1e399,"b":7}', '6'],
    [
      '= $.a % $.b',
      '{"a":9e6144,"b":7.3e-6143}',
      '400 $.a % $.b cannot be worked out: the quotient has more than 400 digits',
    ],
    ["= as($.n, 'integer')", '{"n":12345678901234567890.0}', '12345678901234567890'],
    ["= as($.n, 'integer')", '{"n":0.99999999999999999999}', '0'],
    ["= wso2(as($.n, 'integer'))", '{"n":0.99999999999999999999}', '1'],
    ['= $.price', '{"price":1.10}', '1.10'],
    ['= 1 / $.n', '{"n":0}', '400 1 / $.n cannot be worked out: it divides by zero'],
    ['= $.n * $.n', '{"n":1e6000}', '400 $.n * $.n cannot be worked out: the result is too large'],
    [
      '= $.n * $.n',
      `{"n":${'9'.repeat(5000)}}`,
      '400 $.n * $.n cannot be worked out: a number has more than 400 digits',
    ],
  ])('%s', gives);
});

it.each([
  ['$var.x * (1 + $ / 12)', 12, 0.05, '1.0512'],
  ['$var.x * $', 120, 1.0042, '1.6536'],
  ['$var.x * $', 121, -0.7042, '0'],
])('takes its own longest result in %s', async (formula, times, item, expected) => {
  const request = [
    { setVariable: { x: 1 } },
    { forEach: '$', share: ['x'], steps: [{ setVariable: { x: `{{ = ${formula} }}` } }] },
    { payload: '{{ = round($var.x, 4) }}', contentType: 'text/plain' },
  ];
  await (await proxyWith({ request })).post('json', Array(times).fill(item)).expect(200, expected);
});

it('computes a long formula, and says so of one that is too long', async () => {
  const sumOf = (terms) => `= ${Array(terms).fill('$.n').join(' + ')}`;
  await gives(sumOf(1190), '{"n":1}', '1190');
  for (const formula of [sumOf(5000), `= ${'('.repeat(5000)}1${')'.repeat(5000)}`])
    expect(await problemOf({ if: formula })).toContain('a formula has too many operators in a row');
});

describe('a missing value', () => {
  it.each([
    ['= $.total > 1000 or $.discount > 50', '{"total":5000}', 'true'],
    ['= !exists($.x) or $.x > 1', '{}', 'true'],
    [
      '= [$.x == 1, $.x != 1, $.x < 1, $.x >= 1, $.x == $.y, $.x == null]',
      '{}',
      '[false,true,false,false,false,false]',
    ],
    ['= [$.x == null, $.x == 1, $.x > 1, exists($.x)]', '{"x":null}', '[true,false,false,false]'],
    ['= [$.x + 1, -$.x, toUpper($.x), round($.x), $.x.y, $.x.length()]', '{}', '[null,null,null,null,null,null]'],
    ['= [$.x ?? 5, ($.x + 1) ?? 5, $.n ?? 5, $.zero ?? 5, $.x ?? 0 > -1]', '{"n":null,"zero":0}', '[5,5,5,0,true]'],
    ['= [startsWith($.x, "a"), !contains($.x, "a"), isNumber($.x), $.x ? 1 : 2]', '{}', '[false,true,false,2]'],
    ['= $.lines[?(@.price > 5)].sku', '{"lines":[{"sku":"a"},{"sku":"b","price":"6"}]}', '["b"]'],
  ])('%s', gives);
});

describe('types', () => {
  it.each([
    ['= $.n == 5', '{"n":5.0}', 'true'],
    ['= $.total > 1000', '{"total":"5000"}', 'true'],
    [
      '= [$header.X-Count + 1, $query.zip == 7, $query.zip == "7", $query.n + $query.zip]',
      '{}',
      '[42,true,false,"7007"]',
    ],
    ['= [$header.X-Count > $query.n, "2026-12-31" < "2027-01-01"]', '{}', '[true,true]'],
    ['= $.a == $.b', '{"a":{"x":[1.0],"y":2},"b":{"y":2,"x":[1]}}', 'true'],
    ['= $.id == 9007199254740992', '{"id":9007199254740993}', 'false'],
    ['= subString($.s, 1, 99)', '{"s":"tea"}', 'ea'],
    ['= isNumber($.x) and $.x > 1', '{"x":"many"}', 'false'],
    ['= $.ok or $.x > 1', '{"ok":true,"x":[]}', 'true'],
  ])('%s', gives);

  it.each([
    [
      '= $.ok and $.total > 1000',
      '{"ok":true,"total":"lots"}',
      '$.total > 1000',
      'it has a number, and text that spells none',
    ],
    ['= $.state != "open"', '{"state":{"a":1}}', "$.state != 'open'", 'it has an object and text'],
    ['= $.on == true', '{"on":"true"}', '$.on == true', 'it has text and true or false'],
    ['= "no. " + $.n', '{"n":1}', "'no. ' + $.n", 'it has text and a number; to join them, use string()'],
    ['= !$.name', '{"name":"Ann"}', '!$.name', 'it needs true or false, and has text'],
    ['= 1 + length($.n)', '{"n":1}', 'length($.n)', 'it needs text, and has a number'],
    ['= integer($.n) > 1', '{"n":"x"}', 'integer($.n)', 'it needs a number, and has text that spells none'],
    ['= $.l[?(@.p > 1)]', '{"l":[{"p":true}]}', '@.p > 1', 'it has true or false and a number'],
    ['= $.l.sum()', '{"l":[1,"x"]}', '$.l.sum()', 'it needs a number, and has text that spells none'],
  ])('clash in %s, which fails the call and names the place', async (expression, body, place, problem) => {
    expect(await valueOf(expression, body)).toBe(`400 ${place} cannot be worked out: ${problem}`);
  });
});

describe('an expression with no =', () => {
  it.each([
    ['$.total > 1000', '{"total":5000}', 'true'],
    ['round($.gross / 1.19, 2)', '{"gross":100}', '84.03'],
    ["$header.X-Count == '41' ? 'yes' : 'no'", '{}', 'yes'],
    ['$header.X-Count / 2', '{}', '20.5'],
    ['$header.X-None ?? 3', '{}', '3'],
    ['toUpper($query.zip) + "x"', '{}', '007x'],
    ['$.l[?(@ > $query.n)]', '{"l":[7,8]}', '[8]'],
    ['$.l.length()', '{"l":[7,8]}', '2'],
    [String.raw`= 'it\'s'`, '{}', "it's"],
    [String.raw`= 'it\'s }}'`, '{}', "it's }}"],
    [String.raw`'it\'s'`, '{}', "it's"],
    // These are XPath or JSONPath, as they always were.
    ['$header.X-Count = 41.0', '{}', 'true'],
    [String.raw`translate('a\b', '\', '/')`, '{}', 'a/b'],
    ['$.l[?@.p > 1].p', '{"l":[{"p":"2"},{"p":3}]}', '[3]'],
    ['$.unit-price', '{"unit-price":2}', '2'],
  ])('%s', gives);

  it.each([
    ['$.total >', 'is not a formula: it ends too soon'],
    ['$.total > nope(1)', 'nope() is not a known function'],
    ['/order/@', 'is not XPath 1.0'],
    ['$.a[?(@.b =)]', 'is not JSONPath'],
  ])('is refused by check where it is %s', async (expression, expected) => {
    expect(await problemOf({ if: expression })).toContain(expected);
  });
});

it.each([
  ['= wso2($.cents / 100.0)', '20.0'],
  ['= wso2($.cents > 1 or $.none > 1)', ''],
  ['= wso2($.none + 1) ?? $.cents / 100.0', '19.99'],
])("follows WSO2's rules only inside wso2(), as in %s", (expression, expected) =>
  gives(expression, '{"cents":1999}', expected),
);

it('reads a date by the day of its year', () =>
  gives("formatDateTime('2024-100', 'yyyy-DDD', 'yyyy-MM-dd')", '{}', '2024-04-09'));

describe('several nodes', () => {
  const ORDER = '<o z="0"><p>1</p><p>2</p><t>a<!-- cut -->b</t></o>';

  it.each([
    [{ payload: '<a>{{ /o/p }}</a>' }, '/o/p'],
    [{ setHeader: { A: '{{ /o/p/text() }}' } }, '/o/p/text()'],
    [{ switch: '/o/p', cases: [{ equals: 12, then: [] }] }, '/o/p'],
    [{ if: "= select('/o/p') > 10" }, '/o/p'],
    [{ payload: '{{ $var.all }}' }, '$var.all'],
    [{ call: { http: `${CLOSED}/x/{all}` } }, '$var.all'],
    [{ transform: '{"a": $var.all}' }, '$var.all'],
    [{ payload: "{{ = as(select('/o/p'), 'integer') }}" }, '/o/p'],
    [{ payload: "{{ = (select('/o/p') ?? 0) + 1 }}" }, '/o/p'],
    [{ payload: "{{ = (true ? select('/o/p') : 0) * 1 }}" }, '/o/p'],
    [{ payload: '{{ = keepNull($var.all) * 1 }}' }, 'keepNull($var.all)'],
    [{ enrich: { from: '/o/p', to: '/o/@z' } }, '/o/p'],
    [{ enrich: { value: '{{ /o/p/text() }}', to: '/o/t' } }, '/o/p/text()'],
  ])('are not one value in %j', async (step, path) => {
    const { post } = await proxyWith({ request: [{ setVariable: { all: '{{ /o/p }}' } }, step] });
    const { body } = await post('xml', ORDER).expect(400);
    expect(body.detail).toBe(`${path} selects 2 nodes where one value is needed; choose one, as with [1]`);
  });

  it('can be tested for, counted and split, and the text of one element is one value', async () => {
    const request = [
      { setVariable: { all: '{{ /o/p }}', facts: '{{ sum(/o/p) }} {{ /o/p[2] }} {{ /o/t/text() }}' } },
      { if: '/o/p', then: [{ forEach: '$var.all', steps: [] }] },
      { payload: '{{ $var.facts }} {{ count(//p) }}', contentType: 'text/plain' },
    ];
    await (await proxyWith({ request })).post('xml', ORDER).expect(200, '3 2 ab 2');
  });

  it('are joined where XPath works as in WSO2', async () => {
    expect(await valueOf('//p', ORDER, 'xml', { xpath: { root: 'envelope' } })).toBe('12');
    const service = await backend();
    const request = [
      { setVariable: { all: '{{ //p }}' } },
      { enrich: { from: '//p', to: '//o/@z' } },
      { transform: '$var.all & o.`@z`', contentType: 'text/plain' },
      { call: { http: `${service.url}/{all}` } },
    ];
    await (await proxyWith({ request }, { xpath: { root: 'envelope' } })).post('xml', ORDER).expect(200);
    expect(service.requests).toMatchObject([{ url: '/12/', text: '1212' }]);
  });
});
