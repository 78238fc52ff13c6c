// Asks the trees of a step's expressions what the step reads.
import { analyse, type Analysis } from '../expressions/analyse.js';
import { parse } from '../expressions/parse.js';
import { expressionsIn } from '../expressions/template.js';
import { lookupNamed, type Tree } from '../expressions/tree.js';
import type { Evaluated, StepDefinition, StepKind } from './step-kind.js';

interface KnownStep {
  readonly step: StepDefinition;
  readonly kind: StepKind;
}

/** One that is unsound is left out, since compiling its step reports it. */
function ifSound<Item>(read: () => Item[]): Item[] {
  try {
    return read();
  } catch {
    return [];
  }
}

export function treesIn({ expressions = [], templates = [], lookups = [] }: Evaluated): Tree[] {
  const inTemplates = templates.flatMap((one) => (typeof one === 'string' ? ifSound(() => expressionsIn(one)) : []));
  const sources = [...expressions.filter((one) => one !== undefined), ...inTemplates];
  return [...sources.flatMap((source) => ifSound(() => [parse(source)])), ...lookups.map(lookupNamed)];
}

/** The expressions of the step itself, and not those of the steps inside it. */
export const treesOf = ({ step, kind }: KnownStep): Tree[] => treesIn(kind.evaluates?.(step) ?? {});

export const analyseStep = (known: KnownStep): Analysis => analyse(treesOf(known));

/** The names of the variables that these steps may set. Undefined if they may set any. */
export function variablesSetBy(steps: readonly KnownStep[]): string[] | undefined {
  if (steps.some(({ kind }) => kind.setsAnyVariable)) return undefined;
  return steps.flatMap(({ step, kind }) => [...(kind.variables?.(step) ?? []), ...removedBy({ step, kind })]);
}

/** Whether a look-up is of a variable that is not among `set`. `$var.a.b` may be a field of the variable `a`. */
export function isUnsetVariable({ scope, name }: Analysis['lookups'][number], set: readonly string[]): boolean {
  if (scope === 'property') return !set.includes(name);
  return scope === 'var' && !set.some((variable) => name === variable || name.startsWith(`${variable}.`));
}

/** A variable that a step removes is one that the configuration knows may be unset. */
function removedBy({ step, kind }: KnownStep): string[] {
  return kind.name === 'removeVariable' && typeof step === 'object' ? [step.removeVariable as string[]].flat() : [];
}
