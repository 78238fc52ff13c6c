import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { configWith } from '../support/bridges.js';
import { root, run } from '../support/processes.js';

/** The XML libraries that a process has loaded once a proxy with this step is running. */
async function librariesFor(step) {
  const config = configWith(undefined, { p: { from: { http: '/' }, request: [step] } }, { log: { level: 'silent' } });
  const script = `import(${JSON.stringify(pathToFileURL(join(root, 'dist/index.js')))}).then(async ({ startBridge }) => {
    await (await startBridge(${JSON.stringify(config)})).close();
    console.log(Object.keys(require.cache).join());
  })`;
  const { stdout } = await run(process.execPath, ['-e', script]);
  return ['xmldom', 'xpath.js'].filter((name) => stdout.includes(name));
}

it('loads XML and XPath only for a configuration that uses them', async () => {
  expect(await librariesFor({ payload: '{"id":"{{ $header.Id }}"}' })).toEqual([]);
  expect(await librariesFor({ if: '/order' })).toEqual(['xmldom', 'xpath.js']);
});
