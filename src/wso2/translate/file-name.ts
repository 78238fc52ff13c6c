// The name of a file that a step or a proxy reads.
import { relative, resolve, sep } from 'node:path';

/** It is no plain text, so that an import can print it relative to the folder of its YAML. */
export class FileName {
  readonly fullPath: string;

  constructor(path: string) {
    this.fullPath = resolve(path);
  }

  /** With the slashes that every system reads. */
  relativeTo(folder: string): string {
    return relative(folder, this.fullPath).replaceAll(sep, '/');
  }
}
