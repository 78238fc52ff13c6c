import { cp, mkdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { expect, it } from 'vitest';
import { bridgeProcess, folderWith } from '../support/bridges.js';
import { root, run } from '../support/processes.js';
import { ANY_PORTS, expectQuoteFrom, quoteService } from '../support/quotes.js';

/** Follows the Dockerfile in plain folders, one for each stage, with this machine's Node. It builds no image. */
async function followDockerfile() {
  const stages = {};
  let stage;
  const steps = {
    async FROM([, , name]) {
      stage = stages[name] = { top: await folderWith(), env: {} };
    },
    WORKDIR: ([path]) => mkdir((stage.cwd = join(stage.top, path))),
    ENV: (pairs) => Object.assign(stage.env, Object.fromEntries(pairs.map((pair) => pair.split('=')))),
    RUN: (words) => run('sh', ['-c', words.join(' ')], { cwd: stage.cwd, env: { ...process.env, ...stage.env } }),
    async COPY(words) {
      const from = words[0].startsWith('--from=') ? stages[words.shift().slice(7)].top : root;
      const to = words.pop();
      for (const source of words) {
        const target = join(to.startsWith('/') ? stage.top : stage.cwd, to, to.endsWith('/') ? basename(source) : '');
        await cp(join(from, source), target, { recursive: true, verbatimSymlinks: true });
      }
    },
  };
  for (const line of (await readFile(join(root, 'Dockerfile'), 'utf8')).split('\n').filter(Boolean)) {
    const [instruction, ...words] = line.split(' ');
    if (steps[instruction]) await steps[instruction](words);
    else stage[instruction] = words.join(' ');
  }
  return stage;
}

it("the Dockerfile's steps give a bridge that serves, and passes its health check", async () => {
  const { top, cwd, env, USER, CMD, HEALTHCHECK } = await followDockerfile();
  const [node, cli, , file] = JSON.parse(CMD);
  env.REPLYWAY_ADMIN_URL_FILE = join(top, basename(env.REPLYWAY_ADMIN_URL_FILE));
  const bridge = await bridgeProcess(join(top, file), {
    command: [node, cli],
    args: ANY_PORTS,
    cwd,
    env: { ...env, REPLYWAY_HOST: '127.0.0.1', QUOTE_SERVICE: await quoteService() },
  });
  await expectQuoteFrom(bridge.url);
  await bridge.admin.get('/').expect(200);
  expect(USER).toBe('node');

  const [command, ...args] = JSON.parse(HEALTHCHECK.split('CMD ')[1]);
  const check = () => run(command, args, { cwd, env: { ...process.env, ...env } });
  await check();
  await bridge.stop();
  await expect(check()).rejects.toThrow();
}, 300_000);
