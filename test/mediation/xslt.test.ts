import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { expect, it } from 'vitest';
import { backend } from '../support/bridges.js';
import { envelope, orderOf, problemOf, SOAP11, stepsBeside } from './support.js';

const sheet = (top, version = '1.0') =>
  `<xsl:stylesheet version="${version}" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:xs="http://www.w3.org/2001/XMLSchema" exclude-result-prefixes="xs">\n${top}\n</xsl:stylesheet>`;
const onRoot = (content) => `<xsl:template match="/">${content}</xsl:template>`;
const BARE = '<xsl:output omit-xml-declaration="yes"/>';

it('runs XSLT 1.0 with parameters, an include and a table beside it', async () => {
  const files = {
    'xsl/a.xsl': sheet(`<xsl:include href="lib/b.xsl"/><xsl:param name="shop" select="'none'"/>${BARE}
      ${onRoot('<ack shop="{$shop}" lines="{count(//line)}"><xsl:message>seen</xsl:message><xsl:call-template name="region"/></ack>')}`),
    'xsl/lib/b.xsl': sheet(
      `<xsl:template name="region"><xsl:value-of select="document('regions.xml')//r[@id = current()//region]"/></xsl:template>`,
    ),
    'xsl/lib/regions.xml': Buffer.from(
      '<?xml version="1.0" encoding="ISO-8859-1"?><l><r id="north">Nørd</r></l>',
      'latin1',
    ),
  };
  const { post, logs } = await stepsBeside(files, [{ xslt: 'xsl/a.xsl', parameters: { shop: '{{ $header.Shop }}' } }]);
  await post('xml', orderOf(10)).set('Shop', '"<&').expect(200, '<ack shop="&#34;&lt;&amp;" lines="1">Nørd</ack>');
  await post('xml', orderOf(200_000)).expect(200, /^<ack shop="none" lines="2\d{3}">/);
  expect(logs).toContainEqual(expect.objectContaining({ msg: 'seen', proxy: 'proxy', requestId: expect.any(String) }));
  await post('xml', '<!DOCTYPE a><a/>').expect(400, /DOCTYPE/);
  await post('xml', '<a>').expect(400, /not well-formed/);
});

it('runs XSLT 3.0 on JSON, with a typed parameter and the output that it declares', async () => {
  const text = sheet(
    `<xsl:output method="text" encoding="iso-8859-1" media-type="text/csv"/><xsl:param name="n" as="xs:integer"/>
    ${onRoot('<xsl:for-each-group select="//tag" group-by="." expand-text="yes">{.},{count(current-group()) * $n};</xsl:for-each-group>')}`,
    '3.0',
  );
  const { post } = await stepsBeside({}, [{ xslt: { text }, parameters: { n: '{{ $query.n }}' } }]);
  const bytes = (response, done) => response.setEncoding('latin1').on('data', (chunk) => done(null, chunk));
  const { body, headers } = await post('json', { tag: ['é', 'b', 'é'] }, '/?n=2').parse(bytes);
  expect([body, headers['content-type']]).toEqual(['é,4;b,2;', 'text/csv; charset=iso-8859-1']);
});

it('sees every kind of node as it was sent', async () => {
  const text = sheet(BARE + onRoot('<r texts="{count(*/text())}"><xsl:copy-of select="*"/></r>'));
  const { post } = await stepsBeside({}, [{ xslt: { text } }]);
  const [start, rest] = [
    '<a xmlns:p="urn:p" xmlns="urn:a" id=" 1  2" p:b="é&amp;" xml:lang="fr">',
    '<!--c--><?d e?><p:f/> <g xmlns=""/></a>',
  ];
  await post('xml', `${start}x<![CDATA[<]]>&#13;y${rest}`).expect(200, `<r texts="2">${start}x&lt;&#13;y${rest}</r>`);
});

it('changes only the SOAP Body with keepEnvelope, or fills a variable from what is selected', async () => {
  const files = { 'a.xsl': sheet(onRoot('<got><xsl:value-of select="name(*)"/></got>')) };
  const { post } = await stepsBeside(files, [
    { xslt: 'a.xsl', select: '//b', into: 'inner' },
    { setHeader: { Inner: '{{ $var.inner/got }}' } },
    { xslt: 'a.xsl', keepEnvelope: true },
  ]);
  const { text } = await post('text/xml', envelope(SOAP11, '<a><b/></a>', '<h/>')).expect('Inner', 'b');
  expect(text).toMatch(/Header><h\/>.*Body><got>a<\/got><\//);
});

it('reads no place that a message names, and writes no file', async () => {
  const { url, requests } = await backend();
  const choice = `<xsl:choose>
    <xsl:when test="/doc"><xsl:copy-of select="doc(/doc)"/></xsl:when>
    <xsl:when test="/text"><xsl:value-of select="unparsed-text(/text)"/></xsl:when>
    <xsl:when test="/env"><none><xsl:value-of select="environment-variable(/env)"/></none></xsl:when>
    <xsl:otherwise><xsl:result-document href="{/out}"><a/></xsl:result-document></xsl:otherwise></xsl:choose>`;
  const files = { 'a.xsl': sheet(BARE + onRoot(choice), '3.0'), 'private.xml': '<p>hunter2</p>' };
  const { post, file } = await stepsBeside(files, [{ xslt: 'a.xsl' }]);
  const folder = dirname(file);
  for (const place of ['private.xml', `file://${folder}/private.xml`, `${url}/a.xml`]) {
    for (const name of ['doc', 'text'])
      await post('xml', `<${name}>${place}</${name}>`).expect(400, /the stylesheet failed with FO/);
  }
  await post('xml', `<out>file://${folder}/out.xml</out>`).expect(400);
  await post('xml', '<env>PATH</env>').expect(200, '<none/>');
  expect([requests, (await readdir(folder)).sort()]).toEqual([[], ['a.xsl', 'config.json', 'private.xml']]);
});

it('passes on the text of a terminating message', async () => {
  const text = sheet(onRoot('<xsl:message terminate="yes">no such shop</xsl:message>'));
  await (await stepsBeside({}, [{ xslt: { text } }])).post('xml', '<a/>').expect(400, /"detail":"no such shop"/);
});

it.each([
  [sheet(onRoot('\n<xsl:value-of select="1 +"/>')), 'a.xsl:3: Error XPST0003'],
  [sheet('<xsl:include href="b.xsl"/>'), 'b.xsl:2: Error XTSE0010'],
  [sheet('<a>'), 'a.xsl:3: '],
  [sheet('<xsl:include href="../b.xsl"/>'), '../b.xsl is not beside it'],
  [sheet('<xsl:import href="http://127.0.0.1:1/b.xsl"/>'), 'http://127.0.0.1:1/b.xsl'],
])('refuses %s at load', async (text, reason) => {
  expect(await problemOf({ xslt: 'a.xsl' }, { 'a.xsl': text, 'b.xsl': sheet(onRoot('<xsl:bad/>')) })).toContain(reason);
});
