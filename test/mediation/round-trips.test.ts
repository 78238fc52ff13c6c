// A conversion keeps every row and value, and their order.
import { DOMParser } from '@xmldom/xmldom';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { JsonDocument, writeJson } from '../../src/formats/json.ts';
import { envelope, proxyWith, SOAP11 } from './support.js';

const stepFor = (step) => (typeof step === 'string' ? { convert: step } : step);
const converting = (...steps) => proxyWith({ request: steps.map(stepFor) });
const holds = (sample, check, numRuns = 100) =>
  fc.assert(
    fc.asyncProperty(sample, async (one) => void (await check(one))),
    { seed: 24, numRuns },
  );
const textOf = (units, minLength = 0) => fc.string({ unit: fc.constantFrom(...units), minLength, maxLength: 5 });

/** JSON text with its members in this order, which an object would not keep. */
const objectText = (entries) => `{${entries.map(([key, json]) => `${JSON.stringify(key)}:${json}`)}}`;
const quoted = (text) => JSON.stringify(text);
const KEYS = ['a', 'b', '2024', '10', '9', '__proto__', 'é', 'x y'];
const keyLists = fc.uniqueArray(fc.constantFrom(...KEYS), { minLength: 1, maxLength: 4 });

describe('JSON', () => {
  const NUMBERS =
    '0 7 -0 12.50 12.5 12.500 1e2 100 1.25E+1 0.0000001 1e-7 12345678901234567890 12345678901234567891 1e400';
  const number = fc.constantFrom(...NUMBERS.split(' '));
  const string = textOf(['\\', '"', '1.0', ':', '[', '12.50', 'a long stretch', '\\'.repeat(13)]).map(quoted);
  const { value: json } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      number,
      string,
      fc.constant('null'),
      fc.array(tie('value'), { maxLength: 4 }).map((items) => `[${items}]`),
      fc.uniqueArray(fc.tuple(fc.constantFrom(...KEYS), tie('value')), { selector: ([key]) => key }).map(objectText),
    ),
  }));

  it('is written as it was read', () =>
    holds(json, async (text) => expect(writeJson(new JsonDocument(text).exact)).toBe(text), 2000));

  it('keeps the spelling of the last of two members with one key', () => {
    expect(writeJson(new JsonDocument('{"a":1.0,"b":2.50,"a":3.0}').exact)).toBe('{"a":3.0,"b":2.50}');
  });

  it('gives each number in its own spelling, beside others of the same value', async () => {
    const plain = fc.constantFrom(...'0 0.0 0.00 7 7.0 -7.0 17.0 7.05 70 12.5 12.50 12.500 112.50 12.505'.split(' '));
    const numbers = fc.array(fc.oneof({ arbitrary: plain, weight: 5 }, number), { minLength: 1, maxLength: 4 });
    const starts = [
      '"id":',
      '"id" : ',
      '"\\u0069d":',
      '"paid":7.00,"id":',
      '"a":"\\"id\\":7.00","id":',
      '"id":7.000,"id":',
    ];
    const keyLists = fc.array(fc.constantFrom(...starts), { minLength: 4, maxLength: 4 });
    const keepsSpelling = async ([spellings, keys]) => {
      const document = new JsonDocument(`[${spellings.map((digits, at) => `{${keys[at]}${digits}}`)}]`);
      expect(document.value.map(({ id }, at) => writeJson(document.exactPart(id, [at, 'id'])))).toEqual(spellings);
    };
    await holds(fc.tuple(numbers, keyLists), keepsSpelling, 2000);
  });

  it('keeps its order through an edit', async () => {
    const { post } = await converting(
      { enrich: { to: '$.o.c', value: 'x' } },
      { enrich: { to: '$.o.b', action: 'remove' } },
    );
    await post('json', '{"o":{"b":1,"2":1.0,"1":2},"0":3}').expect(200, '{"o":{"2":1.0,"1":2,"c":"x"},"0":3}');
  });

  it('keeps its order in variables and items, in a worker too', async () => {
    const { post } = await converting(
      { setVariable: { first: '{{ $.rows[0] }}' } },
      { forEach: '$.rows', steps: [{ payload: '{"row":{{ $ }},"first":{{ $var.first }}}' }] },
    );
    const row = '{"b":1.0,"2":2,"1":3}';
    for (const padding of ['', ' '.repeat(20_000)]) {
      await post('json', `{"rows":[${row}]}${padding}`).expect(200, `[{"row":${row},"first":${row}}]`);
    }
  });

  it('keeps the digits of an item that a path or a formula reads', async () => {
    const template = '["{{ $.sku }}",{{ $.price }},{{ = $.price }},{{ $.parts }}]';
    const { post } = await converting({ forEach: '$.rows', steps: [{ payload: template }] });
    const rows = '{"sku":"a","price":12.5,"parts":[1]},{"sku":"b","price":12.50,"parts":[12345678901234567891]}';
    await post('json', `{"rows":[${rows}]}`).expect(
      200,
      '[["a",12.5,12.5,[1]],["b",12.50,12.50,[12345678901234567891]]]',
    );
  });

  it.each(['xml', 'csv', 'form'])('is refused for %s if it repeats a key', async (form) => {
    await (await converting(form)).post('json', '{"o":{"a":1,"a":2}}').expect(400, /repeats the key \$\.o\.a/);
  });

  it('comes back from XML', async () => {
    const text = textOf(['a', ' ', '<', '&', '"', '\\', '\r', '\n', '\t', 'é😀', ']]>', 'z'.repeat(300)], 1).map(
      quoted,
    );
    const leaf = fc.oneof(
      text,
      fc.constantFrom('12.50', '-0', '12345678901234567891', 'true', 'null', '"007"', '"1e5"'),
    );
    const { object } = fc.letrec((tie) => ({
      item: fc.oneof({ maxDepth: 2 }, leaf, tie('object')),
      member: fc.oneof(
        tie('item'),
        fc.array(tie('item'), { minLength: 2, maxLength: 3 }).map((items) => `[${items}]`),
      ),
      object: keyLists
        .chain((keys) => fc.tuple(...keys.map((key) => fc.tuple(fc.constant(key), tie('member')))))
        .map(objectText),
    }));
    const { post } = await converting('xml', 'json');
    await holds(object, async (sent) => expect((await post('json', sent)).text).toBe(sent));
  });
});

describe('XML', () => {
  /** What a reader of XML sees, whatever the prefixes. */
  function outlineOf(node) {
    if (node.nodeType !== node.ELEMENT_NODE) return node.data;
    const nameOf = ({ namespaceURI, localName }) => `{${namespaceURI ?? ''}}${localName}`;
    const attributes = [...node.attributes].filter(({ name }) => !name.startsWith('xmlns'));
    return [nameOf(node), attributes.map((one) => [nameOf(one), one.value]), [...node.childNodes].map(outlineOf)];
  }
  const outlineIn = (xml) => outlineOf(new DOMParser().parseFromString(xml, 'text/xml').documentElement);

  const text = textOf(['a', ' ', '1', '.', '0', '&amp;', '"', '\\', 'é', '\u00a0', 'true']);
  const attributes = fc
    .uniqueArray(fc.tuple(fc.constantFrom('id', 'x:id', 'y:id', 'xml:lang'), text), { selector: ([name]) => name })
    .map((pairs) => pairs.map(([name, value]) => ` ${name}='${value}'`).join(''));
  const declaration = fc.constantFrom('', '', ' xmlns="urn:d"', ' xmlns=""', ' xmlns:x="urn:other"');
  const { element } = fc.letrec((tie) => ({
    content: fc.array(fc.oneof({ maxDepth: 3 }, text, tie('element'), tie('element')), { maxLength: 5 }),
    element: fc
      .tuple(fc.constantFrom('id', 'x:id', 'y:id', 'b'), declaration, attributes, tie('content'))
      .map(([name, declared, others, content]) => `<${name}${declared}${others}>${content.join('')}</${name}>`),
  }));
  const document = element.map((xml) => `<r xmlns:x="urn:x" xmlns:y="urn:y">${xml}</r>`);

  it('comes back from JSON with its namespaces, and its elements and text in order', async () => {
    const { post } = await converting(
      { convert: 'json', arrays: '$', style: { prefixes: ':', declarations: true } },
      'xml',
    );
    await holds(document, async (xml) => expect(outlineIn((await post('xml', xml)).text)).toEqual(outlineIn(xml)));
  });

  it('loses no value and no element in JSON by default', async () => {
    const { post } = await converting('json');
    const valuesIn = (outline) =>
      typeof outline === 'string'
        ? [outline]
        : [...outline[1].map(([, value]) => value), ...outline[2].flatMap(valuesIn)];
    const leavesOf = (json) =>
      typeof json !== 'object'
        ? [json]
        : Object.entries(json ?? {}).flatMap(([key, value]) => (key.startsWith('@xmlns') ? [] : leavesOf(value)));
    const sorted = (texts) => texts.filter((one) => /[^ ]/.test(one)).sort();
    await holds(document, async (xml) => {
      // Numbers and booleans get quotes, so that their spelling is compared.
      const json = (await post('xml', xml)).text.replace(/(?<=[:,[])([\d.]+|true)(?=[,\]}])/g, '"$1"');
      expect(sorted(leavesOf(JSON.parse(json)))).toEqual(sorted(valuesIn(outlineIn(xml))));
    });
  });

  it('has its text where it stood', async () => {
    const { post } = await converting({ convert: 'json', arrays: ['ledger/$'] });
    const cases = [
      ['<p>1<b>x</b>2</p>', '{"p":{"$":["1",{"b":"x"},"2"]}}'],
      ['<p>See <b>a</b> <i>b</i></p>', '{"p":{"$":["See ",{"b":"a"}," ",{"i":"b"}]}}'],
      ['<p>a<!-- -->b<![CDATA[c]]><b>1</b>\n</p>', '{"p":{"$":"abc","b":1}}'],
      ['<p><b>1</b>a<b>2</b></p>', '{"p":{"$":[{"b":1},"a",{"b":2}]}}'],
      ['<p id="1"> </p>', '{"p":{"@id":1,"$":" "}}'],
      ['<p>a<jsonElement>1</jsonElement></p>', '{"p":{"$":"a","jsonElement":1}}'],
      ['<o>\n <in>1</in>\n <out>2</out>\n <in>3</in>\n</o>', '{"o":{"in":[1,3],"out":2}}'],
      [
        '<ledger>\n <in>1</in>\n <out>2</out>\n <in>3</in>\n</ledger>',
        '{"ledger":{"$":[{"in":1},{"out":2},{"in":3}]}}',
      ],
    ];
    for (const [xml, json] of cases) await post('xml', xml).expect(200, json);
  });

  it.each([
    [{ transform: '$' }, '{"a":1,"b":2}'],
    ['csv', 'a,b\r\n1,2\r\n'],
    ['form', 'a=1&b=2'],
    ['text', '<a>1</a><b>2</b>'],
  ])('gives %j all the elements of a SOAP Body', async (step, expected) => {
    await (await converting(step)).post('xml', envelope(SOAP11, '<a>1</a><b>2</b>')).expect(200, expected);
  });
});

it.each([[[]], [['xml', 'csv']]])('a table comes back from CSV, and then by way of %j', async (further) => {
  const csv = { convert: 'csv', escapeFormulas: false };
  const { post } = await converting(csv, ...further.map((form) => (form === 'csv' ? csv : form)), 'json');
  const names = fc.uniqueArray(fc.constantFrom(...KEYS, 'a;b', 'a,b', 'sep=;'), { minLength: 1, maxLength: 3 });
  const cell = textOf([...'a,;"\r\n\t |é07']).map(quoted);
  const rowOf = (keys) => fc.tuple(...keys.map((key) => fc.tuple(fc.constant(key), cell))).map(objectText);
  const table = names.chain((keys) => fc.array(rowOf(keys), { minLength: 1, maxLength: 4 })).map((rows) => `[${rows}]`);
  await holds(table, async (sent) => expect((await post('json', sent)).text).toBe(sent));
});

describe('a form', () => {
  const field = fc.tuple(fc.constantFrom(...KEYS, 'a"b', 'a\\', '?a'), textOf([...'a+&=% \r\né', '--']));
  const form = fc.array(field, { minLength: 1, maxLength: 5 }).map((fields) => new URLSearchParams(fields).toString());

  it.each(['multipart', 'xml'])('comes back from %s with its fields in order', async (between) => {
    const { post } = await converting(between, 'form');
    await holds(form, async (sent) => expect((await post('form', sent)).text).toBe(sent));
  });

  it('keeps the order of its names in JSON, and is refused if its escapes are not text', async () => {
    const { post } = await converting('json');
    await post('form', 'b=1&2=2&1=3&b=4').expect(200, '{"b":["1","4"],"2":"2","1":"3"}');
    await post('form', 'name=J%F6rg').expect(400, /not valid UTF-8; name its charset/);
  });

  it('keeps the other fields beside a part that is JSON', async () => {
    const { http } = await converting('form');
    const sending = http.post('/').field('a', '1').field('b', '{"c":2}', { contentType: 'application/json' });
    await sending.buffer().expect(200, 'a=1&b=%7B%22c%22%3A2%7D');
  });

  it("is written as a multipart body that Node's own reader takes", async () => {
    const { post } = await converting('multipart');
    const readBytes = (response, done) => response.toArray().then((chunks) => done(null, Buffer.concat(chunks)));
    const file = { filename: 'Käse "1".bin', contentType: 'a/b\r\nX: y', base64: 'AP8=' };
    const { body, headers } = await post('json', { note: 'a\nb', file }).parse(readBytes);
    const read = await new Response(body, { headers: { 'content-type': headers['content-type'] } }).formData();
    const { name, type, size } = read.get('file');
    expect([read.get('note'), name, type, size]).toEqual(['a\nb', file.filename, 'application/octet-stream', 2]);
    await post('json', { file: { base64: 'data:,AP8=' } }).expect(400, /base64 of a file/);
  });

  it('has its names read as each kind of sender writes them', async () => {
    const { post } = await converting({ transform: '$keys($) & "|" & *.filename', contentType: 'text/plain' });
    const cases = [
      ['form-data; name="a\\"; filename="C:\\dir\\"', 'a\\|C:\\dir\\'],
      ['form-data; name="a"; filename="\\\\host\\share.txt"', 'a|\\\\host\\share.txt'],
      ['form-data; name="a"; filename="C:\\\\dir\\\\b.txt"', 'a|C:\\dir\\b.txt'],
      ['form-data; filename="b\\"; name=\\"c"; name="a"', 'a|b"; name="c'],
      ['name="a"; FILENAME=b c.txt', 'a|b c.txt'],
      ['form-data; name="a"; filename="b\u2028c"', 'a|b\u2028c'],
      [Buffer.from('form-data; name="größe"; filename="Käse"', 'latin1'), 'größe|Käse'],
      ['form-data; name="=?utf-8?B?Z3LDtsOfZQ==?="; filename="=?ISO-8859-1?Q?K=E4se_?= =?utf-8?q?1?="', 'größe|Käse 1'],
      ["form-data; name*=utf-8''gr%C3%B6%C3%9Fe; filename*=\"windows-1252'de'%80\"", 'größe|€'],
      ['form-data; name=a; filename*0*=utf-8\'\'%E2%82; filename*1*=%AC; filename*2="100%25"', 'a|€100%25'],
      ["form-data; name=a; filename=b; filename*=unknown''c", 'a|b'],
    ];
    for (const [disposition, expected] of cases) {
      const parts = ['--b\r\nContent-Disposition: ', disposition, '\r\n\r\nfigures\r\n--b--\r\n'];
      await post('multipart/form-data; boundary=b', Buffer.concat(parts.map((part) => Buffer.from(part)))).expect(
        200,
        expected,
      );
    }
  });
});
