import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const root = fileURLToPath(new URL('../..', import.meta.url));

export const run = (command, args, options) => promisify(execFile)(command, args, { maxBuffer: 2 ** 26, ...options });

/** Ports below the range that the system hands out, so that a restarted server finds its own still free. */
export async function freePorts(count) {
  const servers = [];
  while (servers.length < count) {
    const server = createServer().listen(10_000 + Math.floor(Math.random() * 20_000), '127.0.0.1');
    await once(server, 'listening').then(
      () => servers.push(server),
      () => undefined,
    );
  }
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Resolves with the first truthy result of `condition`. One that throws is tried again. */
export async function until(
  condition,
  what = String(condition),
  timeout = Number(process.env.TEST_PATIENCE ?? 30_000),
) {
  const giveUpAt = performance.now() + timeout;
  for (let cause; ; await pause(20)) {
    try {
      const result = await condition();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    if (performance.now() > giveUpAt) throw new Error(`gave up waiting for ${what}`, { cause });
  }
}

const children = new Set();
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

/** A child process whose output is kept. It is killed by its id when this process exits. */
export function startProcess(command, args, options) {
  const child = spawn(command, args, options);
  const started = {
    child,
    output: '',
    exited: new Promise((resolve) => {
      child.on('close', (code, signal) => resolve(code ?? signal));
      child.on('error', (error) => resolve(error.message));
    }),
    async stop(signal = 'SIGKILL') {
      child.kill(signal);
      return started.exited;
    },
    /** Resolves with the match once the output has one, and rejects if the process ends first. */
    async printed(pattern, timeout = 120_000) {
      const match = await until(
        () => pattern.exec(started.output) ?? !children.has(child),
        `${command} to print ${pattern}`,
        timeout,
      );
      if (match === true) throw new Error(`${command} ended (${await started.exited}):\n${started.output}`);
      return match;
    },
  };
  children.add(child);
  void started.exited.then(() => children.delete(child));
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text) => {
      started.output += text;
      if (started.output.length > 4e6) started.output = started.output.slice(-2e6);
    });
  }
  return started;
}
