import { describe, expect, it } from 'vitest';
import { backend } from '../support/bridges.js';
import { address, checked, fileOf, inSequence, property, proxy, run, text } from './support.js';

const type = (name) => property('messageType', name, 'axis2');
const entry = (key, content) => `<localEntry key="${key}">${content}</localEntry>`;
const enrich = (source, target, inline = '') =>
  `<enrich><source ${source}>${inline}</source><target ${target}/></enrich>`;
const at = (path) => `xpath="json-eval(${path})"`;
const stylesheet = (inner) =>
  `<xsl:stylesheet version="2.0" xmlns="" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">${inner}</xsl:stylesheet>`;

describe.each(['as written', 'imported'])('transforming, %s', (form) => {
  const serve = (mediators, others = '', rest = '') =>
    run(form, proxy(inSequence(`${mediators}<respond/>`) + rest) + others);

  it('enriches JSON', async () => {
    const { post } = await serve(
      `${property('extra', '{&quot;b&quot;: 2}')}${property('word', 'a &quot;word&quot;')}${property('list', '[1]')}
       ${enrich('type="property" property="extra"', `${at('$.o')} action="child"`)}
       ${enrich('type="property" property="word"', at('$.s'))}
       ${enrich('type="inline"', `${at('$.a')} action="child"`, '{"from": "{json-eval($.o.a)}", "in": {$ctx:extra}}')}
       ${enrich('type="inline"', at('$.n'), '12345678901234567890')}
       ${enrich(`clone="false" ${at('$.moved')}`, 'type="property" property="list" action="child"')}
       ${enrich('type="property" property="list"', at('$.l'))}
       ${enrich('type="inline"', `type="key" ${at('$.o.a')}`, 'renamed')}
       ${enrich(at('$.x,$.y'), 'type="body" action="remove"')}`,
    );
    await post('json', { o: { a: 'A' }, s: 0, a: [], n: 0, moved: 'm', l: 0, x: 1, y: 2 }).expect(
      200,
      '{"o":{"renamed":"A","b":2},"s":"a \\"word\\"","a":[{"from":"A","in":{"b":2}}],"n":12345678901234567890,"l":[1,"m"]}',
    );
    await post('json', { o: { a: 'A' }, a: [] }).expect(400, /source of an <enrich> is missing/);
  });

  it('keeps a body in a property, and the quotes of a JSON string', async () => {
    const { post } = await serve(
      `${enrich('type="body"', 'type="property" property="kept"')}${enrich(at('$.s'), 'type="property" property="s"')}
       ${enrich(at('$.o'), 'type="body"')}<property name="X-S" scope="transport" expression="concat($ctx:s, json-eval($.a))"/>
       ${enrich('type="property" property="kept"', 'type="body"')}`,
    );
    await post('json', '{"s":"x","o":{"a":1.50}}').expect(200, '{"s":"x","o":{"a":1.50}}').expect('X-S', '"x"1.50');
  });

  it("writes a payload of another format in the message's type", async () => {
    const total = stylesheet(
      '<xsl:template match="/"><t><sum><xsl:value-of select="sum(/jsonObject/n)"/></sum></t></xsl:template>',
    );
    const { post } = await serve(
      `<xslt key="total"/><filter xpath="$trp:Xml">${type('application/xml')}</filter>`,
      entry('total', total),
    );
    await post('json', { n: [1, 2] }).expect(200, { t: { sum: 3 } });
    await post('json', { n: [1, 2] })
      .set('Xml', '1')
      .expect(200, '<t><sum>3</sum></t>');
    await post('json', '').expect(200, '');
  });

  it('transforms to text, and the Body as a whole', async () => {
    const words = stylesheet(
      '<xsl:output method="text"/><xsl:template match="/"><xsl:value-of select="//b" separator="&lt;"/></xsl:template>',
    );
    const body = stylesheet(
      '<xsl:template match="/*"><x><r><b><xsl:value-of select="local-name()"/></b><b>2</b></r></x></xsl:template>',
    );
    const { post } = await serve(
      `<xslt key="body" source="$body"/><xslt key="words"/>${type('text/plain')}`,
      entry('words', words) + entry('body', body),
    );
    await post('application/xml', '<a/>')
      .expect(200, 'Body<2')
      .expect('Content-Type', /^text\/plain/);
  });

  it.each(['1.0', '2.0'])('sorts capitals first unless a language is named, in XSLT %s', async (version) => {
    const sorted = (more) => `<xsl:for-each select="//w"><xsl:sort ${more}/><xsl:value-of select="."/></xsl:for-each>`;
    const sorting = stylesheet(
      `<xsl:output method="text"/><xsl:template match="/">${sorted('')},${sorted('lang="en"')}</xsl:template>`,
    ).replace('2.0', version);
    const { post } = await serve(`<xslt key="sort"/>${type('text/plain')}`, entry('sort', sorting));
    await post('application/xml', '<r><w>b</w><w>Z</w><w>é</w><w>a</w></r>').expect(200, 'Zabé,abéZ');
  });

  it('validates JSON by draft 4', async () => {
    const schema = '{"type":"object","required":["n"],"properties":{"n":{"minimum":1,"exclusiveMinimum":true}}}';
    const { post } = await serve(
      `<validate><schema key="s"/><on-fail>${text('$1', '$ctx:ERROR_MESSAGE')}${property('HTTP_SC', 422, 'axis2')}<respond/></on-fail></validate>`,
      entry('s', schema),
    );
    await post('json', { n: 2 }).expect(200, { n: 2 });
    await post('json', { n: 1 }).expect(422, '$.n must be > 1');
    await post('json', '').expect(422, /required|missing/);
  });

  it('goes on differently after <on-fail>', async () => {
    const { post } = await serve(
      `<validate><schema key="s"/><on-fail>${type('application/xml')}</on-fail></validate>`,
      entry('s', '{"type":"object","required":["n"]}'),
    );
    await post('json', { n: 2 }).expect(200, { n: 2 });
    await post('json', { m: 2 }).expect(200, '<m>2</m>');
  });

  it('jsontransform, with settings', async () => {
    const setting = (name, value) => `<property name="synapse.commons.${name}" value="${value}"/>`;
    const { post } = await serve(
      `<jsontransform>${setting('json.output.disableAutoPrimitive.regex', '1\\d+')}${setting('json.preserve.namespace', true)}
         ${setting('enableXmlNilReadWrite', true)}${setting('enableXmlNullForEmptyElement', false)}</jsontransform>${type('application/json')}`,
    );
    const xml =
      '<p:a xmlns:p="u" xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><b>12</b><b>2</b><e/><n i:nil="true"/></p:a>';
    await post('application/xml', xml).expect(200, { p_a: { b: ['12', 2], e: '', n: null } });
    await post('json', { a: [12], b: '2' }).expect(200, { a: ['12'], b: 2 });
  });

  it('jsontransform, with a schema', async () => {
    const properties = {
      id: { type: 'string' },
      n: { type: 'array', items: { type: 'integer' } },
      ok: { type: 'boolean' },
    };
    const { post } = await serve(
      `<jsontransform schema="s"/>${type('application/json')}`,
      entry('s', JSON.stringify({ type: 'object', properties })),
    );
    await post('application/xml', '<jsonObject><id>12</id><n>007</n></jsonObject>').expect(200, { id: '12', n: [7] });
    await post('json', { ok: 'true', n: ['1', 2] }).expect(200, { ok: true, n: [1, 2] });
    await post('json', { n: ['x'] }).expect(400, /must be integer/);
  });

  it('throwError, and a template with its own onError and a default', async () => {
    const { post } = await serve(
      '<call-template target="need"><with-param name="value" value="{${payload.n}}"/></call-template>',
      `<template name="need" onError="sorry"><parameter name="value" isMandatory="true"/><parameter name="least" defaultValue="5"/>
         <sequence><filter xpath="\${params.functionParams.value &lt; params.functionParams.least}">
           <throwError type="TOO_FEW" errorMessage="{\${'only ' + string(payload.n)}}"/></filter></sequence></template>
       <sequence name="sorry">${text('$1: $2 of $3', '$ctx:ERROR_CODE', '$ctx:ERROR_MESSAGE', '$func:least')}<respond/></sequence>`,
    );
    await post('json', { n: 5 }).expect(200, { n: 5 });
    await post('json', { n: 2 }).expect(200, 'TOO_FEW: only 2 of 5');
  });

  it('sends a form', async () => {
    const service = await backend(() => 'ok');
    const { post } = await serve(`${type('application/x-www-form-urlencoded')}<call>${address(service.url)}</call>`);
    await post('json', { a: 'x&y', b: [1, 2] }).expect(200);
    await post('application/xml', '<r><a k="v">007</a><b/></r>').expect(200);
    expect(service.requests.map(({ text }) => text)).toEqual(['a=x%26y&b=1&b=2', 'a=007&b=']);
    expect(service.requests[0].headers['content-type']).toMatch(/^application\/x-www-form-urlencoded/);
  });

  it('reads and sends multipart as WSO2 shows it', async () => {
    const service = await backend(() => 'ok');
    const { http } = await serve(
      `<payloadFactory><format><r xmlns=""><note>$1</note>
         <file xmlns="http://org.apache.axis2/xsd/form-data" name="copy" filename="$2" content-type="image/png">$3</file></r></format>
         <args><arg expression="$body/mediate/note"/><arg expression="$body/mediate/up/@filename"/><arg expression="$body/mediate/up"/></args>
       </payloadFactory>${property('Content-Type', 'multipart/form-data', 'transport')}${type('multipart/form-data')}<call>${address(service.url)}</call>`,
    );
    const bytes = Buffer.from([0, 255, 1]);
    await http.post('/services/P').field('note', 'é').attach('up', bytes, 'a.json').expect(200);
    const [{ body, headers }] = service.requests;
    const sent = await new Response(body, { headers: { 'content-type': headers['content-type'] } }).formData();
    expect([sent.get('note'), sent.get('copy').name, sent.get('copy').type]).toEqual(['é', 'a.json', 'image/png']);
    expect(Buffer.from(await sent.get('copy').arrayBuffer())).toEqual(bytes);
  });

  it('sends a JSON format that is not valid as it is, and an empty element with its tags', async () => {
    const { post } = await serve(
      '<payloadFactory media-type="json"><format>{"a": "$1", "e": "$2",}</format><args><arg expression="//a"/><arg expression="//e"/></args></payloadFactory>',
    );
    const parse = (response, done) => response.on('data', (data) => done(null, String(data)));
    const { body } = await post('application/xml', '<r><a>"</a><e/></r>').parse(parse);
    expect(body).toBe('{"a": "\\"", "e": "<e/>",}');
  });
});

it("gives an HTTP endpoint WSO2's two minutes", async () => {
  const { proxies } = await checked(await fileOf(proxy(address('http://127.0.0.1:1/'))));
  expect(proxies.P.timeout).toBe(120_000);
});
