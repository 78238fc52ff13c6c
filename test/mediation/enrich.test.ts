import { expect, it } from 'vitest';
import { envelope, orderOf, problemOf, proxyWith, SOAP11 } from './support.js';

const PRICES = [
  { parallel: { json: [{ payload: '{"net":4.50}' }], xml: [{ payload: '<price unit="kg"><net>4.50</net></price>' }] } },
];
const enriching = (enrich, more?) => proxyWith({ request: [...PRICES, { enrich }] }, more);

it.each([
  [
    { from: '$var.json', to: '$.price' },
    '{"id":12345678901234567890}',
    '{"id":12345678901234567890,"price":{"net":4.50}}',
  ],
  [{ from: '$var.json.net', to: '$.a.b' }, '{}', '{"a":{"b":4.50}}'],
  [{ from: '$var.xml', to: '$.a' }, '{"a":1}', '{"a":{"@unit":"kg","net":4.50}}'],
  [{ from: '$.id', to: '$.l[*].id' }, '{"id":"7","l":[{"id":1},{"id":2}]}', '{"id":"7","l":[{"id":"7"},{"id":"7"}]}'],
  [{ from: '$.a', to: '$' }, '{"a":[1]}', '[1]'],
  [{ from: '$var.json', to: '$', action: 'child' }, '{"a":1}', '{"a":1,"net":4.50}'],
  [
    { value: '{"n":"{{ $.n }}"}', to: '$.l', action: 'child' },
    '{"n":"\\"","l":[1]}',
    '{"n":"\\"","l":[1,{"n":"\\""}]}',
  ],
  [{ value: 5, to: '$[0]', action: 'sibling' }, '[1,2]', '[1,5,2]'],
  [{ from: '$var.json', to: '$.a', action: 'sibling' }, '{"a":1}', '{"a":1,"net":4.50}'],
  [{ to: '$..pin', action: 'remove' }, '{"pin":{"pin":1},"l":[{"pin":2,"b":3}]}', '{"l":[{"b":3}]}'],
  [{ to: '$[?@ > 1]', action: 'remove' }, '[3,1,2,0]', '[1,0]'],
  [{ value: 'c', to: '$.a', action: 'rename' }, '{"a":1,"b":2}', '{"c":1,"b":2}'],
  [{ from: '$.a', to: '$', action: 'child' }, '{"a":{"__proto__":1}}', '{"a":{"__proto__":1},"__proto__":1}'],
  [{ from: '$.none', to: '$.a' }, '{ "a": 1, "b": 2, "a": 3 }', '{"b":2}'],
  [{ value: '{{ $auth.claims.tier }}', to: '$.l[*].tier' }, '{"l":[{"tier":"gold"}]}', '{"l":[{}]}'],
  [{ from: '$.none', to: '$.l[0]' }, '{"l":[1,2]}', '{"l":[null,2]}'],
  [{ from: '$.none', to: '$.a.b' }, '{}', '{}'],
  [{ from: '$.none', to: '$' }, '{"a":1}', ''],
  [{ from: '$.none', to: '$.l', action: 'child' }, '{ "l": [] }', '{ "l": [] }'],
  [{ from: '$.none', to: '$.a', keepIfMissing: true }, '{ "a": 1 }', '{ "a": 1 }'],
])('in JSON, %j', async (enrich, body, expected) => {
  expect((await (await enriching(enrich)).post('json', body).expect(200)).text ?? '').toBe(expected);
});

const PRICE = '<price unit="kg"><net>4.50</net></price>';

it.each([
  [{ from: '$var.xml', to: '/o/p' }, '<o><p/><q/></o>', `<o>${PRICE}<q/></o>`],
  [{ from: '$var.xml', to: '/o' }, '<o/>', PRICE],
  [
    { from: '$var.xml.net', to: '//l', action: 'child' },
    '<o><l/><l>a</l></o>',
    '<o><l><net>4.50</net></l><l>a<net>4.50</net></l></o>',
  ],
  [{ from: '$var.json', to: '/o/p', action: 'sibling' }, '<o><p/><q/></o>', '<o><p/><net>4.50</net><q/></o>'],
  [
    { from: '/o/@a', to: '/o/p | /o/@b' },
    '<o a="&lt;&amp;" b=""><p><x/></p></o>',
    '<o a="&lt;&amp;" b="&lt;&amp;"><p>&lt;&amp;</p></o>',
  ],
  [
    { value: '<n>{{ /*/@a }}</n>', to: '/*', action: 'child' },
    '<o xmlns="urn:a" a="&lt;"/>',
    '<o xmlns="urn:a" a="&lt;"><n xmlns="">&lt;</n></o>',
  ],
  [
    { from: '/o/*', to: '/o', action: 'child' },
    '<o xmlns:a="urn:a"><a:p/></o>',
    '<o xmlns:a="urn:a"><a:p/><a:p xmlns:a="urn:a"/></o>',
  ],
  [{ to: '//p | //@a', action: 'remove' }, '<o a="1"><p a="2"><p/></p><q/></o>', '<o><q/></o>'],
  [{ value: 'x', to: '//p' }, '<o><p><p/></p></o>', '<o><p>x</p></o>'],
  [{ from: '$var.xml', to: '$body' }, envelope(SOAP11, '<a/>', '<h/>'), envelope(SOAP11, PRICE, '<h/>')],
])('in XML, %j', async (enrich, body, expected) => {
  for (const root of /^\/[o*]/.test(`${enrich.to}`) || /\/[o*]/.test(`${enrich.from}${enrich.value}`)
    ? ['document']
    : ['document', 'envelope'])
    await (await enriching(enrich, { xpath: { root } })).post('xml', body).expect(200, expected);
});

it('changes a variable, and leaves the message and other branches as they were', async () => {
  const { post } = await proxyWith({
    request: [
      ...PRICES,
      { parallel: { changed: [{ enrich: { to: '//b', action: 'remove' } }], same: [{ payload: '{{ count(//b) }}' }] } },
      { enrich: { from: '$var.same', to: '$var.json.count' } },
      { enrich: { from: '/a/b', to: '$var.xml', action: 'child' } },
      { payload: '{{ $var.json }} {{ $var.xml }} {{ $message.body }}' },
    ],
  });
  const expected = '{"net":4.50,"count":"1"} <price unit="kg"><net>4.50</net><b/></price> <a><b/></a>';
  await post('xml', '<a><b/></a>').expect(200, expected);
});

it('changes each line of a large order, and refuses to grow one past the limit', async () => {
  const { text } = await (await enriching({ to: '//price', action: 'remove' })).post('xml', orderOf(1e6)).expect(200);
  expect(text).toBe(orderOf(1e6).replace(/<price>.*?<\/price>/g, ''));
  await (await enriching({ from: '/order', to: '//sku' })).post('xml', orderOf(1e6)).expect(413);
  await (await enriching({ from: '$', to: '$[*]' })).post('json', Array(50_000).fill(1)).expect(413);
});

it('names the place that it cannot change', async () => {
  await (await enriching({ value: 1, to: '/o/none' })).post('xml', '<o/>').expect(400, /cannot change \/o\/none/);
  await (await enriching({ value: 1, to: '$.a.b' })).post('json', { a: 'text' }).expect(400, /cannot change \$\.a\.b/);
  await (await enriching({ value: '<a/>', to: '/o', action: 'sibling' })).post('xml', '<o/>').expect(400, /one root/);
  expect(await problemOf({ enrich: { to: '$.a' } })).toContain('needs either from or value');
  expect(await problemOf({ enrich: { value: 1, to: '$.a[' } })).toContain('is not JSONPath');
});

it('reaches a member at any depth that a payload may have', async () => {
  const nested = (inner) => '{"a":'.repeat(190) + inner + '}'.repeat(190);
  const { post } = await enriching({ to: '$..password', action: 'remove' });
  await post('json', nested('{"password":1}')).expect(200, nested('{}'));
});

it('gives a member a long number as its name, in quotes', async () => {
  const { post } = await enriching({ from: '$.n', to: '$.a', action: 'rename' });
  await post('json', '{"a":1,"n":12345678901234567890}').expect(
    200,
    '{"12345678901234567890":1,"n":12345678901234567890}',
  );
});

it('keeps a value text in any kind of node', async () => {
  const { post } = await enriching({ from: '$query.v', to: '/a/node()' });
  const put = (value, node) => post('xml', `<a>${node}</a>`, `/?v=${encodeURIComponent(value)}`);
  await put('a\0<b', 'x').expect(200, '<a>a\ufffd&lt;b</a>');
  await put('a\x01b', '<![CDATA[x]]>').expect(200, '<a><![CDATA[a\ufffdb]]></a>');
  await put('a-b', '<!--x-->').expect(200, '<a><!--a-b--></a>');
  await put('--><b/><!--', '<!--x-->').expect(400, /would end the comment/);
  await put('?><b/><?p', '<?p x?>').expect(400, /would end the comment or instruction/);
});

it.each([
  ['/o/tier', '<o tier="gold"/>'],
  ['/o/@tier', '<o><tier>gold</tier><tier>gold</tier></o>'],
  ['/o/none', '<o tier="gold"><tier>gold</tier><tier>gold</tier></o>'],
])("keeps no value of the caller's at %s when there is none to replace it", async (to, expected) => {
  const { post } = await enriching({ from: '$auth.claims.tier', to });
  await post('xml', '<o tier="gold"><tier>gold</tier><tier>gold</tier></o>').expect(200, expected);
});

it('clears a member of a variable in the same way, and passes over a variable that is not set', async () => {
  const clearing = (to) => ({ enrich: { from: '$auth.claims.tier', to } });
  const request = [
    { setVariable: { order: '{{ $ }}' } },
    clearing('$var.order.tier'),
    { if: '$.never', then: [{ setVariable: { unset: '{{ $ }}' } }] },
    clearing('$var.unset.tier'),
    { payload: '[{{ $var.order }}, {{ $var.unset }}]' },
  ];
  await (await proxyWith({ request })).post('json', { id: 1, tier: 'gold' }).expect(200, [{ id: 1 }, null]);
});
