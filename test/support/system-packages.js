import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { run } from './processes.js';

/** Something that tests need and cannot have here. The message says how to get it. */
export class Unavailable extends Error {}

const isPresent = (file) =>
  file.startsWith('/')
    ? existsSync(file)
    : process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, file)));

let installing = Promise.resolve();

/** Installs a Debian package unless `file`, a path or a command, is there. Only root installs, and says so. */
export function needPackage(name, file) {
  const result = installing.then(async () => {
    if (isPresent(file)) return;
    const command = `sudo apt-get install ${name}`;
    if (process.getuid?.() !== 0 || !isPresent('apt-get'))
      throw new Unavailable(`${name} is missing; get it with: ${command}`);
    console.log(`Installing the system package ${name}, as root.`);
    const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
    const apt = (...args) => run('apt-get', ['-o', 'DPkg::Lock::Timeout=300', '-qq', '-y', ...args], options);
    try {
      await apt('update').catch(() => undefined);
      await apt('install', '--no-install-recommends', name);
    } catch (error) {
      throw new Unavailable(`${name} could not be installed; get it with: ${command}`, { cause: error });
    }
  });
  installing = result.catch(() => undefined);
  return result;
}
