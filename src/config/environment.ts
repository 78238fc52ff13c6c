// Fills in a configuration's references to environment variables and secret files.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

export type Environment = Readonly<Record<string, string | undefined>>;

/** Where the values of references come from. */
export interface Surroundings {
  readonly environment: Environment;
  /** Gives the text of `${file:written}`, whose full path is `path`. It throws as `readFileSync` does. */
  readonly readSecret?: (path: string, written: string) => string;
}

/** A reference is sound, but what it refers to is not there. */
export class Unset extends Error {}

export const readSecret = (path: string): string => readFileSync(path, 'utf8');

const REFERENCE = /\$\$\{|\$\{([^{}]*)(\}?)/g;

/**
 * Fills in `${NAME}`, `${NAME:-fallback}` and `${file:path}`; `$${` is a literal `${`. It runs on parsed values, so
 * what is filled in stays text and cannot change the structure around it. Throws where there is nothing to fill in.
 */
export function fillIn(text: string, surroundings: Surroundings, directory: string): string {
  const { environment } = surroundings;
  return text.replace(REFERENCE, (_reference, inner: string | undefined, closing: string) => {
    if (inner === undefined) return '${';
    if (closing && inner.startsWith('file:')) return secretIn(inner.slice(5).trim(), directory, surroundings);
    const [, name, fallback] = /^\s*([A-Za-z_]\w*)\s*(?::-(.*))?$/s.exec(inner) ?? [];
    if (!closing || name === undefined) {
      throw new Error('has a "${" that is not ${NAME}, ${NAME:-fallback} or ${file:path}; write "$${" to keep it');
    }
    const value = fallback === undefined ? environment[name] : environment[name] || fallback;
    if (value === undefined) throw new Unset(`needs the environment variable ${name}, which is not set`);
    return value;
  });
}

function secretIn(written: string, directory: string, surroundings: Surroundings): string {
  const file = resolve(directory, written);
  try {
    return (surroundings.readSecret ?? readSecret)(file, written).trim();
  } catch (error) {
    throw new Unset(`needs the file ${file}, which cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
}
