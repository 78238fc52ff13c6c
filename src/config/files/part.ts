// One file of a configuration that has several: its mistakes, and the other files that it names.
import { relative, resolve } from 'node:path';
import type { z } from 'zod';
import { formatPath, isUnresolved, type ConfigSource, type Path, type ReadProblem } from '../problems.js';
import { explain } from '../schema-findings.js';
import { isMapping, mappingsIn, type Mapping } from './mappings.js';

/** One file of a configuration. */
export interface Part {
  readonly source: ConfigSource;
  readonly data: Mapping;
  /** It and the files that lead to it, innermost first, as far as they have defaults. */
  readonly layers: readonly Layer[];
}

export interface Layer {
  readonly source: ConfigSource;
  readonly defaults: Mapping;
}

export const problemAt = (source: ConfigSource, path: Path, message: string): ReadProblem => ({
  location: source.locate(path),
  message: `${formatPath(path)} ${message}`,
  path,
});

/** What is wrong with one top-level key of a file. */
export function problemsOf(source: ConfigSource, key: string, schema: z.ZodType): ReadProblem[] {
  const issues = schema.safeParse((source.data as Mapping)[key]).error?.issues;
  if (!issues) return [];
  const placed = issues.map((issue) => ({ ...issue, path: [key, ...issue.path] }));
  return explain(placed, source.data)
    .filter(({ path }) => !isUnresolved(source, path))
    .map(({ path, message }) => problemAt(source, path, message));
}

type Place = readonly [parent: Mapping, key: string];

const fileNamesIn = (parent: unknown, keys: readonly string[], isNoFile: RegExp): Place[] =>
  isMapping(parent)
    ? keys.filter((key) => typeof parent[key] === 'string' && !isNoFile.test(parent[key])).map((key) => [parent, key])
    : [];

/** Where `data` names a certificate or a key by its file. */
export const tlsFileNamesIn = (data: unknown): Place[] =>
  [...mappingsIn(data)].flatMap(([{ tls }]) => fileNamesIn(tls, ['ca', 'cert', 'key'], /-----BEGIN|^\s*$/));

function documentNamesIn({ proxies }: Mapping): Place[] {
  const named = (parent: unknown, ...keys: string[]) => fileNamesIn(parent, keys, /^\s*(<|https?:\/\/|$)/i);
  return Object.values(isMapping(proxies) ? proxies : {}).flatMap((proxy) => {
    const { from, wsdl } = isMapping(proxy) ? proxy : {};
    const imported = [from, wsdl].flatMap((one) =>
      isMapping(one) && isMapping(one.imports) ? named(one.imports, ...Object.keys(one.imports)) : [],
    );
    return [...named(from, 'openapi'), ...named(proxy, 'wsdl'), ...named(wsdl, 'source'), ...imported];
  });
}

/** Makes an included file's names of other files relative to the main folder. Those in steps go by their location. */
export function rebaseFileNames(data: Mapping, ownDirectory: string, mainDirectory: string): void {
  for (const [parent, key] of [...tlsFileNamesIn(data), ...documentNamesIn(data)])
    parent[key] = relative(mainDirectory, resolve(ownDirectory, (parent[key] as string).trim()));
}
