// Serves the default configuration with the sample service behind it. `npm start` runs this.
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { startBridge } from 'replyway';
import { serveQuotes } from './stock-quote/server.js';

const { values } = parseArgs({ options: { port: { type: 'string' }, 'admin-port': { type: 'string' } } });
const quotes = await serveQuotes(0);
const bridge = await startBridge(fileURLToPath(new URL('../config/replyway.yaml', import.meta.url)), {
  port: values.port && Number(values.port),
  adminPort: values['admin-port'] && Number(values['admin-port']),
  environment: { QUOTE_SERVICE: quotes.url, ...process.env },
}).catch((error) => {
  console.error(error.message);
  process.exit(1);
});

console.log(`
Replyway is running. This SOAP call crosses a queue and comes back with a quote:

  curl -H 'Content-Type: text/xml' -d @samples/stock-quote/getQuote.xml ${bridge.url}/services/StockQuoteProxy

The console is at ${bridge.adminUrl}. Press Ctrl+C to stop.
`);

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => bridge.close().then(() => quotes.server.close()));
}
