import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compile, mavenClasspath } from './java.js';
import { root, run } from './processes.js';

const folder = join(root, 'test/java/frameworks');
const thisFile = fileURLToPath(import.meta.url);

async function build() {
  const sources = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.java'));
  return compile(
    sources.sort().map((file) => join(folder, file)),
    await mavenClasspath(join(folder, 'pom.xml')),
  );
}

/** The classpath of `shop.QuoteService` and the other programs. Rejects with Unavailable where Maven cannot be had. */
export async function frameworksClasspath() {
  // Test files ask at the same time, so one at a time fills the cache. If that fails, the build below says why.
  mkdirSync(join(root, '.cache'), { recursive: true });
  await run('flock', [join(root, '.cache/frameworks.lock'), process.execPath, thisFile]).catch(() => undefined);
  return build();
}

if (process.argv[1] === thisFile) await build();
