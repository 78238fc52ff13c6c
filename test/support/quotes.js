import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { root, startProcess } from './processes.js';

export const GET_QUOTE = readFileSync(join(root, 'samples/stock-quote/getQuote.xml'), 'utf8');
export const QUOTE = /<symbol>IBM<\/symbol><last>\d+\.\d\d<\/last>/;
export const ANY_PORTS = ['--port', '0', '--admin-port', '0'];

export async function expectQuoteFrom(url) {
  const request = { method: 'POST', headers: { 'Content-Type': 'text/xml' }, body: GET_QUOTE };
  expect(await (await fetch(`${url}/services/StockQuoteProxy`, request)).text()).toMatch(QUOTE);
}

/** Runs a program until the test ends, and resolves with what `ready` matched in its output. */
export function runUntil(ready, [command, ...args], env, cwd = root) {
  const started = startProcess(command, args, { cwd, env: { ...process.env, ...env } });
  onTestFinished(() => started.stop('SIGTERM'));
  return started.printed(ready);
}

/** Starts the sample service over HTTP, and resolves with its URL. */
export async function quoteService() {
  return (await runUntil(/Serving (\S+)\n/, [process.execPath, 'samples/stock-quote/over-http.js'], { PORT: 0 }))[1];
}
