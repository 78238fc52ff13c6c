import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { expect, it } from 'vitest';
import { moduleFrom, readBinary } from '../../src/mediation/engines/xslt/libxslt/internals.ts';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeFor, bridgeProcess } from '../support/bridges.js';
import { envelope, orderOf, problemOf, problemsOf, projectWith, SOAP11, stepsBeside } from './support.js';

const NAMESPACES = {
  xs: 'http://www.w3.org/2001/XMLSchema',
  my: 'urn:mine',
  out: 'http://exslt.org/common',
  func: 'http://exslt.org/functions',
  str: 'http://exslt.org/strings',
  math: 'http://exslt.org/math',
  dyn: 'http://exslt.org/dynamic',
  uuid: 'xalan://java.util.UUID',
};
const DECLARATIONS = Object.entries(NAMESPACES)
  .map(([prefix, uri]) => `xmlns:${prefix}="${uri}"`)
  .join(' ');

const sheet = (top, version = '1.0') =>
  `<xsl:stylesheet version="${version}" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" ${DECLARATIONS} exclude-result-prefixes="${Object.keys(NAMESPACES).join(' ')}" extension-element-prefixes="func out">\n${top}\n</xsl:stylesheet>`;
const onRoot = (content) => `<xsl:template match="/">${content}</xsl:template>`;
const value = (select) => `<xsl:value-of select="${select}"/>`;
const TEXT = '<xsl:output method="text"/>';
const BARE = '<xsl:output omit-xml-declaration="yes"/>';

it('runs XSLT 1.0 with parameters, an include and a table beside it', async () => {
  const files = {
    'xsl/a.xsl': sheet(`<xsl:include href="lib/b é.xsl"/><xsl:param name="shop" select="'none'"/>${BARE}
      ${onRoot('<ack shop="{$shop}" lines="{count(//line)}"><xsl:message>seen</xsl:message><xsl:call-template name="region"/></ack>')}`),
    'xsl/lib/b é.xsl': sheet(
      `<xsl:template name="region"><xsl:value-of select="document('our regions.xml')//r[@id = current()//region]"/></xsl:template>`,
    ),
    'xsl/lib/our regions.xml': Buffer.from(
      '<?xml version="1.0" encoding="ISO-8859-1"?><l><r id="north">Nørd</r></l>',
      'latin1',
    ),
  };
  const { post, logs } = await stepsBeside(files, [{ xslt: 'xsl/a.xsl', parameters: { shop: '{{ $header.Shop }}' } }]);
  await post('xml', orderOf(10)).set('Shop', '"<&').expect(200, '<ack shop="&quot;&lt;&amp;" lines="1">Nørd</ack>');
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

it('in XSLT 3.0, keeps the digits of a number, and writes it with no exponent', async () => {
  const results = {
    'price * 5': '12500000',
    'price div 1e14': '0.000000025',
    'number(id)': '1.2345678901234567E19',
    'xs:float(rate)': '0.1234567',
    'round(number(tax), 2)': '4.35',
    'round(number(price) + 49, -2)': '2500000',
    'xs:integer(id) mod 97': '3',
    '-7 mod 2': '-1',
    '(xs:integer(id) * 10 - 1) idiv xs:integer(id)': '9',
    '-7 idiv 2': '-3',
    "format-number(xs:decimal(id) * -1000, '0.00')": '-12345678901234567890000.00',
    "format-number(rate div 1000000, '0.000000000')": '0.000000123',
    "format-number(0.125, '0.00')": '0.12',
    "format-number(0.07e0, '0.0%')": '7.0%',
    "format-number(none, '0')": 'NaN',
    "format-integer(-42, '000')": '-042',
    "format-date(xs:date('2024-03-05'), '[D01].[M01].[Y]')": '05.03.2024',
    "format-integer(xs:integer(id), '0')": '12345678901234567890',
  };
  const lines = Object.keys(results).map((select) => `${value(select)}<xsl:text>&#10;</xsl:text>`);
  const text = sheet(`${TEXT}<xsl:template match="/a">${lines.join('')}</xsl:template>`, '3.0');
  const { post } = await stepsBeside({}, [{ xslt: { text } }]);
  const body = '<a><id>12345678901234567890</id><price>2500000</price><rate>0.1234567</rate><tax>4.35</tax></a>';
  expect((await post('xml', body)).text.trim().split('\n')).toEqual(Object.values(results));
});

it.each(['iso-8859-1', 'latin5', 'us-ascii'])('writes no character of Windows as %s', async (encoding) => {
  const text = sheet(`<xsl:output method="text" encoding="${encoding}"/>${onRoot(value('a'))}`);
  const { post } = await stepsBeside({}, [{ xslt: { text } }]);
  await post('xml', '<a>5</a>').expect(200, '5');
  await post('xml', '<a>5 €</a>').expect(400, new RegExp(`a character that ${encoding} does not have`));
});

it.each(['1.0', '3.0'])('in XSLT %s, sees every kind of node as it was sent', async (version) => {
  const text = sheet(BARE + onRoot('<r texts="{count(*/text())}"><xsl:copy-of select="*"/></r>'), version);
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

it('in XSLT 3.0, reads no place that a message names, and writes no file', async () => {
  const { url, requests } = await backend();
  const choice = `<xsl:choose>
    <xsl:when test="/doc"><xsl:copy-of select="doc(/doc)"/></xsl:when>
    <xsl:when test="/text"><xsl:value-of select="unparsed-text(/text)"/></xsl:when>
    <xsl:when test="/env"><none><xsl:value-of select="environment-variable(/env)"/></none></xsl:when>
    <xsl:otherwise><xsl:try><xsl:result-document href="{/out}"><a/></xsl:result-document>
      <xsl:catch select="error()"/></xsl:try></xsl:otherwise></xsl:choose>`;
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

/** One bridge with a proxy for each stylesheet, at the path of its name. */
async function bridgeWith(steps, files = {}) {
  const proxies = Object.entries(steps).map(([name, step]) => [
    name,
    { request: [typeof step === 'string' ? { xslt: { text: step } } : step] },
  ]);
  const file = await projectWith(files, Object.fromEntries(proxies));
  const { http, logs } = await bridgeFor(file);
  return { post: (name, body) => http.post(`/${name}`).type('xml').buffer().send(body), logs, folder: dirname(file) };
}

it('in XSLT 1.0, reads no place that a message names', async () => {
  const { url, requests } = await backend();
  const files = {
    'a.xsl': sheet(`${TEXT}<xsl:param name="known" select="'codes.xml'"/>${onRoot(value('document(*)'))}`),
    'b.xsl': sheet(TEXT + onRoot(value('dyn:evaluate(*)'))),
    'codes.xml': '<c>public</c>',
    'private.xml': '<p>hunter2</p>',
  };
  const { post, folder } = await bridgeWith({ named: { xslt: 'a.xsl' }, evaluated: { xslt: 'b.xsl' } }, files);
  await post('named', '<a>codes.xml</a>').expect(200, 'public');
  for (const place of [
    'private.xml',
    `${folder}/private.xml`,
    `file://${folder}/private.xml`,
    `${url}/a.xml`,
    `${url}/a.dtd`,
  ]) {
    await post('named', `<a>${place}</a>`).expect(400, /the stylesheet failed/);
    await post('evaluated', `<a>document('${place}')</a>`).expect(400, /the stylesheet failed/);
  }
  await post('evaluated', '<a>1.14 * 100</a>').expect(200, '113.99999999999999');
  expect(requests).toEqual([]);
});

it('in XSLT 1.0, holds a message to the limits that every step does', async () => {
  const { post } = await bridgeWith({ count: sheet(TEXT + onRoot(value('count(//*)'))) });
  const nested = (depth) => '<a>'.repeat(depth) + '</a>'.repeat(depth);
  const declarations = Array.from({ length: 257 }, (_, at) => `xmlns:p${at}="urn:p"`).join(' ');
  await post('count', nested(200)).expect(200, '200');
  await post('count', nested(201)).expect(400, /nested more than 200/);
  await post('count', nested(50_000)).expect(400, /nested more than 200/);
  await post('count', `<a ${declarations}/>`).expect(400, /more than 256 namespaces/);
  await post('count', `<a xmlns="urn:${'n'.repeat(600)}"/>`).expect(400, /more than 512 characters/);
  await post('count', '<p:a/>').expect(400, /not well-formed/);
  await post('count', '').expect(400, /the body is empty/);
  await post('count', '<a xmlns="no URI"/>').expect(200, '1');
});

it('has room for a result that is far larger than its message', async () => {
  const square = '<xsl:for-each select="*/*"><xsl:for-each select="../*"><b c="d">e</b></xsl:for-each></xsl:for-each>';
  const { post } = await bridgeWith({ square: sheet(BARE + onRoot(`<r>${square}</r>`)) });
  const { text } = await post('square', `<r>${'<a/>'.repeat(550)}</r>`).expect(200);
  expect(text.length).toBe(550 * 550 * '<b c="d">e</b>'.length + '<r></r>'.length);
});

it('tells a mistake of the stylesheet from one of the message, and then goes on working', async () => {
  const deep = `<xsl:template name="deep"><xsl:param name="n"/><xsl:choose><xsl:when test="$n > 0">
    <xsl:call-template name="deep"><xsl:with-param name="n" select="$n - 1"/></xsl:call-template>
    </xsl:when><xsl:otherwise>bottom</xsl:otherwise></xsl:choose></xsl:template>`;
  const calling = (name, select) =>
    onRoot(`<xsl:call-template name="${name}"><xsl:with-param name="n" select="${select}"/></xsl:call-template>`);
  const path = `${calling('path', 'string(*)')}\n<xsl:template name="path"><xsl:param name="n"/><xsl:if test="$n/a">a</xsl:if></xsl:template>`;
  const stop = onRoot('<xsl:message terminate="yes">no such\nshop</xsl:message>');
  const { post, logs } = await bridgeWith({
    deep: sheet(TEXT + calling('deep', 'number(*)') + deep),
    endless: sheet(
      `<func:function name="my:f"><func:result select="my:f()"/></func:function>${onRoot(value('my:f()'))}`,
    ),
    path: sheet(path),
    path3: sheet(path, '3.0'),
    name: sheet(BARE + onRoot('<xsl:element name="{*}"/>')),
    format: sheet(TEXT + onRoot(value('format-number(1, *)'))),
    stop: sheet(stop),
    stop3: sheet(stop, '3.0'),
    twoRoots: { xslt: { text: sheet(onRoot('<a/><b/>')) }, select: '/*', inPlace: true },
  });
  await post('deep', '<n>1000000</n>').expect(500, /the stylesheet has a mistake/);
  await post('endless', '<a/>').expect(500, /the stylesheet has a mistake/);
  expect(JSON.stringify(logs)).toContain('too deeply, or without end');
  await post('deep', '<n>10000</n>').expect(200, 'bottom');
  await post('path', '<a/>').expect(500, /the stylesheet has a mistake at line 3/);
  await post('path3', '<a/>').expect(500, /the stylesheet has a mistake/);
  await post('twoRoots', '<a/>').expect(500, /not one well-formed element/);
  await post('name', '<a>secret word</a>').expect(400, /a value that it cannot use at line 2/);
  await post('name', '<a>word</a>').expect(200, '<word/>');
  await post('format', '<a>0.0.0 secret</a>').expect(400, /a value that it cannot use at line 2/);
  for (const name of ['stop', 'stop3']) await post(name, '<a/>').expect(400, /"detail":"no such\\nshop"/);
  expect(JSON.stringify(logs)).not.toContain('secret');
});

it('runs a stylesheet that says 1.0 and uses a later version, with its numbers right', async () => {
  const twice =
    '<xsl:function name="my:twice"><xsl:param name="n" as="xs:double"/><xsl:sequence select="$n * 2"/></xsl:function>';
  const numbers =
    "round(*/p), format-number(*/p, &quot;0.00&quot;), substring('abc', */n), abs($tree), my:twice(*/p), 'round(x)'";
  const { post } = await bridgeWith({
    functions: sheet(`${BARE}${twice}<xsl:variable name="tree">-3</xsl:variable>
      ${onRoot(`<r at="{floor(*/p[. &lt; 20])}" as="floor(p)">${value(`upper-case(string-join(for $n in (${numbers}) return string($n), ' '))`)}</r>`)}`),
    text: sheet(
      TEXT + onRoot('<a xsl:expand-text="yes">{round(*/p)} {*/p => floor()} </a>{round(p)} <xsl:number value="*/n"/>'),
    ),
    attribute: sheet(TEXT + onRoot('<xsl:value-of select="*/*" separator="+"/>')),
  });
  const order = '<o><p>12.5</p><n>2</n></o>';
  await post('functions', order).expect(200, '<r at="12" as="floor(p)">13 12.50 BC 3 25 ROUND(X)</r>');
  await post('text', order).expect(200, '13 12 {round(p)} 2');
  await post('attribute', order).expect(200, '12.5+2');
});

it('runs the habits of 1.0 stylesheets that the JDK does not', async () => {
  const join =
    '<func:function name="my:join"><xsl:param name="a"/><func:result select="concat($a, 1.10)"/></func:function>';
  const unused = `<xsl:template name="unused">${value('uuid:randomUUID()')}</xsl:template>`;
  const typed = sheet(
    `${TEXT}<xsl:param name="n"/><xsl:param name="b"/>${onRoot(value("concat($n = '2.0', not($b))"))}`,
  );
  const { post } = await bridgeWith({
    tree: sheet(
      `${TEXT}<xsl:variable name="tree"><a>1</a><a>2</a></xsl:variable>${unused}${onRoot(value('sum($tree/a)'))}`,
    ),
    own: sheet(TEXT + join + onRoot(value("my:join(str:encode-uri('é ', true()))"))),
    guarded: sheet(
      TEXT +
        onRoot(
          `<xsl:choose><xsl:when test="function-available('str:split')">yes</xsl:when><xsl:otherwise>${value('my:split()')}</xsl:otherwise></xsl:choose>`,
        ),
    ),
    ascii: sheet(`<xsl:output encoding="US-ASCII"/>${onRoot('<a b="é">é</a>')}`),
    clash: sheet(BARE + onRoot('<p:r xmlns:p="urn:1"><p:a><xsl:attribute name="p:b" namespace="urn:2"/></p:a></p:r>')),
    random: sheet(TEXT + onRoot(value('math:random()'))),
    typed: { xslt: { text: typed }, parameters: { n: 2, b: false, undeclared: 1 } },
    html: sheet(`<xsl:output encoding="ISO-8859-1" indent="no"/>${onRoot('<html><head/><body>é€<br/></body></html>')}`),
  });
  await post('tree', '<a/>').expect(200, '3');
  await post('own', '<a/>').expect(200, '%C3%A9%201.1');
  await post('guarded', '<a/>').expect(200, 'yes');
  await post('ascii', '<a/>').expect(200, '<?xml version="1.0" encoding="US-ASCII"?><a b="&#233;">&#233;</a>');
  await post('clash', '<a/>').expect(200, '<p:r xmlns:p="urn:1"><p:a xmlns:p_1="urn:2" p_1:b=""/></p:r>');
  // The C library's first number is always 0.
  expect(Number((await post('random', '<a/>')).text)).toBeGreaterThan(0);
  await post('typed', '<a/>').expect(200, 'truetrue');
  const { text } = await post('html', '<a/>').expect('Content-Type', 'text/html; charset=iso-8859-1');
  expect(text).toMatch(/^<html><head><meta [^>]*iso-8859-1"><\/head><body>.&#8364;<br><\/body><\/html>/);
});

it('refuses at load what no message could make work', async () => {
  const calls = (select, version) => sheet(onRoot(`\n${value(select)}`), version);
  const entity = (place) => `<!DOCTYPE xsl:stylesheet [<!ENTITY e SYSTEM "${place}">]>${sheet(onRoot('&e;'))}`;
  const refused = [
    [calls('1 +'), ':3: Error XPST0003'],
    [sheet('<xsl:include href="bad.xsl"/>'), 'bad.xsl:2: Error XTSE0010'],
    [sheet('<a>'), ':3: Opening and ending tag mismatch'],
    ['<order/>', ':1: it is no stylesheet'],
    [sheet('<xsl:include href="../b.xsl"/>'), ':2: ../b.xsl is not beside it'],
    [sheet('<xsl:import href="http://127.0.0.1:1/b.xsl"/>'), ':2: http://127.0.0.1:1/b.xsl is not beside it'],
    [sheet('<xsl:include href="loop.xsl"/>'), 'loop.xsl:2: loop.xsl leads back'],
    [entity('../outside.txt'), 'outside.txt is not beside it'],
    [entity('http://127.0.0.1:1/e'), 'http://127.0.0.1:1/e is not beside it'],
    [calls("document('none.xml')"), ':3: none.xml cannot be read'],
    [calls("document('broken.xml')"), 'broken.xml:1: '],
    [calls("document(concat(*, '.xml'))"), ':3: document() can read no file'],
    [calls('uuid:randomUUID()'), ':3: uuid:randomUUID() calls Java'],
    [calls('str:reverse(.)'), ':3: str:reverse() is not a known function'],
    [calls('str:tokenize()'), ':3: str:tokenize() does not take 0 arguments'],
    [calls("str:encode-uri(., true(), 'latin1')"), "knows only the encoding 'UTF-8'"],
    [calls('$none'), ':3: there is no variable or parameter $none'],
    [calls('none:a'), ':3: the prefix of none:a is not declared'],
    [calls("key('none', .)"), ':3: there is no key none'],
    [calls("format-number(1, '0', 'none')"), ':3: there is no decimal format none'],
    [calls("format-number(1, '0.0.0')"), ':3: "0.0.0" is no pattern for a number'],
    [sheet(`<xsl:param name="p"/>${onRoot(value('$p/a'))}`), ':2: $p is used as nodes'],
    [calls('string(.)/a'), ':3: there is a text, a number or a boolean where'],
    [
      calls('upper-case(str:concat(*))'),
      /concat\(\) of http:\/\/exslt.org\/strings is only for XSLT 1.0.*:3: upper-case\(\) is not/,
    ],
    [sheet('<xsl:variable name="a" select="$b"/><xsl:variable name="b" select="$a"/>'), 'is defined by itself'],
    [sheet('<xsl:param name="a"/>\n<xsl:variable name="a"/>'), ':3: $a is declared twice'],
    [sheet(onRoot('<xsl:call-template name="none"/>')), ':2: there is no template none'],
    [
      sheet('<xsl:template match="/" name="a"><xsl:call-template name="a"/></xsl:template>'),
      'calls itself without end',
    ],
    [sheet(onRoot('<a xsl:use-attribute-sets="none"/>')), ':2: there is no attribute set none'],
    [sheet(onRoot('<a><b/><xsl:attribute name="c"/></a>')), ':2: xsl:attribute comes after the content'],
    [sheet(onRoot('<xsl:element name="a b"/>')), ':2: "a b" is no name for an element'],
    [sheet(onRoot('<xsl:choose><xsl:otherwise/></xsl:choose>')), ':2: xsl:choose must hold'],
    [sheet(onRoot('<out:document href="a.xml"/>')), ':2: a stylesheet has one result, and writes no files'],
    [sheet(onRoot('<out:none/>')), ':2: the instruction none of http://exslt.org/common is not known'],
    [sheet('<xsl:output encoding="none"/>'), 'the encoding none of xsl:output is unknown'],
    [sheet(onRoot('<xsl:result-document href="a.xml"/>'), '2.0'), 'writes no files'],
    [calls("doc('none.xml')", '2.0'), ':3: none.xml cannot be read'],
    [calls("matches(., '(')", '2.0'), /:3: .*(regular expression|regex)/i],
    [sheet('<xsl:param name="shop" required="yes"/>', '2.0'), 'requires the parameter shop'],
  ];
  const files = {
    ...Object.fromEntries(refused.map(([text], at) => [`${at}.xsl`, text])),
    'bad.xsl': sheet(onRoot('<xsl:bad/>')),
    'loop.xsl': sheet('<xsl:include href="loop.xsl"/>'),
    'broken.xml': '<a>',
  };
  const proxies = refused.map((_, at) => [`p${at}`, { request: [{ xslt: `${at}.xsl` }] }]);
  const problems = await problemsOf(await projectWith(files, Object.fromEntries(proxies)));
  for (const [at, [, reason]] of refused.entries())
    expect.soft(problems.find((line) => line.includes(`proxies.p${at}.`)) ?? 'accepted').toMatch(reason);
  const unknownCharset = { xslt: { text: sheet('') }, contentType: 'text/xml; charset=none' };
  expect(await problemOf(unknownCharset)).toContain('the charset none of "contentType" is unknown');
});

it('runs XSLT 1.0 without the optional packages, and says which stylesheets need them', async () => {
  const hide = `const Module = require('node:module');
    const resolve = Module._resolveFilename;
    Module._resolveFilename = (name, ...more) => resolve(/^(saxon-js|xslt3)$/.test(name) ? 'not-installed' : name, ...more);`;
  const files = {
    'hide.cjs': hide,
    'a.xsl': sheet(TEXT + onRoot(value('round(*)'))),
    'b.xsl': sheet(onRoot(value('abs(*)'))),
  };
  const plain = await projectWith(files, { proxy: { request: [{ xslt: 'a.xsl' }] } });
  const later = await projectWith(files, { proxy: { request: [{ xslt: 'b.xsl' }] } });
  const env = { ...process.env, NODE_OPTIONS: `--require ${dirname(plain)}/hide.cjs` };
  const [{ http }, { stdout, stderr }] = await Promise.all([
    bridgeProcess(plain, { env }),
    replyway(['check', later], { env }),
  ]);
  await http.post('/').type('xml').send('<a>12.5</a>').expect(200, '13');
  expect(stdout + stderr).toContain('b.xsl:2: abs() is not XSLT 1.0; later versions need the optional packages');
});

it('refuses any other build of libxslt than the one whose inner functions it knows', () => {
  expect(() => moduleFrom(Buffer.concat([readBinary(), Buffer.of(0, 1, 0)]))).toThrow('not the version');
});
