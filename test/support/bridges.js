import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pino } from 'pino';
import supertest from 'supertest';
import { onTestFinished } from 'vitest';
import { startBridge } from '../../src/index.ts';
import { spawnBridge } from './bridge-process.js';
import { until } from './processes.js';

/** A whole configuration on free ports. `broker` is a site, a URL or a broker's settings. */
export function configWith(broker, proxies, more = {}) {
  const settings = typeof broker === 'string' || broker?.peer ? { url: broker.url ?? broker } : broker;
  return {
    shutdownGrace: '1s',
    ...more,
    http: { port: 0, ...more.http },
    admin: { port: 0, ...more.admin },
    brokers: { ...(settings && { default: settings }), ...more.brokers },
    proxies,
  };
}

/** A bridge in this process, closed when the test ends. It has `http` for supertest, its `logs` and its `seen` events. */
export async function bridgeFor(config, { waitUntilReady = true, ...options } = {}) {
  const logs = [];
  const logger = pino({ level: 'debug' }, { write: (line) => logs.push(JSON.parse(line)) });
  const bridge = await startBridge(config, { logger, ...options });
  onTestFinished(() => bridge.close());
  const seen = { ended: [], retry: [], deadLetter: [], strayReply: [] };
  for (const [event, list] of Object.entries(seen)) bridge.events.on(event, (detail) => list.push(detail));
  const ready = () =>
    until(() => bridge.problems().length === 0).catch(() =>
      Promise.reject(new Error(`not ready: ${bridge.problems()}`)),
    );
  if (waitUntilReady) await ready();
  return Object.assign(bridge, {
    logs,
    seen,
    ready,
    http: supertest(bridge.url ?? ''),
    admin: supertest(bridge.adminUrl ?? ''),
  });
}

export const bridgeOn = (broker, proxies, more) => bridgeFor(configWith(broker, proxies, more));

/** A folder that is removed when the test ends, holding `files` by name. */
export async function folderWith(files = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'replyway-test-'));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
  return folder;
}

/** The built command as a process of its own, killed when the test ends. `config` is an object or a file. */
export async function bridgeProcess(config, options) {
  const file =
    typeof config === 'string'
      ? config
      : join(await folderWith({ 'config.json': JSON.stringify(config) }), 'config.json');
  const bridge = await spawnBridge(file, options);
  onTestFinished(() => bridge.stop());
  return Object.assign(bridge, { file, http: supertest(bridge.url ?? ''), admin: supertest(bridge.adminUrl) });
}

/**
 * An HTTP backend, closed when the test ends. `answer` gets `{ method, url, headers, body, text }` and the response;
 * what it returns is sent as text. By default it echoes the body and its type.
 */
export async function backend(answer, { port = 0, tls, streams = false } = {}) {
  const requests = [];
  const sockets = new Set();
  const onRequest = async (request, response) => {
    const body = streams ? undefined : await buffer(request).catch(() => undefined);
    const { method, url, headers } = request;
    const seen = { method, url, headers, body, text: body?.toString(), stream: request };
    requests.push(seen);
    if (!answer)
      return response.writeHead(200, headers['content-type'] && { 'content-type': headers['content-type'] }).end(body);
    const text = await answer(seen, response);
    if (typeof text === 'string') response.setHeader('content-type', 'text/plain').end(text);
  };
  const server = tls ? https.createServer(tls, onRequest) : http.createServer(onRequest);
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen({ port, host: '127.0.0.1', backlog: 4096 }), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`, requests, sockets, server, close };
}

/** A promise that the test resolves, to hold something until it is ready. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** Holds each caller until `count` have come, then lets them go last first. */
export function reversingBarrier(count) {
  const waiting = [];
  return () =>
    new Promise((resolve) => {
      if (waiting.unshift(resolve) === count) waiting.forEach((release) => release());
    });
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
