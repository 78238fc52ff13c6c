// Says where a part of a configuration is written, for operators.
import { formatPath, type Location, type Path } from './problems.js';

/** Such as `orders.yaml:12`, or the path itself for a configuration that is no file. */
export function placeAt(config: { locate(path: Path): Location | undefined }, path: Path): string {
  const location = config.locate(path);
  return location ? `${location.file}:${location.line}` : formatPath(path);
}
