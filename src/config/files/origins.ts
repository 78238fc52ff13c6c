// Traces the values of a joined configuration back to their files, so that a mistake gets its line.
import { isWithin, type ConfigSource, type Location, type Path } from '../problems.js';

/** Says which file each part of a joined configuration came from. */
export class Origins {
  /** The values without meaning, at their places in the joined configuration. */
  readonly unresolved: Path[] = [];
  readonly #written = new Map<string, { readonly source: ConfigSource; readonly path: Path }>();

  constructor(private readonly main: ConfigSource) {}

  /** Notes that the value at `path` is written at `writtenAt` in `source`. */
  add(path: Path, source: ConfigSource, writtenAt = path): void {
    this.#written.set(JSON.stringify(path), { source, path: writtenAt });
    for (const unresolved of source.unresolved ?? [])
      if (isWithin(unresolved, writtenAt)) this.unresolved.push([...path, ...unresolved.slice(writtenAt.length)]);
  }

  readonly locate = (path: Path): Location | undefined => {
    for (let length = path.length; length > 0; length--) {
      const written = this.#written.get(JSON.stringify(path.slice(0, length)));
      if (!written) continue;
      const { source } = written;
      const location = source.locate([...written.path, ...path.slice(length)]);
      return location && source !== this.main ? { ...location, directory: source.directory } : location;
    }
    return this.main.locate(path);
  };
}
