import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { root, run } from './processes.js';

/** Something that tests need and cannot have here. The message says how to get it. */
export class Unavailable extends Error {}

/** `npm run test:quick` starts no broker and installs nothing. */
export const isQuickRun = process.env.TEST_QUICK === 'true';

const isPresent = (file) =>
  file.startsWith('/')
    ? existsSync(file)
    : process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, file)));

let installing = Promise.resolve();

/** Installs a Debian package unless `file`, a path or a command, is there. Only root installs, and says so. */
export function needPackage(name, file) {
  const result = installing.then(async () => {
    if (isQuickRun) throw new Unavailable(`a quick run does without ${name}`);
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

/** Installs a package from conda-forge into the cache folder, once, and resolves with where it is. */
export async function needCondaPackage(specification) {
  if (isQuickRun) throw new Unavailable(`a quick run does without ${specification}`);
  const prefix = join(root, '.cache', specification.replace('=', '-'));
  if (existsSync(`${prefix}.installed`)) return prefix;
  if (!isPresent('micromamba')) throw new Unavailable(`${specification} comes from conda-forge; install micromamba`);
  await mkdir(join(root, '.cache'), { recursive: true });
  const install = 'micromamba create -q -y -p "$0" --override-channels -c conda-forge "$1" && touch "$0.installed"';
  // Test files run in processes of their own, and may ask at the same time.
  const once = `test -e "$0.installed" || { rm -rf "$0" && ${install}; }`;
  await run('flock', [`${prefix}.lock`, 'sh', '-c', once, prefix, specification]).catch((cause) => {
    throw new Unavailable(`micromamba could not install ${specification}`, { cause });
  });
  return prefix;
}
