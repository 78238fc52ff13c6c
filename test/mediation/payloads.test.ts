import { DOMParser } from '@xmldom/xmldom';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, it } from 'vitest';
import { backend } from '../support/bridges.js';
import { envelope, proxyWith, SOAP11, SOAP12 } from './support.js';

const parse = (xml) =>
  new DOMParser({ normalizeLineEndings: (text) => text.replace(/\r\n?/g, '\n') }).parseFromString(xml, 'text/xml');
const find = (xml, namespace, name) => parse(xml).getElementsByTagNameNS(namespace, name)[0];

describe('templates', () => {
  const awkward = fc.string({
    unit: fc.constantFrom(
      '<',
      '&',
      '"',
      "'",
      '\\',
      ']]>',
      '{{',
      '}}',
      '$1',
      '\n',
      '\r',
      '\t',
      'é',
      '😀',
      '\u2028',
      'a',
    ),
  });

  it.each([
    ['application/json', '{"a":"@\\"@","b":[@,"@",@]}', String.raw`{"a":"<\"\"<\"","b":["<\"","<\"","<\""]}`],
    [
      'application/xml',
      `<a b="@'@>" c='"@@'>@<![CDATA[@<b c="@]]>@</a>`,
      `<a b="@'@>" c='"@@'>@<![CDATA[]]>@<![CDATA[<b c="]]>@<![CDATA[]]>@</a>`.replaceAll('@', '&lt;&quot;'),
    ],
    ['text/html', '<!DOCTYPE html><p>@</p>', '<!DOCTYPE html><p>&lt;&quot;</p>'],
  ])('know where each of many values stands in %s', async (contentType, template, built) => {
    const { post } = await proxyWith({ request: [{ payload: template.replaceAll('@', '{{ $.v }}'), contentType }] });
    expect((await post('json', { v: '<"' })).text).toBe(built);
  });

  it('keep any text as text in XML and JSON', async () => {
    const xml = await proxyWith({
      request: [{ payload: `<a b='{{ $.v }}'><c>{{ $.v }}</c><![CDATA[{{ $.v }}]]></a>` }],
    });
    const json = await proxyWith({ request: [{ payload: '{"in":"<{{ $.v }}>","bare":{"v":{{ $.v }}}}' }] });
    const property = fc.asyncProperty(awkward, async (v) => {
      const root = parse((await xml.post('json', { v })).text).documentElement;
      expect([root.getAttribute('b'), root.textContent, root.getElementsByTagName('*').length]).toEqual([v, v + v, 1]);
      expect((await json.post('json', { v })).body).toEqual({ in: `<${v}>`, bare: { v } });
    });
    await fc.assert(property, { seed: 5, numRuns: 60 });
  });

  it('keep every digit of a JSON number, and the type of each value', async () => {
    const payload = '[{{ $.id }},{{ $.o }},{{ $.l[*].n }},{{ $.none }},{{ $header.N }},{{ $header.T }},{{ $.s }}]';
    const { post } = await proxyWith({ request: [{ payload }] });
    const body = '{"id":12345678901234567890,"o":{"p":10.50,"q":"1.0 \\" 2.0"},"l":[{"n":1}],"s":"7"}';
    const { text } = await post('json', body).set('N', '42').set('T', '1,2');
    expect(text).toBe('[12345678901234567890,{"p":10.50,"q":"1.0 \\" 2.0"},[1],null,42,"1,2","7"]');
  });

  it('copy an element with its namespaces, and keep the envelope when asked', async () => {
    const { post } = await proxyWith({ request: [{ payload: '<out>{{ $body/* }}</out>', keepEnvelope: true }] });
    const request = envelope(SOAP12, '<in type="t:Big"><n>1</n></in>', '<id>9</id>').replace('>', ' xmlns:t="urn:t">');
    const { text, type } = await post('application/soap+xml', request);
    expect(type).toBe('application/soap+xml');
    expect(find(text, SOAP12, 'Header').textContent).toBe('9');
    expect(find(text, null, 'in').lookupNamespaceURI('t')).toBe('urn:t');
    expect(find(text, null, 'out').parentNode.localName).toBe('Body');
  });

  it('send the length in bytes of a body that has grown', async () => {
    const service = await backend();
    const expected = `${'株価'.repeat(30)}twenty bytes of text`;
    const request = [{ payload: `${'株価'.repeat(30)}{{ $message.body }}` }];
    const { post } = await proxyWith({
      request,
      to: { http: service.url },
      response: [{ payload: 'é{{ $message.body }}' }],
    });
    expect(await post('text', 'twenty bytes of text')).toMatchObject({
      text: `é${expected}`,
      headers: { 'content-length': '202' },
    });
    expect(service.requests[0]).toMatchObject({ text: expected, headers: { 'content-length': '200' } });
  });

  it('refuse to build a body over the limit', async () => {
    const request = [{ payload: '{{ $message.body }}{{ $message.body }}' }];
    const { post } = await proxyWith({ request, limits: { maxBody: '100B' } });
    await post('text', 'x'.repeat(60)).expect(413);
  });
});

describe('expressions', () => {
  it.each([
    ['sum(//n) > 2', 'xml', '<a><n>1</n><n>2</n></a>', 'true'],
    ['(//b | //a)[last()]/@id', 'xml', '<r><b id="1"/><a id="2"/></r>', '2'],
    ['//n[3]/preceding-sibling::n[1]', 'xml', '<a><n>1</n><n>2</n><n>3</n></a>', '2'],
    ["json('$.total') > 100 and not(json('$.paid'))", 'json', '{"total":101,"paid":false}', 'true'],
    ['$.items[?@.n > 1].name', 'json', '{"items":[{"n":1,"name":"a"},{"n":2,"name":"b"}]}', '["b"]'],
    ["replace(base64-decode(/a), '(a)b', '$1-')", 'xml', '<a>YWJj</a>', 'a-c'],
    ["matches($request.method, '^P')", 'text', 'not XML', 'true'],
  ])('%s', async (expression, type, body, expected) => {
    const { post } = await proxyWith({ request: [{ payload: `{{ ${expression} }}` }] });
    expect((await post(type, body)).text).toBe(expected);
  });

  it('follow a path into a variable that holds XML, and into one that holds nothing', async () => {
    const request = [
      { setVariable: { v: '<a><b>1</b></a>' } },
      { removeVariable: 'none' },
      { payload: '{{ $var.v/a/b }} {{ count($var.none/a) }}', contentType: 'text/plain' },
    ];
    expect((await (await proxyWith({ request })).post('text', '')).text).toBe('1 0');
  });

  it('read XML in the encoding that it declares', async () => {
    const { post } = await proxyWith({ request: [{ payload: '{{ /a }}' }] });
    const body = iconv.encode('<?xml version="1.0" encoding="ISO-8859-1"?><a>Grüße</a>', 'latin1');
    expect((await post('application/xml', body)).text).toBe('Grüße');
  });

  it('order a hundred thousand nodes', async () => {
    const { post } = await proxyWith({
      request: [{ payload: '{{ count(//b[@n = 1]) }} {{ (//b)[last()] }} {{ string(//b) }}' }],
    });
    const { text } = await post('xml', `<a><b>first</b>${'<b n="1"/>'.repeat(100_000)}<b>last</b></a>`);
    expect(text).toBe('100000 last first');
  });
});

describe('a payload that a step cannot read', () => {
  it.each([
    ['/a', '<a><b></a>', 400, 'the XML is not well-formed: Opening and ending tag mismatch'],
    ['/a', '<a b=c/>', 400, 'the XML is not well-formed'],
    ['/a', '', 400, 'the body is empty'],
    ['/a', '<!DOCTYPE a [<!ENTITY e SYSTEM "file:///nonexistent">]><a>&e;</a>', 400, 'has a DOCTYPE'],
    ['/a', '<a>'.repeat(100_000), 400, 'nested more than 200 levels'],
    ['/a', `<a xmlns="${'u'.repeat(513)}"/>`, 400, 'a namespace of more than 512 characters'],
    ['/a', '<a xmlns:p="u" xmlns:q="u">'.repeat(129) + '</a>'.repeat(129), 400, 'more than 256 namespaces in scope'],
    ['$.a', '{"a": s3cret}', 400, /^the body is not valid JSON( at position \d+)?$/],
    ['$.a', '['.repeat(100_000), 400, 'nested more than 200 levels'],
  ])('is refused with its cause (%#)', async (expression, body, status, detail) => {
    const service = await backend();
    const { post } = await proxyWith({ request: [{ if: expression }], to: { http: service.url } });
    expect((await post('text', body).expect(status)).body.detail).toMatch(detail);
    expect(service.requests).toEqual([]);
  });

  it("is the backend's fault when it is a reply", async () => {
    const service = await backend(() => '<broken');
    const { post } = await proxyWith({ to: { http: service.url }, response: [{ if: '/a' }] });
    expect((await post('text', 'x').expect(502)).body).toMatchObject({ kind: 'bad-reply', delivery: 'sent' });
  });
});

it('answers a SOAP caller whose bodies are each one endless tag', async () => {
  const { post } = await proxyWith({ request: [{ soapFault: 'no' }] });
  const responses = await Promise.all(Array.from({ length: 40 }, () => post('text/xml', `<${'a'.repeat(65_000)}`)));
  for (const { text } of responses) expect(text).toContain('<faultstring>no</faultstring>');
});

describe('convert', () => {
  async function through(form, answer?) {
    const service = await backend(answer);
    const bridge = await proxyWith({
      request: [{ convert: form }],
      to: { http: service.url },
      response: [{ convert: 'request' }],
    });
    return { post: bridge.post, requests: service.requests };
  }

  it('wraps plain XML, and unwraps the reply', async () => {
    const { post, requests } = await through('soap11');
    expect(await post('xml', '<?xml version="1.0"?><q>é</q>')).toMatchObject({
      type: 'application/xml',
      text: '<q>é</q>',
    });
    expect(find(requests[0].text, SOAP11, 'Body').firstChild.tagName).toBe('q');
    expect(requests[0].headers).toMatchObject({ 'content-type': 'text/xml; charset=utf-8', soapaction: '""' });
  });

  it('moves the action and the header blocks from SOAP 1.1 to 1.2, and back', async () => {
    const { post, requests } = await through('soap12');
    const request = envelope(SOAP11, '<q/>', '<id s:mustUnderstand="1" s:actor="urn:me"/>');
    const { text, type } = await post('text/xml', request).set('SOAPAction', '"urn:q"');
    expect(requests[0].headers['content-type']).toBe('application/soap+xml; charset=utf-8; action="urn:q"');
    expect(requests[0].headers.soapaction).toBeUndefined();
    const block = find(requests[0].text, null, 'id');
    expect([block.getAttributeNS(SOAP12, 'mustUnderstand'), block.getAttributeNS(SOAP12, 'role')]).toEqual([
      '1',
      'urn:me',
    ]);
    expect([type, find(text, null, 'id').getAttributeNS(SOAP11, 'actor')]).toEqual(['text/xml', 'urn:me']);
  });

  it("gives a fault the shape of the caller's version", async () => {
    const fault =
      '<s:Fault><faultcode>s:Client</faultcode><faultstring>a &lt; b</faultstring><detail><n>1</n></detail></s:Fault>';
    const { post } = await through('soap11', (_request, response) => {
      response.writeHead(500, { 'content-type': 'text/xml' }).end(envelope(SOAP11, fault));
    });
    const { text } = await post('application/soap+xml', envelope(SOAP12, '<q/>')).expect(500);
    const parts = ['Value', 'Text', 'Detail'].map((name) => find(text, SOAP12, name).textContent);
    expect(parts).toEqual(['soapenv:Sender', 'a < b', '1']);
  });

  it('turns JSON into XML, and the reply into JSON', async () => {
    const { post, requests } = await through('xml');
    const json = '{"order":{"@id":12345678901234567890,"line":["a<b","007"],"paid":true,"note":null}}';
    expect((await post('json', json)).text).toBe(json);
    expect(requests[0].text).toBe(
      '<order id="12345678901234567890"><line>a&lt;b</line><line>007</line><paid>true</paid><note/></order>',
    );
  });
});

it('adds and removes SOAP header blocks', async () => {
  const request = [{ removeSoapHeader: '{urn:h}old' }, { addSoapHeader: '<user>{{ $header.User }}</user>' }];
  const { post } = await proxyWith({ request });
  const blocksOf = ({ text }, namespace) => [...find(text, namespace, 'Header').childNodes].map(String);
  const soap = envelope(SOAP12, '<q/>', '<old xmlns="urn:h"/><old/>');
  expect(blocksOf(await post('application/soap+xml', soap).set('User', 'a&b'), SOAP12)).toEqual([
    '<old/>',
    '<user>a&amp;b</user>',
  ]);
  expect(blocksOf(await post('xml', '<q/>').set('User', 'c'), SOAP11)).toEqual(['<user>c</user>']);
});

it("makes a SOAP fault in the caller's version", async () => {
  const step = {
    soapFault: 'no {{ $header.Item }}',
    code: '{urn:shop}SoldOut',
    detail: '<item>{{ $header.Item }}</item>',
  };
  const { post } = await proxyWith({ request: [step] });
  const old = (await post('text/xml', envelope(SOAP11, '')).set('Item', '<tea>').expect(500)).text;
  expect(['faultstring', 'item'].map((name) => find(old, null, name).textContent)).toEqual(['no <tea>', '<tea>']);
  expect(find(old, null, 'faultcode').lookupNamespaceURI('code')).toBe('urn:shop');
  const { text } = await post('application/soap+xml', envelope(SOAP12, '')).expect(500);
  expect(find(text, SOAP12, 'Subcode').textContent).toBe('code:SoldOut');
});

it('drops no element of a SOAP Body that has several', async () => {
  const several = envelope(SOAP11, '<a>1</a><a>2</a><b/>');
  const converting = async (convert) => (await proxyWith({ request: [{ convert }] })).post('text/xml', several);
  expect((await converting('json')).body).toEqual({ a: [1, 2], b: null });
  expect((await converting('xml')).text).toContain('the SOAP Body has 3 elements');
});
