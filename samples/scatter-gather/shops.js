import { priceOf } from '../stock-quote/quote.js';
import { serveOverStomp } from '../stomp-service.js';

for (const shop of ['north', 'south', 'west']) {
  serveOverStomp('/topic/Prices', (product) => `${shop}: ${priceOf(shop + product)}`);
}
