// Follows a page of the guide as its reader would: saves its files, types its commands, and compares what they print.
import { readFileSync } from 'node:fs';
import { cp, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { expect } from 'vitest';
import { cli, spawnBridge } from '../support/bridge-process.js';
import { freePorts, root, startProcess, until } from '../support/processes.js';
import { openTerminal } from './terminal.js';

/** The ports that the guide names. A reader gets a free one in place of each. */
const PORTS = [61616, 6379, 8280, 8281, 8290, 8291, 8292, 8293];

export const page = (name) => readFileSync(join(root, 'docs/guide', name), 'utf8');

/** A page's code blocks. The `output` of a command is the block of text right after it. */
export function blocksOf(markdown) {
  const blocks = markdown.matchAll(/^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)\n```)?/gms);
  return Array.from(blocks, ([, language, code, output]) => {
    const file = language === 'sh' ? undefined : /^# (\S+)\n/.exec(code)?.[1];
    return { language, code, output, file };
  });
}

/** Output as a page shows it, where "…" and a line's end stand for any text. */
const patternOf = (output) => new RegExp(output.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replace(/[…\n]/g, '.*'), 's');

/** A folder with what the guide uses of a clone, and with the `replyway` command in `bin`. */
async function newClone() {
  const folder = await mkdtemp(join(tmpdir(), 'replyway-manual-'));
  for (const part of ['samples/spring-service', 'config']) {
    await cp(join(root, part), join(folder, part), { recursive: true });
  }
  await mkdir(join(folder, 'bin'));
  const command = `#!/bin/sh\nexec '${process.execPath}' '${cli}' "$@"\n`;
  await writeFile(join(folder, 'bin/replyway'), command, { mode: 0o755 });
  return folder;
}

/** Someone who follows the guide in a folder of their own. */
export async function newReader() {
  const cwd = await newClone();
  const free = await freePorts(PORTS.length);
  const anyPort = new RegExp(`\\b(${PORTS.join('|')})\\b`, 'g');
  const local = (text) => text.replace(anyPort, (port) => free[PORTS.indexOf(Number(port))]);
  const env = {
    ...process.env,
    PATH: [join(cwd, 'bin'), process.env.PATH, '/usr/sbin'].join(delimiter),
    BROKER_URL: local('tcp://127.0.0.1:61616'),
  };
  const terminal = openTerminal({ cwd, env });
  const programs = [];
  let bridge;

  const stopServing = () => bridge?.stop();

  async function serve(file, ...options) {
    await stopServing();
    const args = [...options, '--port', local('8280'), '--admin-port', local('8281')];
    await spawnBridge(file, { cwd, args, onStart: (started) => programs.push((bridge = started)) });
  }

  async function save(file, text) {
    const isWatched = bridge?.child.spawnargs.includes('--watch') && bridge.child.spawnargs.includes(file);
    const before = bridge?.output.length;
    await mkdir(dirname(join(cwd, file)), { recursive: true });
    await writeFile(join(cwd, file), text);
    if (isWatched) await until(() => bridge.output.slice(before).includes('reloaded'), 'the reload');
  }

  async function type(command, output) {
    // These two keep running, each in a terminal of its own.
    if (/^replyway run [^&]*$/.test(command)) return serve(...command.trim().split(' ').slice(2));
    if (command.startsWith('mvn ')) {
      programs.push(startProcess('sh', ['-c', `exec ${command}`], { cwd, env }));
      return programs.at(-1).printed(patternOf(output));
    }
    async function attempt() {
      const { printed, code } = await terminal.type(command);
      if (output) expect(printed, command).toMatch(patternOf(output));
      else expect(code, command + printed).toBe(0);
      return true;
    }
    await (command.includes('# may take a moment') ? until(attempt, command) : attempt());
  }

  return {
    serve,
    stopServing,
    async follow({ language, code, output, file }) {
      if (file) await save(file, local(code));
      if (language === 'sh') await type(local(code), output && local(output));
    },
    async leave() {
      await Promise.all([terminal, ...programs].map((program) => program.stop()));
      await rm(cwd, { recursive: true });
    },
  };
}
