// A `store` step leaves secrets out of its message. This finds the variables that must cross all the same.
import type { Config } from '../config/schema/index.js';
import type { TargetOrGroup } from '../config/schema/targets.js';
import { templatesOf } from '../config/target-templates.js';
import { everyStepOf, membersOf, placeholdersOf, stepsOf } from '../config/targets.js';
import { analyse, isOfVariable } from '../expressions/analyse.js';
import type { Tree } from '../expressions/tree.js';
import { ifNamed, kindOf, sequenceNamed, type Sequences } from '../mediation/definitions.js';
import type { StepDefinition, Steps } from '../mediation/step-kind.js';
import { treesIn, treesOf } from '../mediation/step-reads.js';
import { EVERY_VARIABLE, type store } from './runtime/steps/store.js';

/** Adds to each `store` step of `config`, in place, the variables that the consumers in `consuming` read. */
export function keepSecretsThatAreRead(config: Config, consuming: Config): void {
  const read = variablesReadFromStores(consuming);
  if (read.length === 0) return;
  const stores = everyStepOf(config).flatMap((placed) => ifNamed<typeof store>(placed, 'store') ?? []);
  for (const step of stores) step.keep = [...new Set([...(step.keep ?? []), ...read])];
}

function variablesReadFromStores(config: Config): string[] {
  const finder = new UseFinder(config.sequences);
  return Object.entries(config.proxies).flatMap(([name, { request = [], to, response = [], fault = [] }]) => {
    if (!stepsOf(config, name).some(({ step }) => step === 'openStored')) return [];
    const whole = [...request, ...(to ? [{ send: to }] : []), ...response];
    return [...finder.useOf(whole).needed, ...finder.useOf(fault).needed];
  });
}

/** What a list of steps does with variables. */
interface Use {
  /** It may read these before it has set them. */
  readonly needed: Set<string>;
  /** It always sets these. */
  readonly set: Set<string>;
}

class UseFinder {
  readonly #ofSequences = new Map<string, Use>();

  /** The sequences must hold no cycle. */
  constructor(private readonly sequences: Sequences) {}

  useOf(steps: Steps): Use {
    const use: Use = { needed: new Set(), set: new Set() };
    for (const step of steps) {
      const kind = kindOf(step);
      const name = kind.sequence?.(step);
      const called = name === undefined ? undefined : this.#useOfSequence(name);
      const inBranches = (kind.branches?.(step) ?? []).flatMap(([, branch]) => [...this.useOf(branch).needed]);
      for (const variable of [...variablesReadBy(step), ...inBranches, ...(called?.needed ?? [])])
        if (!use.set.has(variable)) use.needed.add(variable);
      const set = kind.name === 'setVariable' ? kind.variables?.(step) : called?.set;
      for (const variable of set ?? []) use.set.add(variable);
    }
    return use;
  }

  #useOfSequence(name: string): Use {
    const use = this.#ofSequences.get(name) ?? this.useOf(sequenceNamed(name, this.sequences));
    this.#ofSequences.set(name, use);
    return use;
  }
}

/** What the step itself reads, with its target. */
function variablesReadBy(step: StepDefinition): string[] {
  const kind = kindOf(step);
  // Another store only hands variables on, to a consumer that is asked too.
  if (kind.name !== 'store' && kind.readsAnything?.(step)) return [EVERY_VARIABLE];
  const target = kind.target?.(step) as TargetOrGroup | undefined;
  const members = target ? membersOf(target) : [];
  const templates = members.flatMap(templatesOf).map(([, template]) => template);
  return [
    ...variablesIn([...treesOf({ step, kind }), ...treesIn({ templates })]),
    ...members.flatMap(placeholdersOf),
    ...(kind.variablesEdited?.(step) ?? []),
  ];
}

function variablesIn(trees: readonly Tree[]): string[] {
  const { lookups, computedScopes } = analyse(trees);
  if (computedScopes.some((scope) => isOfVariable({ scope }))) return [EVERY_VARIABLE];
  return lookups.filter(isOfVariable).map(({ name }) => name);
}
