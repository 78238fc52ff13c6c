// Finds a Node that Kafka's client runs on. Where this Node is too old, Node 24 is installed into the cache folder.
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { root, run } from './processes.js';
import { needCondaPackage, Unavailable } from './system-packages.js';

const [major, minor] = process.versions.node.split('.').map(Number);

export const isNodeNewEnough = major >= 24 || (major === 22 && minor >= 22);

const QUIETLY = ['--ignore-scripts', '--no-audit', '--no-fund'];

/** npm has Node's own build for each platform, for machines without micromamba. */
async function installFromNpm() {
  const name = `node-${process.platform}-${process.arch}`.replace('darwin-arm64', 'bin-darwin-arm64');
  const prefix = join(root, '.cache/node-24');
  await mkdir(prefix, { recursive: true });
  const node = join(prefix, 'node_modules', name, 'bin/node');
  const install = ['install', '--prefix', prefix, ...QUIETLY, `${name}@24`];
  await run(node, ['--version'])
    .catch(() => run('npm', install))
    .catch((cause) => {
      throw new Unavailable(`Node 24 could not be installed; get it with: npm ${install.join(' ')}`, { cause });
    });
  return node;
}

let installing;

/** The path of Node 24. Rejects with Unavailable where it cannot be had. */
export async function node24() {
  if (major === 24) return process.execPath;
  installing ??= needCondaPackage('nodejs=24').then((prefix) => join(prefix, 'bin/node'), installFromNpm);
  return installing;
}

/** The environment in which `node` and `npm` mean this Node. */
export const environmentOf = (node) => ({ ...process.env, PATH: dirname(node) + delimiter + process.env.PATH });

/** npm leaves an optional package out where Node is too old for it, so a newer Node has to add Kafka's client. */
async function addKafkaClient(node) {
  if (!existsSync(join(root, 'node_modules/@platformatic/kafka')))
    await run('npm', ['install', '--no-save', '--include=dev', ...QUIETLY], { cwd: root, env: environmentOf(node) });
  return node;
}

let preparing;

/** The path of a Node that can load Kafka's client from this checkout: this one if it can, and else Node 24. */
export function nodeForKafka() {
  preparing ??= (isNodeNewEnough ? Promise.resolve(process.execPath) : node24()).then(addKafkaClient);
  return preparing;
}
