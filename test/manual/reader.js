import { readFileSync } from 'node:fs';
import { cp, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { cli, spawnBridge } from '../support/bridge-process.js';
import { freePorts, root, run, startProcess, until } from '../support/processes.js';

export const page = (name) => readFileSync(join(root, 'docs', name), 'utf8');

/** A page's code blocks. The `output` of a command is the block of text right after it. */
export function blocksOf(markdown) {
  const blocks = markdown.matchAll(/^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)\n```)?/gms);
  return Array.from(blocks, ([, language, code, output]) => ({ language, code, output }));
}

/** Output as a page shows it, where "…" and a line's end stand for any text. */
const patternOf = (output) => new RegExp(output.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replace(/[…\n]/g, '.*'), 's');

/** Someone who follows a page in a folder of their own, with free ports in place of those that it names. */
export async function newReader() {
  const cwd = await mkdtemp(join(tmpdir(), 'replyway-manual-'));
  await cp(join(root, 'samples/spring-service'), join(cwd, 'samples/spring-service'), { recursive: true });
  const [broker, http, admin] = await freePorts(3);
  const local = (text) => text.replace(/(?<=:)(61616|8280)\b/g, (port) => (port === '8280' ? http : broker));
  const env = { ...process.env, BROKER_URL: local('tcp://127.0.0.1:61616') };
  const programs = [];
  let bridge;

  async function serve(file, ...options) {
    await bridge?.stop();
    const args = [...options, '--port', String(http), '--admin-port', String(admin)];
    await spawnBridge(file, { cwd, args, onStart: (started) => programs.push((bridge = started)) });
  }

  async function save(yaml) {
    const [, file] = /^# (\S+)\n/.exec(yaml);
    const isWatched = bridge?.child.spawnargs.includes('--watch') && bridge.child.spawnargs.includes(file);
    const before = bridge?.output.length;
    await writeFile(join(cwd, file), yaml);
    if (isWatched) await until(() => bridge.output.slice(before).includes('reloaded'), 'the reload');
  }

  async function type(command, output) {
    if (command.startsWith('replyway run ')) return serve(...command.trim().split(' ').slice(2));
    if (command.startsWith('mvn ')) {
      programs.push(startProcess('sh', ['-c', `exec ${command}`], { cwd, env }));
      return programs.at(-1).printed(patternOf(output));
    }
    const script = `replyway() { '${process.execPath}' '${cli}' "$@"; }\n${command}`;
    const { stdout } = await run('sh', ['-ec', script], { cwd, env });
    if (output) expect(stdout, command).toMatch(patternOf(output));
  }

  return {
    serve,
    async follow({ language, code, output }) {
      if (language === 'yaml') await save(local(code));
      if (language === 'sh') await type(local(code), output && local(output));
    },
    async leave() {
      await Promise.all(programs.map((program) => program.stop()));
      await rm(cwd, { recursive: true });
    },
  };
}
