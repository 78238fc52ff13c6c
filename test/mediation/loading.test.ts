import { readFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { backend, bridgeProcess, configWith, folderWith } from '../support/bridges.js';

const HOOKS = `import { appendFileSync } from 'node:fs';
export function load(url, context, next) { appendFileSync(new URL('loaded', import.meta.url), url + '\\n'); return next(url, context); }`;
const REGISTER = "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);";

/** The modules that a bridge has loaded once this proxy has served a small request. */
async function modulesFor(proxy) {
  const folder = await folderWith({ 'hooks.mjs': HOOKS, 'register.mjs': REGISTER });
  const config = configWith(undefined, { p: { from: { http: '/' }, ...proxy } });
  const { http } = await bridgeProcess(config, { node: ['--import', `${folder}/register.mjs`] });
  await http.post('/').type('xml').send('<order/>').expect(200);
  return readFile(`${folder}/loaded`, 'utf8');
}

async function librariesFor(step) {
  const loaded = await modulesFor({ request: [step] });
  return ['libxml2-wasm', 'json-p3', 'xmldom', 'ajv', 'jsonata', 'saxon-js', 'csv-parse', 'csv-stringify'].filter(
    (name) => loaded.includes(`/${name}/`),
  );
}

it('loads a library only for a configuration that uses it', async () => {
  expect(await librariesFor({ payload: '{"id":"{{ $header.Id }}"}' })).toEqual([]);
  expect(await librariesFor({ if: '/order' })).toEqual(['libxml2-wasm']);
});

it('loads the steps only for a configuration that has one', async () => {
  expect(await modulesFor({ to: { http: (await backend()).url } })).not.toContain('/mediation/steps/');
  expect(await modulesFor({ request: ['respond'] })).toContain('/mediation/steps/');
});
