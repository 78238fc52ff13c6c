// Finds the masks under which a project still translates to what it says, so that an import can refer to its settings.
import { fillIn } from '../../config/environment.js';
import { ConfigError, type Problem } from '../../config/problems.js';
import { parseDuration } from '../../proxy/durations.js';
import type { SynapseSource } from '../translate/index.js';
import { Masks, type Cover } from './masks.js';
import type { Use } from '../project/settings.js';

export interface Masking {
  readonly source: SynapseSource;
  readonly masks: Masks;
  /** One for each setting that is left bare. */
  readonly notes: readonly Problem[];
}

/** Values that only ever choose or count. */
const CHOICE = /^(-?\d+|true|false|https?|queue|topic|\/)$/i;

const TAKEN_APART = /^(jms|rabbitmq):\/|\{.?(uri\.var|query\.param)\./;

/** A shorter value cannot be told from a word of the message. */
const SHORTEST_HIDDEN = 4;

/** The problems of a project, with a reference in the place of each setting's value that they quote. */
export function withoutValues(problems: readonly Problem[], original: SynapseSource): Problem[] {
  const { uses, inFiles } = original.masked(new Masks(new Map())).settings;
  const values = [...inFiles, ...[...uses].map(([variable, { value }]) => [variable, value.trim()] as const)]
    .filter(([, value]) => value.length >= SHORTEST_HIDDEN && !CHOICE.test(value))
    .sort(([, one], [, other]) => other.length - one.length);
  const hide = (message: string) =>
    values.reduce((text, [variable, value]) => text.replaceAll(value, () => `\${${variable}}`), message);
  return problems.map(({ location, message }) => ({ location, message: hide(message) }));
}

/** Throws a ConfigError where a setting can be neither referred to nor left out. */
export function maskSettings(original: SynapseSource): Masking {
  const translate = (covers: ReadonlyMap<string, Cover>) => {
    const masks = new Masks(covers);
    return { masks, source: original.masked(masks) };
  };
  let covers = new Map<string, Cover>();
  let best = translate(covers);
  const { data, settings, problems } = best.source;
  if (problems.length > 0) throw new ConfigError(problems);

  const accepts = (variables: readonly string[], cover: Cover) => {
    const wider = new Map([...covers, ...variables.map((variable) => [variable, cover] as const)]);
    const tried = translate(wider);
    const isSame = tried.source.problems.length === 0 && saysTheSame(tried.source.data, data, tried.masks);
    if (isSame) [covers, best] = [wider, tried];
    return isSame;
  };
  // Most settings can be masked whole, so they are tried together, and a group that fails is halved.
  const cover = (variables: readonly string[]): void => {
    if (variables.length === 0 || accepts(variables, 'whole')) return;
    const half = Math.ceil(variables.length / 2);
    if (variables.length > 1) [variables.slice(0, half), variables.slice(half)].forEach(cover);
    else {
      const value = settings.uses.get(variables[0] as string)?.value ?? '';
      if (CHOICE.test(value)) accepts(variables, 'word');
      // What lies between the parts is printed, and a password has no syntax that is safe to show.
      else if (value.includes(':/') || !settings.secrets.has(value)) accepts(variables, 'parts');
    }
  };
  const variablesWith = (pattern: RegExp) =>
    [...settings.uses].flatMap(([variable, { value }]) =>
      pattern.test(value) && !covers.has(variable) ? variable : [],
    );
  if (variablesWith(TAKEN_APART).length > 0) accepts(variablesWith(TAKEN_APART), 'parts');
  cover(variablesWith(/[^]/));

  const printed = JSON.stringify(best.source.data).toLowerCase();
  const isHarmless = ({ value }: Use) =>
    !settings.secrets.has(value) &&
    (CHOICE.test(value) || (/^[\w.-]+$/.test(value) && !printed.includes(value.toLowerCase())));
  const bare = [...settings.uses].filter(([variable, { value }]) => value && !covers.has(variable));
  const refused = bare
    .filter(([, use]) => !isHarmless(use))
    .map(([variable, { location }]) => ({
      location,
      message: `the import would have to print the value of ${variable}, which is rewritten here; write it in the XML, with a setting for each secret in it`,
    }));
  if (refused.length > 0) throw new ConfigError(refused);
  const notes = bare.map(([variable, { location }]) => ({
    location,
    message: `${variable} decides what is imported here, so the YAML does not follow a later change to it`,
  }));
  return { ...best, notes };
}

/** Whether masked definitions, printed and read back with the real values, are the unmasked ones. */
function saysTheSame(maskedData: unknown, realData: unknown, masks: Masks): boolean {
  const { environment } = masks;
  const readBack = (value: unknown) => fillIn(masks.withReferences(String(value)), { environment }, '');
  const isSame = (masked: unknown, real: unknown, key: string): boolean => {
    if (key === 'allow' && Array.isArray(masked) && Array.isArray(real)) {
      const [entries, wanted] = [masked.map(readBack), real as string[]];
      // A variable may hold a path after its host, and every URL that is made of it then starts so too.
      const fits = (entry: string, url: string) =>
        entry === url || (entry.startsWith(`${url}/`) && !/[?#{]/.test(entry));
      return (
        entries.every((entry) => wanted.some((url) => fits(entry, url))) &&
        wanted.every((url) => entries.some((entry) => fits(entry, url)))
      );
    }
    if (typeof masked === 'object' && masked && typeof real === 'object' && real) {
      const [entries, others] = [Object.entries(masked), Object.entries(real)];
      return (
        entries.length === others.length &&
        entries.every(([name, value], at) => {
          const [otherName, other] = others[at] ?? [];
          // A reference is text, which a queue's argument does not take for a number.
          const losesType = key === 'arguments' && typeof value === 'number' && value !== other;
          return name === otherName && !losesType && isSame(value, other, name);
        })
      );
    }
    const [one, other] = [readBack(masked), String(real)];
    return one === other || (parseDuration(one) ?? NaN) === parseDuration(other);
  };
  try {
    return isSame(maskedData, realData, '');
  } catch {
    // A reference that follows a `$` does not read back.
    return false;
  }
}
