// The `headers` of an HTTP target and the `properties` of one on a broker, whose values may be templates.
import type { Target } from './schema/targets.js';

export const isTemplate = (value: unknown): value is string => typeof value === 'string' && value.includes('{{');

/** The name and the template of each one that has `{{ }}` in it. */
export function templatesOf(target: Target): [name: string, template: string][] {
  const fields = 'http' in target ? target.headers : target.properties;
  return Object.entries(fields).filter((field): field is [string, string] => isTemplate(field[1]));
}
