// Every link in the manual, and every page that the code names, leads somewhere.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, it } from 'vitest';
import { anchorOf } from '../../scripts/anchors.js';
import { root } from '../support/processes.js';

const pages = globSync(['*.md', 'docs/**/*.md', 'samples/README.md'], { cwd: root });
const read = (path) => readFileSync(join(root, path), 'utf8');
const proseOf = (page) => read(page).replace(/^```.*?^```/gms, '');
const capturesOf = (text, pattern) => Array.from(text.matchAll(pattern), ([, captured]) => captured);

/** A page's links, each as a path from the repository's root with any anchor. */
function linksOf(page) {
  const links = capturesOf(proseOf(page), /\]\((?!https?:)([^)\s]+)\)/g);
  return links.map((link) => (link.startsWith('#') ? page + link : join(dirname(page), link)));
}

function isBroken(link) {
  const [path, anchor] = link.split('#');
  if (!existsSync(join(root, path))) return true;
  if (!anchor) return false;
  const headings = capturesOf(proseOf(path), /^#+ (.+)$/gm);
  return !headings.map(anchorOf).includes(anchor);
}

it.each(pages)('has no broken link in %s', (page) => {
  expect(linksOf(page).filter(isBroken)).toEqual([]);
});

it('has every page in the index', () => {
  const indexed = linksOf('README.md');
  expect(pages.filter((page) => page.startsWith('docs/') && !indexed.includes(page))).toEqual([]);
});

it('has every page that the code names', () => {
  const files = globSync(['{src,console,config,scripts,samples,bench}/**/*.{ts,js,html,yaml,xml}'], { cwd: root });
  const named = files.flatMap((file) => capturesOf(read(file), /\b(docs\/[\w/-]+\.md(?:#[\w-]+)?)/g));
  expect(named).not.toEqual([]);
  expect(named.filter(isBroken)).toEqual([]);
});
