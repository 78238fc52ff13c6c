import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import soap from 'soap';
import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, folderWith } from '../support/bridges.js';
import { root, until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { envelope, proxyWith, SOAP11 } from './support.js';

const sample = join(root, 'samples/mediation');
const [wsdlText, schemaText] = ['wsdl', 'xsd'].map((type) => readFileSync(join(sample, `wsdl/quotes.${type}`), 'utf8'));
const request = [{ payload: 'served' }];

describeOn([ACTIVEMQ], 'a published WSDL', (site) => {
  it('lets a generated SOAP client call a Java service on a queue', async () => {
    const [queue, peer] = [unique('quotes'), await site.peer()];
    await peer.serve(queue, ({ text, properties }) => {
      const fields = `<symbol>${/symbol>(\w+)/.exec(text)[1]} ${properties.SOAPAction}</symbol><price>1.5</price>`;
      return { text: envelope(SOAP11, `<getQuoteResponse xmlns="urn:example:quotes">${fields}</getQuoteResponse>`) };
    });
    const wsdl = join(sample, 'wsdl/quotes.wsdl');
    const { url } = await bridgeOn(site, { quotes: { from: { http: '/quotes' }, to: { queue }, wsdl } });
    const [quote] = await (await soap.createClientAsync(`${url}/quotes?wsdl`)).getQuoteAsync({ symbol: 'ACME' });
    expect(quote).toEqual({ symbol: 'ACME "urn:getQuote"', price: 1.5 });
  });
});

it('serves while its URL is down, and publishes it and its imports once it is up', async () => {
  let isUp = false;
  const site = await backend(({ url }, response) => {
    if (!isUp) response.statusCode = 503;
    return url === '/a/service?wsdl' ? wsdlText : url === '/a/quotes.xsd' ? schemaText : '';
  });
  const { http, logs } = await proxyWith({ request, wsdl: `${site.url}/a/service?wsdl` });
  await until(() => logs.some(({ msg }) => /WSDL cannot be published yet.*answered 503/.test(msg)));
  await http.get('/').expect(200, 'served');
  expect((await http.get('/?wsdl').expect(502)).text).not.toContain(site.url);
  isUp = true;
  const { text } = await http.get('/q?WSDL').set('Host', 'a"b.example').set('X-Forwarded-Proto', 'https');
  expect(text.match(/ocation="[^"]*"/g)).toEqual([
    'ocation="https://a&quot;b.example/q?xsd=1"',
    'ocation="https://a&quot;b.example/q"',
  ]);
  expect((await http.get('/q?xsd=1')).text).toContain('name="getQuoteResponse"');
  await http.get('/q?xsd=2').expect(404);
});

it('takes an import from where it is told to, and publishes no file that is not a schema', async () => {
  const folder = await folderWith({ 'a.wsdl': wsdlText, 'quotes.xsd': '<passwords>s3cret</passwords>' });
  const source = join(folder, 'a.wsdl');
  await (await proxyWith({ request, wsdl: source })).http.get('/?xsd=1').expect(502);
  const { http } = await proxyWith({ request, wsdl: { source, imports: { 'quotes.xsd': schemaText } } });
  expect((await http.get('/?xsd=1')).text).toContain('name="getQuote"');
});

it('does not let a remote WSDL import a file or another site', async () => {
  const other = await backend(() => schemaText);
  const locations = [`file://${join(sample, 'wsdl/quotes.xsd')}`, other.url];
  for (const location of locations) {
    const site = await backend(() => wsdlText.replace('quotes.xsd', location));
    const { http } = await proxyWith({ request, wsdl: site.url });
    await http.get('/?xsd=1').expect(404);
  }
  expect(other.requests).toEqual([]);
});

it('runs the sample', async () => {
  const { http, url } = await bridgeFor(join(sample, 'replyway.yaml'), { port: 0, adminPort: 0 });
  await http.get('/quotes/ACME').expect(200, { symbol: 'ACME', price: 42.5 });
  await http.get('/quotes/acme').expect(400);
  expect((await http.get('/quotes/NONE').expect(404)).body.detail).toBe('NONE is not listed');
  const [quote] = await (await soap.createClientAsync(`${url}/services/Quotes?wsdl`)).getQuoteAsync({ symbol: 'ACME' });
  expect(quote.price).toBe(42.5);
});
