import { readFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { bridgeProcess, configWith, folderWith } from '../support/bridges.js';

/** Node 20 cannot replace its process, so this notes what a later Node would have been asked to run. */
const NOTING = `import { writeFileSync } from 'node:fs';
process.execve = (_file, argv) => writeFileSync(new URL('argv', import.meta.url), JSON.stringify(argv));`;

async function flagsAdded(node = [], env = {}) {
  const folder = await folderWith({ 'noting.mjs': NOTING, argv: '[]' });
  const config = configWith(undefined, { p: { from: { http: '/' }, request: ['respond'] } });
  await bridgeProcess(config, { node: ['--import', `${folder}/noting.mjs`, ...node], env });
  const argv = JSON.parse(await readFile(`${folder}/argv`, 'utf8'));
  return argv.slice(1, Math.max(1, argv.indexOf('--import')));
}

it('starts Node again with the flags that keep its memory low, unless they were given', async () => {
  const otherFlags = ['--no-maglev', '--no-allocation-site-pretenuring'];
  expect(await flagsAdded()).toEqual(['--max-semi-space-size=16', ...otherFlags]);
  expect(await flagsAdded([], { NODE_OPTIONS: '--max_semi_space_size=32' })).toEqual(otherFlags);
  expect(await flagsAdded(['--max-semi-space-size=16', ...otherFlags])).toEqual([]);
});
