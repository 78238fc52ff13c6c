// Finds and fills in `{name}` placeholders.
import { Fault } from './fault.js';

const PLACEHOLDER = /\{(\w+)\}/g;

/** The names of the `{name}` placeholders in a URL or a destination's name. */
export const placeholdersIn = (template: string): string[] =>
  Array.from(template.matchAll(PLACEHOLDER), ([, name = '']) => name);

/** `write` makes a value safe for its place. Throws a Fault where a value is missing. */
export function fillPlaceholders(
  template: string,
  values: Readonly<Record<string, string>>,
  write: (value: string, name: string) => string,
): string {
  return template.replace(PLACEHOLDER, (_placeholder, name: string) => {
    const value = Object.hasOwn(values, name) ? values[name] : undefined;
    if (!value) throw new Fault('bad-request', 'not-sent', `the request has no value for {${name}}`);
    return write(value, name);
  });
}
