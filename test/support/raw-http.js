import { connect } from 'node:net';
import { onTestFinished } from 'vitest';
import { until } from './processes.js';

/** Writes exactly `text`, which no HTTP client would. `status()` resolves with the first response's code. */
export function rawRequest(url, text) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => undefined);
  onTestFinished(() => socket.destroy());
  let received = '';
  socket.on('data', (chunk) => (received += chunk)).write(text);
  return { socket, status: async () => Number((await until(() => /^HTTP\/1.1 (\d+)/.exec(received)))[1]) };
}
