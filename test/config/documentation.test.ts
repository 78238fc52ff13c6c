import { expect, it } from 'vitest';
import { root, run } from '../support/processes.js';

it('has a JSON Schema and a reference that match the code', async () => {
  await expect(
    run(process.execPath, ['scripts/generate-reference.js', '--check'], { cwd: root }),
  ).resolves.toBeDefined();
});
