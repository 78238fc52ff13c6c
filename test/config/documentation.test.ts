import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { root, run } from '../support/processes.js';

const pages = ['README.md', 'samples/README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)];

it('has a JSON Schema and a reference that match the code', async () => {
  await expect(
    run(process.execPath, ['scripts/generate-reference.js', '--check'], { cwd: root }),
  ).resolves.toBeDefined();
});

it.each(pages.filter((page) => page.endsWith('.md')))('has no broken link in %s', (page) => {
  const links = [...readFileSync(join(root, page), 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g)];
  expect(links.map(([, path]) => path).filter((path) => !existsSync(join(root, dirname(page), path)))).toEqual([]);
});
