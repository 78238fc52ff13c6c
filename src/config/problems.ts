// The mistakes in a configuration: where each is, and how it is printed.

export type Path = readonly PropertyKey[];

export interface Location {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** What a file's name that is written here is relative to, where that is not the configuration's own folder. */
  readonly directory?: string;
  /** The name of the element that starts here, in an XML file. */
  readonly element?: string;
}

/** A mistake in the definitions, before it is known where they were written. */
export interface Finding {
  readonly path: Path;
  readonly message: string;
}

export interface Problem {
  readonly location?: Location;
  readonly message: string;
}

/** A mistake that was found while a file was read. */
export interface ReadProblem extends Problem {
  /** The value that it leaves without meaning. */
  readonly path?: Path;
  /** It is only that a variable or a secret file is not there. */
  readonly isUnset?: boolean;
}

/** What every format yields: definitions as a YAML file would hold them, and a way back to where each was written. */
export interface ConfigSource {
  readonly data: unknown;
  /** What file names are relative to. */
  readonly directory: string;
  /** The files that were read, for `--watch`. */
  readonly files: readonly string[];
  /** The place of the nearest part of `path` that was written. */
  locate(path: Path): Location | undefined;
  /** What it was given from secret files and secret variables, which no trace may show. */
  readonly secrets?: readonly string[];
  /** Mistakes found while reading. */
  readonly problems: readonly ReadProblem[];
  /** Paths of the values that those mistakes left without meaning, which need no second report. */
  readonly unresolved?: readonly Path[];
  /** Where a service is said to take only HTTPS, which the format gives no certificate for. */
  readonly needingTls?: readonly Location[];
  /** What the user should know, though it stops nothing. */
  readonly notes?: readonly Problem[];
}

export const isWithin = (path: Path, start: Path): boolean => start.every((key, index) => path[index] === key);

export const byLocation = ({ location: one }: Problem, { location: other }: Problem): number =>
  one && other ? one.file.localeCompare(other.file) || one.line - other.line || one.column - other.column : 0;

export function formatProblem({ location, message }: Problem): string {
  return location ? `${location.file}:${location.line}:${location.column}: ${message}` : message;
}

export function formatNote(note: Problem): string {
  return formatProblem({ ...note, message: `note: ${note.message}` });
}

export function formatPath(path: Path): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`))
    .join('');
}

/** Every problem of a configuration, one to a line. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';

  constructor(
    readonly problems: readonly Problem[],
    /** Files that steps asked for before the configuration was refused, for `--watch`. */
    readonly files: readonly string[] = [],
  ) {
    super(problems.map(formatProblem).join('\n'));
  }
}

/** Whether the value at `path` has no meaning, because of a problem that is already reported. */
export const isUnresolved = ({ unresolved = [] }: ConfigSource, path: Path): boolean =>
  unresolved.some((one) => isWithin(path, one));
