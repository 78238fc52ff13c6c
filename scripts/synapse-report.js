// Checks each Synapse file in a folder by itself, imports those that pass, and checks each import.
// Usage: node scripts/synapse-report.js <folder> [broker URL]
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { loadConfig, readSource } from '../dist/load.js';
import { ConfigError, formatProblem } from '../dist/config/problems.js';
import { printYaml } from '../dist/wso2/import/print.js';

const [folder, broker] = process.argv.slice(2);
if (!folder) {
  console.error('Usage: node scripts/synapse-report.js <folder> [broker URL]');
  process.exit(2);
}

const FAULTS = ['import differs', 'unlocated', 'crashed'];
const counts = new Map(['runs', 'part of a project', 'unresolved', 'refused', ...FAULTS].map((name) => [name, 0]));
const scratch = await mkdtemp(join(tmpdir(), 'replyway-report-'));

async function judge(file) {
  let config;
  try {
    ({ config } = await loadConfig(file, { broker }));
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const { problems } = error;
    if (problems.length === 0 || problems.some(({ location }) => !location)) return ['unlocated', error.message];
    const refusal = problems.find(({ message }) => !message.includes('is not defined'));
    return [refusal ? 'refused' : 'unresolved', formatProblem(refusal ?? problems[0])];
  }
  const imported = join(scratch, 'imported.yaml');
  await writeFile(imported, printYaml(await readSource(file, { broker })));
  const again = await loadConfig(imported, { broker }).catch((error) => ({ error }));
  if (!isDeepStrictEqual({ ...again.config, directory: config.directory }, config)) {
    return ['import differs', `${file}: ${again.error?.message ?? 'the definitions are not the same'}`];
  }
  return [Object.keys(config.proxies).length > 0 ? 'runs' : 'part of a project', file];
}

for (const name of (await readdir(folder, { recursive: true })).filter((one) => one.endsWith('.xml')).sort()) {
  const file = join(folder, name);
  const [verdict, detail] = await judge(file).catch((error) => ['crashed', `${file}: ${error.stack}`]);
  counts.set(verdict, counts.get(verdict) + 1);
  console.log(`${verdict.padEnd(18)}${detail}`);
}
await rm(scratch, { recursive: true });

console.log();
for (const [verdict, count] of counts) console.log(`${String(count).padStart(5)} ${verdict}`);
process.exitCode = FAULTS.some((verdict) => counts.get(verdict) > 0) ? 1 : 0;
