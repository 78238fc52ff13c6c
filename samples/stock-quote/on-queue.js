import { serveOn } from '../queue-service.js';
import { answerGetQuote } from './quote.js';

await serveOn({ queue: 'SimpleStockQuoteService' }, 'text/xml', (request) => {
  const { status, xml } = answerGetQuote(request);
  return { status, body: xml };
});
