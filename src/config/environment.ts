import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

export type Environment = Readonly<Record<string, string | undefined>>;

const REFERENCE = /\$\$\{|\$\{([^{}]*)(\}?)/g;

/**
 * Fills in `${NAME}`, `${NAME:-fallback}` and `${file:path}`; `$${` is a literal `${`. It runs on parsed values, so
 * what is filled in stays text and cannot change the structure around it. Throws where there is nothing to fill in.
 */
export function fillIn(text: string, environment: Environment, directory: string): string {
  return text.replace(REFERENCE, (_reference, inner: string | undefined, closing: string) => {
    if (inner === undefined) return '${';
    if (closing && inner.startsWith('file:')) return readSecretFile(resolve(directory, inner.slice(5).trim()));
    const [, name, fallback] = /^\s*([A-Za-z_]\w*)\s*(?::-(.*))?$/s.exec(inner) ?? [];
    if (!closing || name === undefined) {
      throw new Error('has a "${" that is not ${NAME}, ${NAME:-fallback} or ${file:path}; write "$${" to keep it');
    }
    const value = fallback === undefined ? environment[name] : environment[name] || fallback;
    if (value === undefined) throw new Error(`needs the environment variable ${name}, which is not set`);
    return value;
  });
}

function readSecretFile(file: string): string {
  try {
    return readFileSync(file, 'utf8').trim();
  } catch (error) {
    throw new Error(`needs the file ${file}, which cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
}
