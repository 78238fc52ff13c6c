import { join } from 'node:path';
import { root, run, startProcess, until } from './processes.js';

export const cli = join(root, 'dist/cli.js');

/** Runs a command to its end, and resolves with `{ code, stdout, stderr }` whatever the code. */
export function replyway(args, options) {
  return run(process.execPath, [cli, ...args], options).then(
    (result) => ({ code: 0, ...result }),
    ({ code, stdout, stderr }) => ({ code, stdout, stderr }),
  );
}

/** Starts `replyway run`, and resolves once it is ready. */
export async function spawnBridge(
  file,
  { args = [], env, node = [], command = [process.execPath, ...node, cli], waitUntilReady = true, cwd, onStart } = {},
) {
  const started = startProcess(command[0], [...command.slice(1), 'run', file, ...args], {
    env: { ...process.env, ...env },
    cwd,
  });
  onStart?.(started);
  const [line] = await started.printed(/^\{.*"adminUrl".*\}$/m);
  const { url, adminUrl } = JSON.parse(line);
  const ready = () =>
    until(async () => (await fetch(`${adminUrl}/readyz?strict`)).ok, `the bridge to be ready:\n${started.output}`);
  if (waitUntilReady) await ready();
  return Object.assign(started, { url, adminUrl, ready });
}
