// Finds the names that steps read and that nothing can have given a value.
import { ifNamed, type PlacedStep } from '../../mediation/definitions.js';
import { analyse } from '../../expressions/analyse.js';
import type { Lookup } from '../../expressions/tree.js';
import { analyseStep, isUnsetVariable, treesIn, variablesSetBy } from '../../mediation/step-reads.js';
import type { restoreMessage, saveMessage } from '../../mediation/steps/message/save-message.js';
import { reachOfVariables, sharedBy } from '../../mediation/variable-reach.js';
import { isWithin, type Finding, type Path } from '../problems.js';
import { parameterNames } from '../route-patterns.js';
import type { Config } from '../schema/index.js';
import type { ProxyDefinition } from '../schema/proxies.js';
import { suggestion } from '../suggest.js';
import { placeholdersOf, stepsOf, targetsOf, targetTemplatesOf } from '../targets.js';

/** One name that a step of one proxy reads. */
interface Use {
  readonly path: Path;
  readonly name: string;
  /** Undefined if the proxy can supply it. */
  readonly problem: string | undefined;
}

/**
 * A sequence, a default or a step of an API serves several proxies, and may read what only some of them have. So a name
 * is refused only if none of the proxies that reach the place can supply it.
 */
export function checkNames(config: Config): Finding[] {
  const usesByPlace = new Map<string, Use[]>();
  for (const use of Object.keys(config.proxies).flatMap((proxy) => usesIn(config, proxy))) {
    const place = JSON.stringify([config.locate(use.path) ?? use.path, use.name]);
    usesByPlace.set(place, [...(usesByPlace.get(place) ?? []), use]);
  }
  const unmet = [...usesByPlace.values()].filter((uses) => uses.every(({ problem }) => problem !== undefined));
  return [
    ...unmet.map(([first]) => ({ path: first?.path ?? [], message: first?.problem ?? '' })),
    ...Object.keys(config.proxies).flatMap((proxy) => checkOverwritten(stepsOf(config, proxy))),
  ];
}

function usesIn(config: Config, proxy: string): Use[] {
  const steps = stepsOf(config, proxy);
  const variables = variablesSetBy(steps);
  const parameters = parametersOf(config, proxy);
  const saved = steps.flatMap((placed) => ifNamed<typeof saveMessage>(placed, 'saveMessage')?.saveMessage ?? []);

  // In WSO2 a variable that has not arrived is empty, and its configurations count on that.
  const hasWso2Rules = config.xpath.root === 'envelope';
  const reaches = hasWso2Rules
    ? []
    : reachOfVariables(config.proxies[proxy] ?? {}, ['proxies', proxy], config.sequences);

  function useOf(lookup: Lookup, path: Path, arrived?: readonly string[]): Use {
    const { scope, name } = lookup;
    const written = `$${scope}.${name}`;
    let problem: string | undefined;
    if (variables && isUnsetVariable(lookup, variables))
      problem = `reads ${written}, which no step sets${suggestion(name.replace(/\..*/s, ''), variables)}`;
    else if (arrived && isUnsetVariable(lookup, arrived))
      problem = `reads ${written}, which is set only in later response or fault steps, or in a branch that does not "share" it`;
    else if (parameters && scope === 'path' && !parameters.includes(name))
      problem = `reads ${written}, which the route lacks${suggestion(name, parameters)}`;
    return { path, name: written, problem };
  }

  const reached = reaches.length > 0 ? reaches : steps.map((placed) => ({ placed, variables: undefined }));
  const ofSteps = reached.flatMap(({ placed, variables: arrived }): Use[] => {
    const path = [...placed.path, placed.kind.name];
    const restored = ifNamed<typeof restoreMessage>(placed, 'restoreMessage')?.restoreMessage;
    if (restored === undefined) return analyseStep(placed).lookups.map((lookup) => useOf(lookup, path, arrived));
    const problem = `names "${restored}", which no step saves${suggestion(restored, saved)}`;
    return [{ path, name: restored, problem: saved.includes(restored) ? undefined : problem }];
  });
  const own = { ...config, proxies: { [proxy]: config.proxies[proxy] as ProxyDefinition } };
  const ofTargets = targetTemplatesOf(own).flatMap(({ path, template }) =>
    analyse(treesIn({ templates: [template] })).lookups.map((lookup) => useOf(lookup, path)),
  );
  const reads = [...ofSteps, ...ofTargets];
  return hasWso2Rules ? reads : [...reads, ...sharesIn(steps), ...enrichedIn(config, proxy, steps, reads)];
}

/** Undefined for a proxy on a broker, whose messages may bring parameters of any name. */
function parametersOf({ proxies }: Config, proxy: string): string[] | undefined {
  const from = proxies[proxy]?.from;
  if (from && 'http' in from) return parameterNames(from.http);
  return from && 'schedule' in from ? [] : undefined;
}

/** The hint for a name that is close to one of `choices`. Undefined for any other, which may be meant as it is. */
function nearMiss(name: string, choices: readonly string[]): string | undefined {
  const hint = choices.includes(name) ? '' : suggestion(name, choices);
  return hint.includes('did you mean') ? hint : undefined;
}

/** The names in `share`, which may be misspelt. */
function sharesIn(steps: readonly PlacedStep[]): Use[] {
  const variables = variablesSetBy(steps) ?? [];
  return steps.flatMap((placed) => {
    const shared = sharedBy(placed);
    const unshared = variables.filter((name) => !shared.includes(name));
    return shared.map((name) => {
      const hint = variables.includes(name) ? undefined : nearMiss(name, unshared);
      return { path: [...placed.path, 'share'], name, problem: hint && `names "${name}", which no step sets${hint}` };
    });
  });
}

/** `enrich` makes the variable that it is to change if there is none. That is a misspelling where nothing reads it. */
function enrichedIn(config: Config, proxy: string, steps: readonly PlacedStep[], reads: readonly Use[]): Use[] {
  const others = variablesSetBy(steps.filter(({ kind }) => kind.name !== 'enrich')) ?? [];
  const mayReadAny = steps.some(
    ({ step, kind }) => kind.readsAnything?.(step) || analyseStep({ step, kind }).computedScopes.length > 0,
  );
  const isRead = (name: string) =>
    mayReadAny ||
    reads.some((use) => `${use.name}.`.startsWith(`$var.${name}.`) || use.name === `$property.${name}`) ||
    targetsOf(config).some((placed) => placed.proxy === proxy && placeholdersOf(placed.target).includes(name));
  return steps.flatMap(({ step, kind, path }) =>
    (kind.name === 'enrich' ? (kind.variables?.(step) ?? []) : []).map((name) => {
      const hint = nearMiss(name, others);
      const problem =
        hint && !isRead(name) ? `changes $var.${name}, which no other step sets or reads${hint}` : undefined;
      return { path: [...path, kind.name], name: `to ${name}`, problem };
    }),
  );
}

/** `gather` sets `gathered` unasked. That is a loss only where a step reads it later, and the user's own was set before. */
function checkOverwritten(steps: readonly PlacedStep[]): Finding[] {
  const readsIt = (placed: PlacedStep) =>
    analyseStep(placed).lookups.some((lookup) => lookup.scope === 'var' && !isUnsetVariable(lookup, ['gathered']));
  let own: PlacedStep | undefined;
  let gathering: PlacedStep | undefined;
  for (const placed of steps) {
    const isInside = gathering && isWithin(placed.path, gathering.path);
    if (own && gathering && !isInside && readsIt(placed)) {
      const message = `sets the variable "gathered", which ${gathering.kind.name} sets too; give yours another name`;
      return [{ path: [...own.path, own.kind.name], message }];
    }
    if (!placed.kind.variables?.(placed.step).includes('gathered')) continue;
    if (placed.kind.branches) gathering = placed;
    else [own, gathering] = [placed, undefined];
  }
  return [];
}
