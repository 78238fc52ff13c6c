import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { proxyWith } from './support.js';

it('lets a refused caller finish a slow upload, and cuts off one that has stopped', async () => {
  const { url } = await proxyWith({ request: ['respond'], limits: { maxBody: '10B' } });
  const head = (length) => `POST / HTTP/1.1\r\nHost: x\r\nContent-Length: ${length}\r\n\r\n`;
  const [slow, stopped] = [0, 1].map(() => connect(new URL(url).port, '127.0.0.1').setEncoding('latin1'));
  onTestFinished(() => [slow, stopped].forEach((socket) => socket.destroy()));
  let answers = '';
  const cutOff = once(stopped.resume(), 'close');
  const ended = once(
    slow.on('data', (part) => (answers += part)),
    'close',
  );
  for (const socket of [slow, stopped]) socket.write(head(12));
  for (let sent = 0; sent < 12; sent++) slow.write(await pause(500, 'x'));
  slow.write('GET / HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n');
  await Promise.all([cutOff, ended]);
  expect(answers.match(/HTTP\/1.1 \d+/g)).toEqual(['HTTP/1.1 413', 'HTTP/1.1 200']);
});

it('lets a caller that wants its connection closed finish its upload before it reads the refusal', async () => {
  const { url } = await proxyWith({ request: ['respond'], limits: { maxBody: '10B' } });
  const [socket, body] = [connect(new URL(url).port, '127.0.0.1'), Buffer.alloc(30e6)];
  socket.write(`POST / HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: ${body.length}\r\n\r\n`);
  await new Promise((resolve, reject) => socket.on('error', reject).write(body, resolve));
  expect(await text(socket)).toMatch(/^HTTP\/1.1 413 .*"kind":"too-large"/s);
});
