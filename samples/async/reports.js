import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';

const { PORT = 9001, SECONDS = 5 } = process.env;
let reports = 0;

// Each report has a new number, which shows whether a request ran again.
const server = createServer(async (request, response) => {
  const subject = await text(request);
  await pause(SECONDS * 1000);
  response.setHeader('Content-Type', 'text/plain').end(`report ${++reports} on ${subject}\n`);
});
server.listen(PORT, '127.0.0.1', () => console.log(`Serving http://127.0.0.1:${server.address().port}`));
