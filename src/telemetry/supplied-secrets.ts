// The secrets that a configuration was given from outside. A step may put one anywhere, under any name.
import type { Config } from '../config/schema/index.js';

const supplied = new WeakMap<Config, readonly string[]>();

export function noteSuppliedSecrets(config: Config, secrets: readonly string[]): void {
  supplied.set(config, secrets);
}

export const suppliedSecretsOf = (config: Config): readonly string[] => supplied.get(config) ?? [];
