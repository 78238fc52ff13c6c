// The scripts that `--class` puts in the place of Java classes.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConfigError } from '../../config/problems.js';
import type { Resource } from './index.js';

/** Reads pairs such as `com.acme.Audit=audit.js`. */
export function readStandIns(pairs: readonly string[] = []): Map<string, Resource> {
  const refuse = (message: string): never => {
    throw new ConfigError([{ message }]);
  };
  return new Map(
    pairs.map((pair) => {
      const [, name = '', path = ''] =
        /^([\w.$]+)=(.+)$/s.exec(pair) ?? refuse(`--class ${pair} must be a class and a file, as in a.Audit=audit.js`);
      try {
        return [name, { text: readFileSync(path, 'utf8'), file: resolve(path) }];
      } catch (error) {
        return refuse(`--class ${name}: ${path} cannot be read (${(error as NodeJS.ErrnoException).code})`);
      }
    }),
  );
}
