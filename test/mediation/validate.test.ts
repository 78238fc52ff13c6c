import { symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { backend, bridgeOn, folderWith } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { until } from '../support/processes.js';
import { envelope, orderOf, problemOf, problemsOf, projectWith, SOAP11, stepsBeside } from './support.js';

const ORDER = {
  $id: 'https://shop.example/schemas/order.json',
  type: 'object',
  required: ['id', 'lines'],
  additionalProperties: false,
  properties: { id: { type: 'string', format: 'uuid' }, lines: { type: 'array', items: { $ref: 'parts/line.yaml' } } },
};
const LINE = 'properties:\n  price: { type: number, multipleOf: 0.01 }\n  unit: { enum: [kg, box] }\n';
const JSON_FILES = { 'order.json': JSON.stringify(ORDER), 'parts/line.yaml': LINE };
const ID = '7d444840-9dc0-11d1-b245-5ffdce74fad2';

const xsd = (content, attributes = '') =>
  `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" ${attributes}>\n${content}\n</xs:schema>`;
const XSD_FILES = {
  'order.xsd': xsd(
    `<xs:import namespace="urn:types" schemaLocation="my types/types.xsd"/>
    <xs:element name="order"><xs:complexType><xs:sequence>
      <xs:element name="line" type="t:Line" maxOccurs="unbounded"/>
    </xs:sequence></xs:complexType></xs:element>`,
    'xmlns:t="urn:types" targetNamespace="urn:shop" elementFormDefault="qualified"',
  ),
  'my types/types.xsd': xsd(
    `<xs:include schemaLocation="../code.xsd"/>
    <xs:complexType name="Line"><xs:simpleContent><xs:extension base="t:Code">
      <xs:attribute name="count" type="xs:int"/>
    </xs:extension></xs:simpleContent></xs:complexType>`,
    'xmlns:t="urn:types" targetNamespace="urn:types"',
  ),
  'code.xsd': Buffer.from(
    `<?xml version="1.0" encoding="ISO-8859-1"?>\r\n${xsd('<xs:simpleType name="Code"><xs:restriction base="xs:string"><xs:pattern value="thé|cup"/></xs:restriction></xs:simpleType>')}`,
    'latin1',
  ),
};
const order = (lines) => `<order xmlns="urn:shop">${lines}</order>`;

describe('JSON Schema', () => {
  it.each([
    ['{"n":"bad","n":1}', '$.n'],
    ['{"n":"bad","\\u006e":1}', '$.n'],
    ['{"a":[{"n":1},"\\":,{",[1,2],{"n":1,"b":{"my key":{"x":1},"my key":2}}],"n":1}', '$.a[3].b["my key"]'],
    ['{"__proto__":1,"__proto__":2,"n":1}', '$.__proto__'],
    [`${' '.repeat(20_000)}{"n":"bad","n":1}`, '$.n'],
  ])('refuses a repeated key, of which a backend may read another value (%#)', async (json, path) => {
    const sound = '{"n":1,"a":[{"n":"b:"},{"n":{"n":null}}],"__proto__":{}}';
    for (const step of [
      { validate: { text: '{"properties":{"n":{"type":"integer"}}}' } },
      { validate: { text: '{"type":"integer"}' }, select: '$.n' },
    ]) {
      const { post } = await stepsBeside({}, [step]);
      expect((await post('json', json).expect(400)).body.violations).toEqual([{ path, message: 'is repeated' }]);
      await post('json', sound).expect(200, sound);
    }
  });

  it('passes a valid body on unchanged, and names each violation of another', async () => {
    const { post } = await stepsBeside(JSON_FILES, [{ validate: 'order.json' }]);
    const valid = `{ "id": "${ID}", "lines": [{ "price": 19.99, "n": 12345678901234567890 }] }`;
    await post('json', valid).expect(200, valid);
    const { body } = await post('json', '{"lines":[{},{"price":"x","unit":"l"}],"my note":1}').expect(400);
    expect(body).toMatchObject({ kind: 'bad-request', delivery: 'not-sent' });
    expect(body.violations).toEqual([
      { path: '$.id', message: 'is required' },
      { path: '$["my note"]', message: 'is not allowed' },
      { path: '$.lines[1].price', message: 'must be number' },
      { path: '$.lines[1].unit', message: 'must be "kg" or "box"' },
    ]);
    await post('json', '').expect(400, /is missing/);
    await post('json', '{').expect(400, /not valid JSON/);
  });

  it('lists the first hundred violations of a large body, and counts the rest', async () => {
    const { post } = await stepsBeside(JSON_FILES, [{ validate: 'order.json' }]);
    const { body } = await post('json', { id: ID, lines: Array(20_000).fill({ price: true }) }).expect(400);
    expect(body.violations).toHaveLength(100);
    expect(body.detail).toMatch(/\$\.lines\[99\]\.price must be number; and 19900 more$/);
  });

  it.each([
    [{ $schema: 'http://json-schema.org/draft-04/schema#', maximum: 5, exclusiveMaximum: true }, {}, '4', '5'],
    [{ maximum: 5, exclusiveMaximum: true }, { draft: 4 }, '4', '5'],
    [{ $schema: 'https://json-schema.org/draft-07/schema', items: [{ type: 'string' }] }, {}, '["a",1]', '[1]'],
    [{ $schema: 'https://json-schema.org/draft/2019-09/schema', dependentRequired: { a: ['b'] } }, {}, '{}', '{"a":1}'],
    [{ prefixItems: [{ type: 'string' }] }, {}, '["a",1]', '[1]'],
    [{ required: ['constructor'] }, {}, '{"constructor":1}', '{}'],
  ])('follows the draft of %j', async (schema, options, valid, invalid) => {
    const { post } = await stepsBeside({ 's.json': `\ufeff${JSON.stringify(schema, null, '\t')}` }, [
      { validate: 's.json', ...options },
    ]);
    await post('json', valid).expect(200);
    await post('json', invalid).expect(400);
  });

  it('checks what is selected, and runs onInvalid in place of the fault', async () => {
    const onInvalid = [{ payload: '{"wrong":{{ $var.violations }}}' }, { set: { status: 422 } }, 'respond'];
    const { post } = await stepsBeside(JSON_FILES, [{ validate: 'parts/line.yaml', select: '$.line', onInvalid }]);
    await post('json', { line: { price: 1 } }).expect(200);
    await post('json', { line: { price: '1' } }).expect(422, {
      wrong: [{ path: '$.price', message: 'must be number' }],
    });
  });

  it("gives 502 for an invalid reply, and lets a backend's error through", async () => {
    const { url } = await backend(({ text }, response) => void response.writeHead(Number(text)).end('{}'));
    const { post } = await stepsBeside(JSON_FILES, [], { to: { http: url }, response: [{ validate: 'order.json' }] });
    await post('text', '200').expect(502, /\$\.id is required/);
    expect((await post('text', '404').expect(404)).body.toString()).toBe('{}');
  });
});

describe('XSD', () => {
  it('follows imports, and checks the content of a SOAP Body', async () => {
    const { post } = await stepsBeside(XSD_FILES, [{ validate: 'order.xsd' }]);
    await post('xml', order('<line count="2">thé</line>')).expect(200);
    await post('text/xml', envelope(SOAP11, order('<line>cup</line>'))).expect(200);
    await post('text/xml', envelope(SOAP11, order(''))).expect(
      /<violation path="\/Envelope\/Body\/order">Missing child/,
    );
    await post('text/xml', envelope(SOAP11, '')).expect(/is missing/);
  });

  it('names each violation with its path, and quotes no value', async () => {
    const { post, logs } = await stepsBeside(XSD_FILES, [{ validate: 'order.xsd' }]);
    const { body } = await post('xml', order('<line>cup</line><line count="hunter2">hunter2</line><x/>')).expect(400);
    expect(body.violations).toEqual([
      { path: '/order/line[2]/@count', message: "The value is not a valid value of the atomic type 'xs:int'" },
      { path: '/order/line[2]', message: "The value is not accepted by the pattern 'thé|cup'" },
      { path: '/order/x', message: expect.stringContaining('not expected') },
    ]);
    expect(JSON.stringify(logs)).not.toContain('hunter2');
  });

  it('checks a large body, and never reads a schema that a message names', async () => {
    const { url, requests } = await backend();
    const { post } = await stepsBeside(XSD_FILES, [{ validate: 'order.xsd' }]);
    await post('xml', order('<line>cup</line>'.repeat(20_000))).expect(200);
    await post('xml', order('<line>x</line>'.repeat(20_000))).expect(400, /and 19900 more|cut/);
    const hint = `xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:noNamespaceSchemaLocation="${url}/a.xsd"`;
    await post('xml', orderOf(100).replace('<order', `<order ${hint}`)).expect(400, /No matching global declaration/);
    expect(requests).toEqual([]);
  });
});

describe('at load', () => {
  const including = (location) => ({ 'a/s.xsd': xsd(`<xs:include schemaLocation="${location}"/>`), 'b.xsd': xsd('') });

  it.each([
    ['s.json', {}, 's.json cannot be read (ENOENT)'],
    ['s.json', { 's.json': '{\n"a": 1\n"b": 2}' }, 's.json:2'],
    ['s.json', { 's.json': '{\n"properties": {\n"a": { "type": "text" }}}' }, 's.json:3: /properties/a/type'],
    ['s.json', { 's.json': '{\n"pattern": "("}' }, 's.json:2: /pattern cannot be used: Invalid regular expression'],
    ['s.json', { 's.json': '{\n\n"$ref": "#/$defs/none"}' }, 's.json:3: /$ref cannot be followed to #/$defs/none'],
    ['s.json', { 's.json': '{"not": {"$ref": "#"}}' }, 's.json:1: the schema is defined by itself'],
    ['s.json', { 's.json': '{"$ref": "http://127.0.0.1:1/a.json"}' }, 'http://127.0.0.1:1/a.json is not beside it'],
    ['s.xsd', { 's.xsd': xsd('\n<xs:element name="a" type="xs:none"/>') }, 's.xsd:3: '],
    ['s.xsd', { 's.xsd': xsd('<xs:element>') }, 's.xsd:3: Opening and ending tag mismatch'],
    ['a/s.xsd', including('../b.xsd'), '../b.xsd is not beside it'],
    ['a/s.xsd', including('http://127.0.0.1:1/b.xsd'), 'http://127.0.0.1:1/b.xsd is not beside it'],
    ['a/s.xsd', including('none.xsd'), 'a/none.xsd cannot be read (ENOENT)'],
  ])('refuses %s in %j', async (file, files, reason) => {
    expect(await problemOf({ validate: file }, files)).toContain(reason);
  });

  it('takes a document from elsewhere if imports names it, and not through a link', async () => {
    for (const location of ['../b.xsd', 'http://127.0.0.1:1/b.xsd'])
      expect(await problemOf({ validate: 'a/s.xsd', imports: { [location]: 'b.xsd' } }, including(location))).toBe('');
    const file = await projectWith(including('link.xsd'), { proxy: { request: [{ validate: 'a/s.xsd' }] } });
    await symlink(join(dirname(file), 'b.xsd'), join(dirname(file), 'a/link.xsd'));
    expect(await problemsOf(file)).toEqual([expect.stringContaining('link.xsd is not beside it')]);
  });
});

describeOn([ACTIVEMQ], 'validate', (site) => {
  it('dead-letters an invalid message with its violations, and sends a valid one on', async () => {
    const [queue, { url, requests }, peer] = [unique('in'), await backend(), await site.peer()];
    const validate = join(await folderWith(JSON_FILES), 'order.json');
    await bridgeOn(site, { orders: { from: { queue }, request: [{ validate }], to: { http: url } } });
    await peer.send(queue, { text: '{"lines":[{"price":"x"}]}' });
    await peer.send(queue, { text: `{"id":"${ID}","lines":[]}` });
    const letter = await (await peer.collect(`${queue}.DLQ`)).next();
    expect(letter.text).toBe('{"lines":[{"price":"x"}]}');
    expect(JSON.stringify(letter.properties)).toContain('$.id is required; $.lines[0].price must be number');
    await until(() => requests.length === 1);
  });
});

const checking = (schema, more?) => stepsBeside({}, [{ validate: { text: JSON.stringify(schema) }, ...more }]);

it('coerces by the schemas that references lead to', async () => {
  const node = { type: 'object', properties: { n: { $ref: '#/$defs/a~1n' }, next: { $ref: '#' } } };
  const { post } = await checking({ ...node, $defs: { 'a/n': { type: 'integer' } } }, { coerce: true });
  await post('json', '{"n":"1","next":{"n":"2"}}').expect(200, '{"n":1,"next":{"n":2}}');
});

it('takes any amount of whole cents as a multiple of 0.01', async () => {
  const { post } = await checking({ items: { multipleOf: 0.01 } });
  await post('json', '[0, 19.99, -0.07, 19999999.99, 1234567890.12, 99999999999.99]').expect(200);
  for (const amount of [0.001, 19999999.995, 1234567890.123])
    await post('json', [amount]).expect(400, /\$\[0\] must be multiple of 0.01/);
});

it('checks all of a base64 value, however long', async () => {
  const { post } = await checking({ items: { format: 'byte' } });
  await post('json', ['QUJD'.repeat(2e6)]).expect(200);
  await post('json', ['!!\n']).expect(400, /must match format/);
});

it('takes a pattern with escapes that other engines allow', async () => {
  const { post } = await checking({ items: { pattern: String.raw`^\d{4}\-\d\d$` } });
  await post('json', ['2024-05']).expect(200);
  await post('json', ['202405']).expect(400, /must match pattern/);
});

it('coerces the items of a tuple, and keeps the order of keys that are numbers', async () => {
  const pair = { type: 'array', prefixItems: [{ type: 'string' }], items: { type: 'number' } };
  const text = JSON.stringify({ type: 'object', additionalProperties: pair });
  const { post } = await stepsBeside({}, [{ validate: { text }, coerce: true }]);
  await post('json', '{"b":["01","2"],"2024":[3]}').expect(200, '{"b":["01",2],"2024":["3"]}');
});
