import { serveQuotes } from './server.js';

const { url } = await serveQuotes(Number(process.env.PORT ?? 9000), process.env.HOST);
console.log(`Serving ${url}`);
