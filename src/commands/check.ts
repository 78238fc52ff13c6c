import { loadConfig, type LoadOptions } from '../load.js';
import { formatNote } from '../config/problems.js';

/** Rejects with a ConfigError that lists every problem. */
export async function check(file: string, options: LoadOptions): Promise<void> {
  const { config, notes, obstacles } = await loadConfig(file, options);
  for (const note of [...notes, ...obstacles]) console.log(formatNote(note));
  const count = Object.keys(config.proxies).length;
  console.log(`${file} is valid: ${count} ${count === 1 ? 'proxy' : 'proxies'}`);
}
