import { readFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { bridgeProcess, configWith, folderWith } from '../support/bridges.js';

const HOOKS = `import { appendFileSync } from 'node:fs';
export function load(url, context, next) { appendFileSync(new URL('loaded', import.meta.url), url + '\\n'); return next(url, context); }`;
const REGISTER = "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);";

/** The libraries for payloads that a bridge has loaded once a proxy with this step has served a small request. */
async function librariesFor(step) {
  const folder = await folderWith({ 'hooks.mjs': HOOKS, 'register.mjs': REGISTER });
  const config = configWith(undefined, { p: { from: { http: '/' }, request: [step] } });
  const { http } = await bridgeProcess(config, { node: ['--import', `${folder}/register.mjs`] });
  await http.post('/').type('xml').send('<order/>').expect(200);
  const loaded = await readFile(`${folder}/loaded`, 'utf8');
  return ['libxml2-wasm', 'json-p3', 'xmldom', 'ajv', 'jsonata', 'saxon-js', 'csv-parse', 'csv-stringify'].filter(
    (name) => loaded.includes(`/${name}/`),
  );
}

it('loads a library only for a configuration that uses it', async () => {
  expect(await librariesFor({ payload: '{"id":"{{ $header.Id }}"}' })).toEqual([]);
  expect(await librariesFor({ if: '/order' })).toEqual(['libxml2-wasm']);
});
