import { serveOn } from '../queue-service.js';
import { priceOf } from '../stock-quote/quote.js';

for (const shop of ['north', 'south', 'west']) {
  await serveOn({ topic: 'Prices' }, 'text/plain', (product) => ({ body: `${shop}: ${priceOf(shop + product)}` }));
}
