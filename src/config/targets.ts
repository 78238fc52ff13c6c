import type { Path } from './problems.js';
import type { Config } from './schema/index.js';
import type { Target } from './schema/targets.js';

export interface PlacedTarget {
  readonly proxy: string;
  readonly path: Path;
  readonly target: Target;
}

/** Every place that a configuration sends requests to. */
export function targetsOf(config: Config): PlacedTarget[] {
  return Object.entries(config.proxies).map(([proxy, { to }]) => ({
    proxy,
    path: ['proxies', proxy, 'to'],
    target: to,
  }));
}
