// Lists and reads the files of a WSO2 project.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { decodeBuffer } from 'encoding-sniffer';
import type { Follow } from '../../config/files/index.js';
import { Unsupported } from './report.js';
import { MAX_FILE_BYTES, readArchive } from './archive.js';

/** Build output and backups repeat the sources. */
const SKIPPED_FOLDERS = /^(target|node_modules|tmp|backup)$/;

/** It follows links, by which Kubernetes mounts a folder, but not back into a folder that it is in. */
export function listFiles(folder: string, above: readonly string[] = []): string[] {
  const real = realpathSync(folder);
  if (above.includes(real)) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.'))
    .sort((one, other) => one.name.localeCompare(other.name))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      const found = entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
      if (found?.isDirectory()) return SKIPPED_FOLDERS.test(entry.name) ? [] : listFiles(path, [...above, real]);
      return found?.isFile() ? [path] : [];
    });
}

/** A project's files, on disk or in an archive. One in an archive has a path such as `app.car/Api_1.0/Api.xml`. */
export class Files {
  /** The files on disk that were read. */
  readonly watched = new Set<string>();
  readonly #archived = new Map<string, Buffer>();

  constructor(
    readonly paths: string[],
    private readonly follow?: Follow,
  ) {}

  /** Gives the paths that it has added. */
  async addArchive(archive: string): Promise<string[]> {
    this.#watch(archive);
    const added = [...(await readArchive(archive))].map(([name, bytes]) => {
      this.#archived.set(join(archive, name), bytes);
      return join(archive, name);
    });
    this.paths.push(...added.sort());
    return added;
  }

  addText(file: string, text: string): void {
    this.#archived.set(file, Buffer.from(`\ufeff${text}`));
  }

  named(name: string): string[] {
    return this.paths.filter((file) => basename(file) === name);
  }

  isArchived(file: string): boolean {
    return this.#archived.has(file);
  }

  has(file: string): boolean {
    if (this.isArchived(file)) return true;
    this.follow?.(file);
    return existsSync(file) && statSync(file).isFile();
  }

  isTooLarge(file: string): boolean {
    return !this.isArchived(file) && statSync(file).size > MAX_FILE_BYTES;
  }

  text(file: string): string {
    if (!this.isArchived(file)) this.#watch(file);
    try {
      if (this.isTooLarge(file)) throw Object.assign(new Error(), { code: 'it is over 16 MiB' });
      return decodeBuffer(this.#archived.get(file) ?? readFileSync(file), { defaultEncoding: 'utf-8', maxBytes: 160 });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw new Unsupported({ file, line: 1, column: 1 }, `the file cannot be read (${code})`);
    }
  }

  #watch(file: string): void {
    this.follow?.(file);
    this.watched.add(file);
  }
}
