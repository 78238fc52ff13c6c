// Recognises and walks the mappings in a configuration that has not been checked yet.
import type { Path } from '../problems.js';

export type Mapping = Record<string, unknown>;

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Every mapping in `value`, itself included, with its path. A mapping comes before those in it. */
export function* mappingsIn(value: unknown, path: Path = []): Generator<[Mapping, Path]> {
  if (typeof value !== 'object' || value === null) return;
  if (isMapping(value)) yield [value, path];
  for (const [key, item] of Object.entries(value)) {
    if (typeof item === 'object') yield* mappingsIn(item, [...path, Array.isArray(value) ? Number(key) : key]);
  }
}
