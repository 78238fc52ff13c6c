// Finds the names that steps read and that nothing can have given a value.
import { ifNamed, type PlacedStep } from '../../mediation/definitions.js';
import { analyse } from '../../expressions/analyse.js';
import type { Lookup } from '../../expressions/tree.js';
import { analyseStep, isUnsetVariable, treesIn, variablesSetBy } from '../../mediation/step-reads.js';
import type { restoreMessage, saveMessage } from '../../mediation/steps/message/save-message.js';
import type { Finding, Path } from '../problems.js';
import { parameterNames } from '../route-patterns.js';
import type { Config } from '../schema/index.js';
import type { ProxyDefinition } from '../schema/proxies.js';
import { suggestion } from '../suggest.js';
import { stepsOf, targetTemplatesOf } from '../targets.js';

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

  function useOf(lookup: Lookup, path: Path): Use {
    const { scope, name } = lookup;
    const written = `$${scope}.${name}`;
    let problem: string | undefined;
    if (variables && isUnsetVariable(lookup, variables))
      problem = `reads ${written}, which no step sets${suggestion(name.replace(/\..*/s, ''), variables)}`;
    else if (parameters && scope === 'path' && !parameters.includes(name))
      problem = `reads ${written}, which the route lacks${suggestion(name, parameters)}`;
    return { path, name: written, problem };
  }

  const ofSteps = steps.flatMap((placed): Use[] => {
    const path = [...placed.path, placed.kind.name];
    const restored = ifNamed<typeof restoreMessage>(placed, 'restoreMessage')?.restoreMessage;
    if (restored === undefined) return analyseStep(placed).lookups.map((lookup) => useOf(lookup, path));
    const problem = `names "${restored}", which no step saves${suggestion(restored, saved)}`;
    return [{ path, name: restored, problem: saved.includes(restored) ? undefined : problem }];
  });
  const own = { ...config, proxies: { [proxy]: config.proxies[proxy] as ProxyDefinition } };
  const ofTargets = targetTemplatesOf(own).flatMap(({ path, template }) =>
    analyse(treesIn({ templates: [template] })).lookups.map((lookup) => useOf(lookup, path)),
  );
  return [...ofSteps, ...ofTargets];
}

/** Undefined for a proxy on a broker, whose messages may bring parameters of any name. */
function parametersOf({ proxies }: Config, proxy: string): string[] | undefined {
  const from = proxies[proxy]?.from;
  if (from && 'http' in from) return parameterNames(from.http);
  return from && 'schedule' in from ? [] : undefined;
}

/** The variables that some steps set by themselves, with no key that names them. */
const SET_UNASKED = ['gathered', 'violations'];

function checkOverwritten(steps: readonly PlacedStep[]): Finding[] {
  return SET_UNASKED.flatMap((name) => {
    const setters = steps.filter(({ step, kind }) => kind.variables?.(step).includes(name));
    const naming = setters.filter((placed) => namesVariable(placed, name));
    const other = setters.find((placed) => !naming.includes(placed));
    const message = `sets the variable "${name}", which ${other?.kind.name} sets too; give yours another name`;
    return other ? naming.map(({ path, kind }) => ({ path: [...path, kind.name], message })) : [];
  });
}

function namesVariable({ step, kind }: PlacedStep, name: string): boolean {
  return !kind.branches && JSON.stringify(step).includes(`"${name}"`);
}
