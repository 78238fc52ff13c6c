import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { startBridge } from '../dist/index.js';

/**
 * Stands in for a Java service on `{ queue }` or `{ topic }`. `answer` gives the `body` of each reply, and may give a `status`.
 * It is an HTTP handler behind a bridge of its own, so that the samples need no JMS client.
 */
export async function serveOn(from, contentType, answer) {
  const server = createServer(async (request, response) => {
    const { status = 200, body } = answer(await text(request));
    response.writeHead(status, { 'Content-Type': contentType }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = {
    brokers: { default: { url: process.env.BROKER_URL ?? 'tcp://localhost:61616' } },
    proxies: { service: { from, to: { http: `http://127.0.0.1:${server.address().port}` } } },
  };
  await startBridge(config, { listen: false });
  console.log(`Serving ${from.queue ?? from.topic}`);
}
