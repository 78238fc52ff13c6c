// Finds and reads the files that `include` names.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import type { Surroundings } from '../environment.js';
import { ConfigError, type ConfigSource, type Path, type Problem, type ReadProblem } from '../problems.js';
import { readText, readYaml } from '../yaml.js';
import { isMapping, type Mapping } from './mappings.js';
import { problemAt, problemsOf, rebaseFileNames, type Layer, type Part } from './part.js';
import { defaults, patterns } from './schema.js';

/** Is told of each file just before it is read, and of each pattern with the files that it matched. */
export type Follow = (
  name: string,
  listing?: { readonly found: readonly string[]; again(): Promise<readonly string[]> },
) => void;

const MOST_FILES = 10_000;
const NEVER_MATCHED = ['**/node_modules/**', '**/*.test.{yaml,yml}'];

export class Includes {
  /** The main file, and then each included one where it is first named. */
  readonly parts: Part[] = [];
  readonly problems: ReadProblem[] = [];
  readonly notes: Problem[] = [];
  /** Files that could not be read. Whatever else is wrong may follow from them. */
  readonly unreadable: Problem[] = [];
  readonly #byRealPath = new Map<string, Part | undefined>();
  readonly #schemas = { include: patterns(), defaults: defaults() };

  constructor(
    private readonly main: ConfigSource,
    private readonly surroundings: Surroundings,
    private readonly follow: Follow | undefined,
  ) {}

  /** `above` is the files that lead to this one, innermost first. */
  async add(source: ConfigSource, above: readonly Part[] = []): Promise<void> {
    const data = source.data as Mapping;
    if (source.directory !== this.main.directory) rebaseFileNames(data, source.directory, this.main.directory);
    const own: Layer[] =
      this.#isSound(source, 'defaults') && isMapping(data.defaults) ? [{ source, defaults: data.defaults }] : [];
    const part = { source, data, layers: [...own, ...(above[0]?.layers ?? [])] };
    this.parts.push(part);
    const [file] = source.files;
    if (file !== undefined) this.#byRealPath.set(realpathSync(file), part);
    if (!this.#isSound(source, 'include')) return;
    for (const [index, pattern] of [data.include as string | string[]].flat().entries()) {
      const path = Array.isArray(data.include) ? ['include', index] : ['include'];
      if (source.unresolved?.some((unresolved) => String(unresolved) === String(path))) continue;
      for (const found of await this.#find(pattern.trim(), source, path))
        await this.#read(found, [part, ...above], path);
    }
  }

  #isSound(source: ConfigSource, key: 'include' | 'defaults'): boolean {
    if ((source.data as Mapping)[key] === undefined) return false;
    const problems = problemsOf(source, key, this.#schemas[key]);
    this.problems.push(...problems);
    return problems.length === 0;
  }

  async #find(pattern: string, source: ConfigSource, path: Path): Promise<string[]> {
    const { glob, isDynamicPattern } = await import('tinyglobby');
    const beside = (name: string) => (isAbsolute(name) ? name : join(dirname(source.files[0] ?? '.'), name));
    const refuse = (message: string) => (this.unreadable.push(problemAt(source, path, message)), []);
    if (!isDynamicPattern(pattern) || existsSync(beside(pattern))) {
      this.follow?.(beside(pattern));
      return existsSync(beside(pattern)) ? [beside(pattern)] : refuse(`names ${beside(pattern)}, which does not exist`);
    }
    if (pattern.startsWith('!')) return refuse('cannot leave files out; write a pattern that does not match them');
    const segments = pattern.split('/');
    const fixed = segments.splice(
      0,
      Math.max(
        0,
        segments.findIndex((segment) => /[*?[{(]/.test(segment)),
      ),
    );
    const folder = beside(fixed.map((segment) => `${segment}/`).join(''));
    const options = { cwd: resolve(folder), ignore: NEVER_MATCHED, expandDirectories: false };
    const again = async () => (await glob(segments.join('/'), options)).sort().map((name) => join(folder, name));
    const found = await again();
    this.follow?.(beside(pattern), { found, again });
    if (!existsSync(folder)) {
      this.follow?.(folder);
      return refuse(`looks in ${folder}, which does not exist`);
    }
    if (found.length === 0) this.notes.push(problemAt(source, path, 'matches no file'));
    return found;
  }

  async #read(file: string, above: readonly Part[], path: Path): Promise<void> {
    const [includer] = above as [Part];
    const realPath = realpathSync(file);
    if (this.#byRealPath.has(realPath)) return this.#checkRepeat(this.#byRealPath.get(realPath), above, path);
    if (this.#byRealPath.set(realPath, undefined).size > MOST_FILES)
      throw new ConfigError([
        problemAt(includer.source, path, `makes the configuration more than ${MOST_FILES} files`),
      ]);
    this.follow?.(file);
    let source: ConfigSource;
    try {
      source = readYaml(await readText(file), file, this.surroundings);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return void this.unreadable.push(...error.problems);
    }
    if (isMapping(source.data) && Object.keys(source.data).length === 0)
      this.notes.push({ location: source.locate([]), message: 'this included file is empty' });
    if (isMapping(source.data)) return this.add(source, above);
    const message = 'an included file must be a mapping with keys such as proxies and sequences';
    this.unreadable.push({ location: source.locate([]), message });
  }

  /** A file counts once. Which way it was reached must not decide whether its proxies get, say, the default `auth`. */
  #checkRepeat(part: Part | undefined, above: readonly Part[], path: Path): void {
    const [includer] = above as [Part];
    if (!part || above.includes(part) || !(part.data.proxies ?? part.data.sequences ?? part.data.include)) return;
    const inherited = part.layers.filter(({ source }) => source !== part.source);
    if (inherited[0] === includer.layers[0]) return;
    const message = `names ${part.source.files[0]}, which is already included under other defaults; include it once`;
    this.problems.push(problemAt(includer.source, path, message));
  }
}
