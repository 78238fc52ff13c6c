// Finds where a variable that some step sets cannot have arrived: outside its branch, or before the response steps.
import { allSteps, kindOf, sequenceNamed, type PlacedStep, type Sequences } from './definitions.js';
import type { StepPath, Steps } from './step-kind.js';
import { variablesSetBy } from './step-reads.js';

/** The request steps, the response steps, or the branches of one step. */
interface Scope {
  /** What is set in it, or handed back to it. */
  readonly variables: string[];
  /** The scope whose variables it starts with. */
  readonly outer?: Scope;
  readonly sequencesSeen: Set<string>;
}

/** A step with the variables that may be set when it runs. A step of a sequence has one for each scope that runs it. */
export interface Reach {
  readonly placed: PlacedStep;
  readonly variables: readonly string[];
}

/** The keys of `forEach` and `parallel` that say what their branches start with and hand back. */
export interface Sharing {
  readonly counter?: string;
  readonly share?: boolean | readonly string[];
  readonly gather?: false | { readonly from?: string };
}

const scopeIn = (outer?: Scope): Scope => ({ variables: [], outer, sequencesSeen: new Set() });

const variablesOf = (scope?: Scope): string[] => (scope ? [...scope.variables, ...variablesOf(scope.outer)] : []);

/** Every step that a proxy can reach. There are none if a step may set any variable. `base` is the proxy's path. */
export function reachOfVariables(
  { request = [], response = [], fault = [] }: { request?: Steps; response?: Steps; fault?: Steps },
  base: StepPath,
  sequences: Sequences,
): Reach[] {
  const every = [...allSteps([...request, ...response, ...fault], [], sequences)];
  const setAnywhere = variablesSetBy(every);
  if (!setAnywhere) return [];
  const found: { placed: PlacedStep; scope: Scope }[] = [];
  // A fault can come at any point, so its steps may find any variable set.
  const afterFault: Scope = { ...scopeIn(), variables: setAnywhere };

  function visit(steps: Steps, path: StepPath, scope: Scope): void {
    for (const [index, step] of steps.entries()) {
      const placed = { step, kind: kindOf(step), path: [...path, index] };
      found.push({ placed, scope });
      visitInside(placed, scope);
      const name = placed.kind.sequence?.(step);
      if (name === undefined || scope.sequencesSeen.has(name) || running.has(name)) continue;
      scope.sequencesSeen.add(name);
      running.add(name);
      visit(sequenceNamed(name, sequences), ['sequences', name], scope);
      running.delete(name);
    }
  }

  function visitInside(placed: PlacedStep, scope: Scope): void {
    const { step, kind, path } = placed;
    const isFork = kind.holds === 'forks' && !kind.ends;
    const inner = isFork ? scopeIn(scope) : kind.holds === 'fault steps' ? scopeIn(afterFault) : scope;
    const { counter, share, gather } = isFork ? (step as Sharing) : ({} as Sharing);
    for (const name of variablesSetBy([placed]) ?? []) (name === counter ? inner : scope).variables.push(name);
    for (const [below, branch] of kind.branches?.(step) ?? []) visit(branch, [...path, ...below], inner);
    if (inner === scope) return;
    const handsBackAll = !isFork || share === true || (gather && gather.from !== undefined);
    const shared = typeof share === 'object' ? share : [];
    scope.variables.push(...inner.variables.filter((name) => handsBackAll || shared.includes(name)));
  }

  /** The sequences that are being visited, so that a cycle ends. */
  const running = new Set<string>();
  // A variable that a step removes is one that the configuration knows may be unset.
  const removed = variablesSetBy(every.filter(({ kind }) => kind.name === 'removeVariable')) ?? [];
  const ofRequest: Scope = { ...scopeIn(), variables: removed };
  visit(request, [...base, 'request'], ofRequest);
  visit(response, [...base, 'response'], scopeIn(ofRequest));
  visit(fault, [...base, 'fault'], scopeIn(afterFault));
  return found.map(({ placed, scope }) => ({ placed, variables: variablesOf(scope) }));
}

/** The names that a step's `share` lists. */
export function sharedBy({ step, kind }: PlacedStep): readonly string[] {
  const share = kind.holds === 'forks' ? (step as Sharing).share : undefined;
  return typeof share === 'object' ? share : [];
}
