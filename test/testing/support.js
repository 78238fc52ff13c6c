import { stringify } from 'yaml';
import { replyway } from '../support/bridge-process.js';
import { folderWith } from '../support/bridges.js';

/** Runs `replyway test` in a new folder. A file that is not text or bytes is written as YAML. */
export async function testIn(files, { args = [], env } = {}) {
  const written = Object.entries(files).map(([name, content]) => [
    name,
    typeof content === 'string' || Buffer.isBuffer(content)
      ? content
      : stringify(content, { aliasDuplicateObjects: false }),
  ]);
  const cwd = await folderWith(Object.fromEntries(written));
  const { code, stdout, stderr } = await replyway(['test', ...args], { cwd, env: { ...process.env, ...env } });
  const output = stdout + stderr;
  const verdicts = [...output.matchAll(/^ {2}(ok|FAIL|ERROR) +(.*)\n((?: {8}.*\n)*)/gm)];
  return {
    code,
    output,
    cwd,
    passed: verdicts.filter(([, label]) => label === 'ok').map(([, , name]) => name),
    /** What is said of each test that did not pass, by its name. */
    failed: Object.fromEntries(
      verdicts.filter(([, label]) => label !== 'ok').map(([, , name, why]) => [name, why.replace(/^ {8}/gm, '')]),
    ),
  };
}
