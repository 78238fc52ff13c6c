// Stylesheets in the habits of those that ESBs run, for comparing Replyway with the JDK.

const NAMESPACES = {
  o: 'urn:orders',
  soap: 'http://schemas.xmlsoap.org/soap/envelope/',
  exsl: 'http://exslt.org/common',
  str: 'http://exslt.org/strings',
  date: 'http://exslt.org/dates-and-times',
  math: 'http://exslt.org/math',
  set: 'http://exslt.org/sets',
  xalan: 'http://xml.apache.org/xalan',
  codes: 'a table of codes',
};
const DECLARATIONS = Object.entries(NAMESPACES).map(([prefix, uri]) => `xmlns:${prefix}="${uri}"`);

const sheet = (top, more = '') =>
  `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" ${DECLARATIONS.join(' ')}
    exclude-result-prefixes="${Object.keys(NAMESPACES).join(' ')}" ${more}>${top}</xsl:stylesheet>`;
const onOrder = (content) =>
  `<xsl:template match="/"><xsl:for-each select="//o:order">${content}</xsl:for-each></xsl:template>`;
const value = (select) => `<xsl:value-of select="${select}"/>`;
/** Text with the value of each expression on a line. */
const values = (selects, top = '') =>
  sheet(`<xsl:output method="text"/>${top}${onOrder(selects.map(value).join('<xsl:text>&#10;</xsl:text>'))}`);
const each = (select, content) => `<xsl:for-each select="${select}">${content}</xsl:for-each>`;
const list = (select, sorts = '') => `<list>${each(select, `${sorts}<i>${value('.')}</i>`)}</list>`;
const IDENTITY =
  '<xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>';

export const ORDER = `<soap:Envelope xmlns:soap="${NAMESPACES.soap}"><soap:Header/><soap:Body>
<o:order xmlns:o="urn:orders" id="12345678901" placed="2024-02-29T23:15:07+05:30">
  <!-- from the shop -->
  <o:customer vip="true">  Zoë   "Z" O'Neil &amp; Søn </o:customer>
  <o:note><![CDATA[<b>by 5 €</b>]]> -- or later-</o:note>
  <o:tags>red, green,,blue</o:tags>
  <o:empty/>
  <o:line sku="b2" group="fruit"><o:name>banana</o:name><o:price>12.5</o:price><o:count>3</o:count></o:line>
  <o:line sku="A1" group="tools"><o:name>Zange</o:name><o:price>1.14</o:price><o:count>10</o:count></o:line>
  <o:line sku="c3" group="fruit"><o:name>Äpfel</o:name><o:price> 0.1 </o:price><o:count>2</o:count></o:line>
  <o:line sku="D4" group="ships"><o:name>Banana</o:name><o:price>2500000000.75</o:price><o:count>2</o:count></o:line>
</o:order></soap:Body></soap:Envelope>`;

/** Every stylesheet is given these. */
export const PARAMETERS = { shop: `it's "ours" <&>`, rate: '0.19' };

/** The files that the stylesheets refer to. */
export const BESIDE = {
  'lib/base.xsl': sheet(`<xsl:variable name="source" select="'base'"/>
    <xsl:template match="o:name"><base from="{$source}">${value('.')}</base></xsl:template>`),
  'lib/other.xsl': sheet('<xsl:template match="o:name"><other><xsl:apply-imports/></other></xsl:template>'),
  'lib/groups.xsl': sheet(
    `<xsl:template name="group">${value("document('groups.xml')/*/g[@id = current()/@group]")}</xsl:template>`,
  ),
  'lib/groups.xml': Buffer.from(
    '<?xml version="1.0" encoding="ISO-8859-1"?><l><g id="fruit">Früchte</g></l>',
    'latin1',
  ),
  'names.ent': '<!ENTITY company "Acme &#38;#38; Co">',
};

const WORDS = [
  ...'New York|Newark|new-york|NewYork|New  York|New- York|New -York|A-10|A1|A-2|A 3|-5|4| z|co-op|coop|co op|cöop|é a|e a|éa'.split(
    '|',
  ),
  ...[...'_,;:!?/.`^~\'"()[]{}§@$€£*\\#%+=>|°1b'].map((sign) => `a${sign}c`),
];

const PATTERNS = [
  ...[
    '0',
    '#',
    '0.00',
    '#.##',
    '#.00',
    '.##',
    '0.',
    '000000.000',
    '#,##0.00',
    '#,###',
    '#,##,##0.0#',
    '0.############',
  ],
  ...['0%', '0.0‰', '$#,##0.00;($#,##0.00)', '+0;-0', '0.00 kg', "'#'0 o''clock", '0.00E0', '##0.##E00', '00.#E0'],
];
const NUMBERS = [
  0, 0.5, 1.5, 2.5, 0.125, 0.375, 1.005, 2.675, 8.345, 0.045, 0.0004, 9.995, 99.5, 999.9999, 12.5, 1234567.891,
];
const NUMBER_LIST = [...NUMBERS, -0.001, -2.5, -1234.565, 1234567890123, 0.000001234, 'x'].join(' ');

export const CASES = {
  'rounds and formats the value of a node': values([
    ...['round(o:line/o:price)', 'floor(o:line/o:price)', 'ceiling(o:line/o:price)', 'round(-2.5)', 'round(o:empty)'],
    ...[
      "format-number(o:line/o:price, '0.00')",
      "format-number(o:missing, '0.00')",
      "substring('abcdef', o:line/o:count)",
    ],
  ]),
  'writes every digit of a number, and no exponent': values([
    ...['number(@id)', '@id + 1', '@id * 1000000', 'sum(o:line/o:price)', 'o:line[4]/o:price * o:line[4]/o:count'],
    ...['0.1 + 0.2', '1 div 3', '1 div 1000000', '1 div 30000000', '1 div 0', '-1 div 0', '0 div 0', '7 mod -3'],
    ...["concat('n', 3000000000)", 'string-length(1234567890123456)', 'number(1000000) * 1000000 * 1000000 * 10000'],
  ]),
  'reads a decimal as the nearest double': values([
    ...['number(o:line[2]/o:price)', '1.14', 'o:line[2]/o:price = 1.14', 'o:line[o:price = 1.14]/@sku', '4.35 * 100'],
    ...[
      "number('1.0E7')",
      "number('+5')",
      "number('1,5')",
      "number('')",
      "number('.5')",
      "number('0.1234567890123456789')",
    ],
  ]),
  "formats numbers by Java's patterns": sheet(`<xsl:output method="text"/>
    <codes:patterns>${PATTERNS.map((pattern) => `<p>${pattern}</p>`).join('')}</codes:patterns>
    <xsl:template match="/">${each(
      `str:tokenize('${NUMBER_LIST}')`,
      `<xsl:variable name="n" select="number(.)"/>${each(
        "document('')/*/codes:patterns/p",
        `${value("concat($n, ' as ', ., ': ', format-number($n, string(.)))")}<xsl:text>&#10;</xsl:text>`,
      )}`,
    )}</xsl:template>`),
  'formats numbers with the symbols of a country': values(
    [
      "format-number(o:line[4]/o:price, '#.##0,00', 'de')",
      "format-number(o:empty, '0', 'de')",
      "format-number(o:empty, '0')",
    ],
    '<xsl:decimal-format name="de" decimal-separator="," grouping-separator="." NaN="?"/><xsl:decimal-format NaN="0"/>',
  ),
  'takes parameters, and keeps the default of any other': values(
    ['$shop', '100 * $rate', '$region', 'string-length($unset)'],
    `<xsl:param name="shop"/><xsl:param name="rate" select="0"/><xsl:param name="region">north</xsl:param><xsl:param name="unset"/>`,
  ),
  'copies a message but for some of its parts': sheet(`${IDENTITY}<xsl:template match="soap:Header|o:empty|@vip"/>
    <xsl:template match="o:line[o:count > 2]/o:name/text()">${value("translate(., 'abn', 'ABN')")}</xsl:template>`),
  'takes the namespaces off': sheet(`<xsl:strip-space elements="*"/><xsl:output omit-xml-declaration="yes"/>
    <xsl:template match="*"><xsl:element name="{local-name()}"><xsl:copy-of select="@*"/><xsl:apply-templates/></xsl:element></xsl:template>`),
  'moves a body into another namespace and envelope': sheet(`<xsl:output indent="yes" xalan:indent-amount="2"/>
    <xsl:template match="/"><e:Envelope xmlns:e="http://www.w3.org/2003/05/soap-envelope"><e:Body>
      <xsl:apply-templates select="*/soap:Body/*"/></e:Body></e:Envelope></xsl:template>
    <xsl:template match="o:*"><xsl:element name="n:{local-name()}" namespace="urn:new"><xsl:apply-templates select="*|text()[normalize-space()]"/></xsl:element></xsl:template>`),
  'declares a prefix that only a value uses': sheet(
    onOrder('<xsl:if test="o:line"><party xsi:type="tns:Person"/></xsl:if>'),
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:tns="urn:types"',
  ),
  'leaves out a prefix that an element excludes': sheet(
    '<xsl:template match="/"><a xsl:exclude-result-prefixes="tns"><b/></a></xsl:template>',
    'xmlns:tns="urn:types"',
  ),
  'groups by a key': sheet(
    `<xsl:key name="lines" match="o:line" use="@group"/>${onOrder(
      `<groups>${each(
        "o:line[generate-id() = generate-id(key('lines', @group)[1])]",
        `<group name="{@group}" at="{position()}/{last()}" count="{sum(key('lines', @group)/o:count)}"/>`,
      )}</groups>`,
    )}`,
  ),
  'sorts text as a dictionary does, and numbers by size': sheet(
    onOrder(`<r>${list('o:line/o:name', '<xsl:sort/>')}${list('o:line/@sku', '<xsl:sort order="descending"/>')}
      ${list('o:line/o:name', '<xsl:sort case-order="upper-first"/>')}${list('o:line/o:name', '<xsl:sort lang="sv"/>')}
      ${list('o:line/@sku', '<xsl:sort select="../o:count" data-type="number"/><xsl:sort select="../o:name" order="descending"/>')}</r>`),
  ),
  'sorts text with spaces, hyphens and other signs': sheet(
    `<xsl:variable name="words">${WORDS.map((word) => `<w><xsl:text>${word}</xsl:text></w>`).join('')}</xsl:variable>
    ${onOrder(list('exsl:node-set($words)/w', '<xsl:sort/>'))}`,
  ),
  'writes CSV, with a comment in its header': sheet(`<xsl:output method="text" encoding="ISO-8859-1"/>
    <xsl:template match="/">sku;name<!-- the header -->
${each('//o:line', `${value("concat(@sku, ';', o:name)")}<xsl:if test="position() != last()"><xsl:text>&#13;&#10;</xsl:text></xsl:if>`)}</xsl:template>`),
  'writes JSON, escaping by recursion': sheet(`<xsl:output method="text" media-type="application/json"/>
    ${onOrder(`{"name":"<xsl:call-template name="escape"><xsl:with-param name="text" select="normalize-space(o:customer)"/></xsl:call-template>"}`)}
    <xsl:template name="escape"><xsl:param name="text"/><xsl:choose>
      <xsl:when test="contains($text, '&quot;')">${value("substring-before($text, '&quot;')")}\\"<xsl:call-template name="escape">
        <xsl:with-param name="text" select="substring-after($text, '&quot;')"/></xsl:call-template></xsl:when>
      <xsl:otherwise>${value('$text')}</xsl:otherwise></xsl:choose></xsl:template>`),
  'pads by a recursion that is a thousand deep': sheet(`<xsl:output method="text"/>
    ${onOrder('<xsl:call-template name="pad"><xsl:with-param name="n" select="1000"/></xsl:call-template>')}
    <xsl:template name="pad"><xsl:param name="n"/><xsl:if test="$n > 0"><xsl:call-template name="pad">
      <xsl:with-param name="n" select="$n - 1"/></xsl:call-template>${value('$n mod 10')}</xsl:if></xsl:template>`),
  'works in two passes': sheet(
    onOrder(`<xsl:variable name="amounts">${each('o:line', `<a>${value('o:price * o:count')}</a>`)}</xsl:variable>
      <r exslt="{sum(exsl:node-set($amounts)/a)}" xalan="{count(xalan:nodeset($amounts)/a)}"><xsl:copy-of select="$amounts"/></r>`),
  ),
  'asks before it calls an extension': sheet(
    onOrder(`<xsl:variable name="tree"><a/></xsl:variable><r><xsl:choose>
      <xsl:when test="function-available('exsl:node-set')">${value('count(exsl:node-set($tree)/a)')}</xsl:when>
      <xsl:otherwise>none</xsl:otherwise></xsl:choose></r>`),
  ),
  "splits text with EXSLT's strings": sheet(
    onOrder(`<r padding="{str:padding(5, '-')}" aligned="{str:align('ab', '00000', 'right')}" joined="{str:concat(o:line/@sku)}">
      ${list("str:tokenize(o:tags, ', ')")}${list('str:tokenize(o:customer)')}${list("str:split(o:tags, ', ')")}</r>`),
  ),
  "reads dates with EXSLT's": values([
    ...[
      'year',
      'month-in-year',
      'day-in-month',
      'day-in-year',
      'day-in-week',
      'month-name',
      'day-abbreviation',

      'hour-in-day',
    ].map((name) => `date:${name}('2024-02-29T13:15:07')`),
    ...["date:format-date(string(@placed), 'dd.MM.yyyy HH:mm')", "date:format-date('2024-03-01', 'EEE, d MMM yy')"],
    ...[
      "date:format-date('soon', 'yyyy')",
      "date:format-date('10:11:12', 'HH mm')",
      "translate(substring(date:date-time(), 1, 19), '123456789', '000000000')",
    ],
  ]),
  "uses EXSLT's math and sets": values([
    ...[
      'math:max(o:line/o:price)',
      'math:min(o:line/o:count)',
      'math:abs(-2.5)',
      'math:power(2, 40)',
      'math:highest(o:line/o:count)/../@sku',
    ],
    ...[
      'count(set:distinct(o:line/@group))',
      'count(set:difference(o:line, o:line[1]))',
      'set:has-same-node(o:line, *[last()])',
    ],
  ]),
  'imports, includes and overrides': sheet(`<xsl:import href="lib/base.xsl"/><xsl:include href="lib/groups.xsl"/>
    <xsl:variable name="source" select="'main'"/>
    ${onOrder(`<r>${each('o:line', '<xsl:apply-templates select="o:name"/><xsl:call-template name="group"/>')}</r>`)}
    <xsl:template match="o:name"><main><xsl:apply-imports/></main></xsl:template>`),
  'applies only the imports of its own module':
    sheet(`<xsl:import href="lib/base.xsl"/><xsl:import href="lib/other.xsl"/>
    ${onOrder('<xsl:apply-templates select="o:line[1]/o:name"/>')}`),
  'has entities of its own': `<!DOCTYPE xsl:stylesheet [<!ENTITY nbsp "&#160;"><!ENTITY % names SYSTEM "names.ent">%names;]>
    ${sheet(onOrder('<r by="&company;">a&nbsp;b</r>'))}`,
  'matches by a variable, a mode and a priority': sheet(`<xsl:variable name="wanted" select="'fruit'"/>
    ${onOrder('<r><xsl:apply-templates select="o:line" mode="m"/></r>')}
    <xsl:template match="o:line[@group = $wanted]" mode="m"><fruit><xsl:number format="a) "/><xsl:number format="001"/></fruit></xsl:template>
    <xsl:template match="o:line[last()]" mode="m" priority="2"><last><xsl:number value="1234567" grouping-separator="," grouping-size="3"/></last></xsl:template>
    <xsl:template match="*" mode="m"><other><xsl:number format="I"/></other></xsl:template>`),
  'wraps XML in CDATA, and unwraps it': sheet(
    `<xsl:output cdata-section-elements="raw"/>${onOrder(
      `<r><raw>${value('o:note')}</raw><xsl:value-of select="o:note" disable-output-escaping="yes"/>
      <xml><xsl:text disable-output-escaping="yes">&lt;![CDATA[</xsl:text><a/><xsl:text disable-output-escaping="yes">]]&gt;</xsl:text></xml></r>`,
    )}`,
  ),
  'puts a value in a comment': sheet(onOrder(`<r><xsl:comment>${value('o:note')}</xsl:comment></r>`)),
  'writes references for what its encoding lacks':
    sheet(`<xsl:output encoding="ISO-8859-1" cdata-section-elements="raw" standalone="yes"/>
    ${onOrder(`<r note="{o:note}">${value('concat(o:customer, o:note)')}😀<raw>${value('o:note')}</raw></r>`)}`),
  'writes UTF-16': sheet(`<xsl:output encoding="UTF-16"/>${onOrder(`<r>${value('o:note')}</r>`)}`),
  'takes attributes from a set, which sees no local variable': sheet(`<xsl:variable name="v" select="'global'"/>
    <xsl:attribute-set name="s"><xsl:attribute name="v">${value('$v')}</xsl:attribute></xsl:attribute-set>
    ${onOrder(`<xsl:variable name="v" select="'local'"/><r xsl:use-attribute-sets="s" own="{$v}"/>`)}`),
  'follows an attribute into its element': values(['name(o:line/@sku/following::*)']),
  'is one element of the result': `<total xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">${value("count(//*[local-name() = 'line'])")}</total>`,
};
