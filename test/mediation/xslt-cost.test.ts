// A stylesheet that is sure to end soon runs on the main thread for a small message. Any other must never run there.
import { describe, expect, it } from 'vitest';
import { DocumentReader } from '../../src/mediation/documents.ts';
import { gatherStylesheet } from '../../src/mediation/engines/xslt/index.ts';
import { costIn } from '../../src/mediation/engines/xslt/stylesheet.ts';
import { proxyWith } from './support.js';

const sheet = (content, attributes = '') =>
  `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:p="urn:a" xmlns:q="urn:a" xmlns:str="http://exslt.org/strings" ${attributes}><xsl:output omit-xml-declaration="yes"/>${content}</xsl:stylesheet>`;
const template = (match, content) => `<xsl:template match="${match}">${content}</xsl:template>`;
const each = (select, content) => `<xsl:for-each select="${select}">${content}</xsl:for-each>`;
const apply = (select) => `<xsl:apply-templates select="${select}"/>`;
const value = (select) => `<xsl:value-of select="${select}"/>`;
const variable = (name, select) => `<xsl:variable name="${name}" select="${select}"/>`;
const IDENTITY = template('@*|node()', `<xsl:copy>${apply('@*|node()')}</xsl:copy>`);

async function costOf(text) {
  const reader = new DocumentReader({ directory: '.', source: { text }, imports: {} });
  await gatherStylesheet(reader);
  return costIn(reader.documents);
}

describe('the cost of a stylesheet', () => {
  it.each(
    Object.entries({
      'a loop over lines': template('/order', each('line', '<item code="{sku}" of="{../@id}" sum="{price * count}"/>')),
      'loops within loops': template('/', each('//line', each('part/detail[@kind = 1]', value('.')))),
      'the identity, with an exception': IDENTITY + template('secret', ''),
      'templates for different children': template('a', apply('head') + apply('p:line|@*')),
      'a path from the document': template('/', apply('/order/line') + apply('/order/line')),
      'a look-up by a variable': template('line', variable('v', 'sku') + value('/order/rate[@sku = $v]')),
    }),
  )('is bounded for %s', async (_name, content) => {
    expect(await costOf(sheet(content))).toBe('quadratic');
  });

  const doubling = Array.from({ length: 30 }, (_, n) => variable(`v${n + 1}`, `concat($v${n}, $v${n})`)).join('');

  it.each(
    Object.entries({
      'a template that calls one':
        '<xsl:template name="t" match="/"><xsl:if test="a"><xsl:call-template name="t"/></xsl:if></xsl:template>',
      'a template that is applied to its own node': template('a', apply('.')),
      'a template that is applied to its parent': template('a', apply('b/..')),
      'a template that starts again at the top': template('/a', apply('/a')),
      'the document applied again': template('/', apply('/')),
      'a child that is visited twice': template('a', apply('a') + apply('a[1]')),
      'a child that is visited by name and by wildcard': template('a', apply('a') + '<xsl:apply-templates/>'),
      'a child that is visited under two prefixes': template('p:a', apply('p:a') + apply('q:a')),
      'a grandchild that is visited twice': template('a', apply('a|a/a')),
      'templates applied to all below': template('a', apply('.//a')),
      'templates applied in a loop': template('/a', each('/', apply('*'))),
      'a loop over everything, for each node': template('/', each('//a', each('//a', 'x'))),
      'a loop over siblings, for each node': template('a', each('../a', 'x')),
      'a loop over what a loop has made': template(
        '/',
        `<xsl:variable name="v">${each('//a', '<xsl:copy-of select="/"/>')}</xsl:variable>${value('$v')}`,
      ),
      'a parameter that grows on the way down': template(
        'a',
        '<xsl:param name="t"/><xsl:apply-templates><xsl:with-param name="t" select="concat($t, $t)"/></xsl:apply-templates>',
      ),
      'variables that double': variable('v0', '.') + doubling + template('/', value('$v30')),
      'a predicate that reads the whole message': template('a', value('/a/a[count(/a/a) > 1]')),
      'the same behind an operator': template('a', value('/a/a[@b and /a/a]')),
      'the same through a variable': template('a', variable('v', '/a') + value('/a/a[$v/a]')),
      'the same in an attribute': template('a', '<b c="{/a/a[../a]}"/>'),
      'the same in a pattern': template('a[//a]', 'x'),
      'an axis that leads sideways': template('a', value('following::a/preceding::a')),
      'a function that makes a long text': template('/', value('str:padding(/a)')),
      'a line for the log': template('/', '<xsl:message>seen</xsl:message>'),
    }),
  )('is unbounded for %s', async (_name, content) => {
    expect(await costOf(sheet(content))).toBe('unbounded');
  });

  it('is unbounded for extension elements, and for a later version', async () => {
    expect(await costOf(sheet(IDENTITY, 'extension-element-prefixes="str"'))).toBe('unbounded');
    expect(await costOf(sheet(IDENTITY).replace('1.0', '3.0'))).toBe('unbounded');
  });
});

it('gives the same result for a small message as for a large one, also at the deepest nesting', async () => {
  const nested = (content, levels) => '<xsl:if test="1">'.repeat(levels) + content + '</xsl:if>'.repeat(levels);
  const text = sheet(template('a', nested(`<xsl:copy>${apply('a')}</xsl:copy>`, 8)));
  expect(await costOf(text)).toBe('quadratic');
  const bridge = await proxyWith({ request: [{ xslt: { text } }, 'respond'] });
  const deep = `${'<a>'.repeat(199)}<a/>${'</a>'.repeat(199)}`;
  for (const padding of ['', ' '.repeat(5000)]) {
    expect((await bridge.post('application/xml', deep + padding)).text).toBe(deep);
    const refusal = await bridge.post('application/xml', `<a>${deep}</a>${padding}`);
    expect([refusal.status, refusal.body.detail]).toEqual([400, expect.stringContaining('200 levels deep')]);
  }
});
