import { unescape } from 'node:querystring';

const PARAMETER = /^(?:\{(\w+)\}|:(\w+))$/;

/** The path of `from.http`, taken apart. */
export interface Pattern {
  /** A literal, or undefined for a parameter. */
  readonly segments: readonly (string | undefined)[];
  readonly names: readonly (string | undefined)[];
  readonly takesSubPaths: boolean;
}

export function patternOf(path: string): Pattern {
  const written = path.split('/').filter((segment) => segment !== '' && segment !== '*');
  const names = written.map((segment) => PARAMETER.exec(segment)?.slice(1).join(''));
  const segments = written.map((segment, index) => (names[index] ? undefined : unescape(segment)));
  return { segments, names, takesSubPaths: path.endsWith('*') };
}

export function parameterNames(path: string): string[] {
  return patternOf(path).names.filter((name) => name !== undefined);
}

/** The same for any two paths that match the same requests. */
export function routeShape(path: string): string {
  const { segments, takesSubPaths } = patternOf(path);
  return JSON.stringify([segments, takesSubPaths]);
}
