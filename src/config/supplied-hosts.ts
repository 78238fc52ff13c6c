// Finds the hosts that the configuration itself supplies for a variable in a URL.
import { ifNamed } from '../mediation/definitions.js';
import type { setVariable } from '../mediation/steps/message/set-variable.js';
import type { Config } from './schema/index.js';
import { stepsOf } from './targets.js';

/** The values that a proxy's steps give a variable, if every one is written in the configuration. Otherwise none. */
export function suppliedValues(config: Config, proxy: string, variable: string): string[] {
  const values = stepsOf(config, proxy)
    .filter(({ step, kind }) => kind.variables?.(step).includes(variable))
    .map((placed) => ifNamed<typeof setVariable>(placed, 'setVariable')?.setVariable[variable]);
  return values.some((value) => value === undefined || String(value).includes('{{')) ? [] : values.map(String);
}
