// Lets `npm start` and `npm test` run in a fresh clone: installs and builds, each only where it is out of date.
import { execSync } from 'node:child_process';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command) => execSync(command, { stdio: 'inherit' });

if (
  !changedAt('node_modules/typescript') ||
  changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')
) {
  console.log('Installing dependencies…');
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund');
}
const sources = ['src', ...readdirSync('src', { recursive: true }).map((file) => join('src', file))];
if (sources.some((file) => changedAt(file) > changedAt('dist/cli.js'))) {
  console.log('Building…');
  rmSync('dist', { recursive: true, force: true });
  run('npm run --silent build');
}
