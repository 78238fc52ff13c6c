import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { answerGetQuote } from './quote.js';

/** The stock quote service, as SOAP over HTTP. */
export async function serveQuotes(port, host = '127.0.0.1') {
  const server = createServer(async (request, response) => {
    const { status, xml } = answerGetQuote(await text(request).catch(() => ''));
    response.writeHead(status, { 'Content-Type': 'text/xml; charset=utf-8' }).end(`${xml}\n`);
  });
  await once(server.listen(port, host), 'listening');
  return { server, url: `http://${host}:${server.address().port}/services/SimpleStockQuoteService` };
}
