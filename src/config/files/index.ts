// Reads a YAML configuration, which may be spread over several files.
import { resolve } from 'node:path';
import { loadStepKinds } from '../../mediation/definitions.js';
import { readSecret, type Surroundings } from '../environment.js';
import { ConfigError, type ConfigSource } from '../problems.js';
import { readYaml } from '../yaml.js';
import type { Follow } from './includes.js';
import { isMapping } from './mappings.js';
import { tlsFileNamesIn } from './part.js';

export type { Follow };

export interface ReadingOptions extends Surroundings {
  /** Is told of everything that the configuration is read from, even if it is then refused. */
  readonly follow?: Follow;
}

/** Reads a YAML file, or takes an object, with the files that it includes and with its defaults filled in. */
export async function readConfigFiles(
  input: { readonly file: string; readonly text: string } | { readonly data: unknown },
  options: ReadingOptions,
): Promise<ConfigSource> {
  const secretFiles = new Set<string>();
  const noteSecret = (file: string) => (secretFiles.add(file), options.follow?.(file));
  const surroundings: Surroundings = {
    environment: options.environment,
    readSecret: (path, written) => (noteSecret(path), (options.readSecret ?? readSecret)(path, written)),
  };
  let source: ConfigSource =
    'text' in input
      ? readYaml(input.text, input.file, surroundings)
      : { data: input.data, directory: process.cwd(), files: [], locate: () => undefined, problems: [] };
  if (needsJoining(source.data)) {
    const [{ Includes }, { joinParts }] = await Promise.all([
      import('./includes.js'),
      import('./join.js'),
      loadStepKinds(),
    ]);
    // Defaults are filled in in place, and a caller's object may use one part twice.
    const main = { ...source, data: JSON.parse(JSON.stringify(source.data)) as unknown };
    const includes = new Includes(main, surroundings, options.follow);
    await includes.add(main);
    if (includes.unreadable.length > 0) throw new ConfigError(includes.unreadable);
    source = joinParts(main, includes);
  }
  for (const [tls, key] of tlsFileNamesIn(source.data))
    noteSecret(resolve(source.directory, (tls[key] as string).trim()));
  return { ...source, files: [...source.files, ...secretFiles] };
}

function needsJoining(data: unknown): boolean {
  if (!isMapping(data)) return false;
  const skips = Object.values(data.proxies ?? {}).some((proxy) => isMapping(proxy) && 'skipDefaults' in proxy);
  return 'include' in data || 'defaults' in data || skips;
}
