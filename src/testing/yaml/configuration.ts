// Loads the configuration that a YAML test file is about.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { readSecret } from '../../config/environment.js';
import { mappingsIn } from '../../config/files/mappings.js';
import { ConfigError, type ConfigSource, type Path } from '../../config/problems.js';
import { checkSource, readSource } from '../../load.js';
import type { SuiteOptions } from '../suite.js';
import type { TestFile } from './schema.js';

const ENDINGS = ['.yaml', '.yml', '.json', '.xml', '.car', ''];

/** What only a real connection needs, so that a test need not give it. */
const isUnused = (path: Path) =>
  /^(http|admin|redis|tracing|outboundProxy)$/.test(String(path[0])) ||
  (path[0] === 'brokers' && path[2] !== 'url') ||
  path.includes('tls');

function configFileOf(file: string, { config }: TestFile, test: ConfigSource): string {
  const stem = file.replace(/\.test\.\w+$/, '');
  const choices = config
    ? [isAbsolute(config) ? config : join(dirname(file), config)]
    : ENDINGS.map((ending) => stem + ending);
  const found = choices.find(existsSync);
  if (found) return found;
  const message = `there is no ${choices[0]}; name the configuration with "config"`;
  throw new ConfigError([{ location: test.locate(['config']), message }]);
}

/** Gives the configuration, and the real secrets in it, which are those that the test does not give. Throws a ConfigError. */
export async function loadTested(file: string, written: TestFile, test: ConfigSource, options: SuiteOptions) {
  const source = await readSource(configFileOf(file, written, test), {
    class: options.class,
    failUnsupported: options.failUnsupported,
    environment: written.env,
    readSecret: (path, name) =>
      Object.hasOwn(written.secrets, name) ? (written.secrets[name] as string) : readSecret(path),
  });
  const problems = source.problems
    .filter(({ isUnset, path = [] }) => !(isUnset && isUnused(path)))
    .map((problem) => {
      const key = / needs the file /.test(problem.message) ? 'secrets' : 'env';
      return problem.isUnset
        ? { ...problem, message: `${problem.message}; give it under "${key}" in ${file}` }
        : problem;
    });
  const ofTls = [...mappingsIn(source.data)].flatMap(([, path]) =>
    path.at(-1) === 'tls' ? ['ca', 'cert', 'key'].map((key) => [...path, key]) : [],
  );
  const { config } = await checkSource(
    { ...source, problems, unresolved: [...(source.unresolved ?? []), ...ofTls] },
    {},
  );
  const given = [...Object.values(written.env), ...Object.values(written.secrets)].map((text) => text.trim());
  return { config, secrets: (source.secrets ?? []).filter((secret) => !given.includes(secret.trim())) };
}
