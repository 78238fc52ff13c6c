// Installs Replyway outside the checkout, as a user would.
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { folderWith } from '../support/bridges.js';
import { environmentOf } from '../support/newer-node.js';
import { root, run } from '../support/processes.js';

/** The work tree as a repository of its own, with nothing installed or built. */
export async function freshRepository() {
  const cwd = await folderWith();
  const isSource = (path) => !/^(\.git|\.cache|node_modules|dist)$/.test(path.slice(root.length));
  await cp(root, cwd, { recursive: true, filter: isSource });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'test']]) await run('git', args, { cwd });
  return cwd;
}

/** The path of what `npm pack` makes of the work tree and its build. */
export async function packedFile() {
  const [folder, repository] = [await folderWith(), await freshRepository()];
  await cp(join(root, 'dist'), join(repository, 'dist'), { recursive: true });
  await run('npm', ['pkg', 'delete', 'scripts.prepare'], { cwd: repository });
  const { stdout } = await run('npm', ['pack', '--silent', '--pack-destination', folder], { cwd: repository });
  return join(folder, stdout.trim());
}

/** Installs packages into a new folder, with npm on this Node. Resolves with its `modules`, and npm's `warnings`. */
export async function install(...packages) {
  const cwd = await folderWith({ 'package.json': '{}' });
  const args = ['install', '--no-audit', '--no-fund', '--prefer-offline', ...packages];
  const { stderr } = await run('npm', args, { cwd, env: environmentOf(process.execPath) });
  return { modules: join(cwd, 'node_modules'), warnings: stderr };
}
