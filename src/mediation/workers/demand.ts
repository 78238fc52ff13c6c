// What a piece of work costs and what it reads, which together say whether the main thread may do it for a given run.
import { analyse, isOfFaultBody, isOfVariable, isOfWholePayload } from '../../expressions/analyse.js';
import { costOfTrees } from '../../expressions/cost.js';
import { compileLookup } from '../../expressions/lookups.js';
import { sizeOfPlainBody } from '../../expressions/readings.js';
import { Scene, type Snapshot } from '../../expressions/scene.js';
import type { Lookup } from '../../expressions/tree.js';
import { sizeOf } from '../../expressions/values.js';
import { namesOfVariable } from '../../expressions/variables.js';
import { highest, MOST_ON_MAIN_THREAD, type Cost } from '../../formats/cost.js';
import { costOfPattern } from '../../formats/pattern-cost.js';
import { wholePattern } from '../../formats/patterns.js';
import type { Borrowed, Evaluated, StepDefinition, StepKind } from '../step-kind.js';
import { treesIn } from '../step-reads.js';

export interface Demand {
  readonly cost: Cost;
  readonly readsPayload: boolean;
  readonly variables: readonly string[] | 'all';
  /** Headers and the like. Only `$fault.body` can be large, but any may be too long for work that is worse than linear. */
  readonly facts: readonly Lookup[];
}

export const NO_DEMAND: Demand = { cost: 'trivial', readsPayload: false, variables: [], facts: [] };

const READING_ANYTHING: Demand = { ...NO_DEMAND, cost: 'linear', variables: 'all' };

export const readingPayload = (cost: Cost): Demand => ({ ...NO_DEMAND, cost, readsPayload: true });

/** Of a step's expressions, of the variables that it may change in place, and of what it reads for its inner steps. */
export function demandOfStep(kind: StepKind, step: StepDefinition, borrowed: Borrowed = {}): Demand {
  const edited = { ...NO_DEMAND, variables: kind.variablesEdited?.(step) ?? [] };
  return together([
    demandOf(kind.evaluates?.(step) ?? {}),
    edited,
    demandOf(borrowed),
    kind.readsAnything?.(step) || borrowed.readsAnything ? READING_ANYTHING : NO_DEMAND,
  ]);
}

export function demandOf(evaluated: Evaluated): Demand {
  const trees = treesIn(evaluated);
  const { lookups, computedScopes, readsWholePayload } = analyse(trees);
  const patterns = (evaluated.patterns ?? []).filter((pattern) => pattern !== undefined);
  const cost = highest([costOfTrees(trees), ...patterns.map((pattern) => costOfPattern(wholePattern(pattern)))]);
  const readsAnyVariable = computedScopes.some((scope) => isOfVariable({ scope }));
  const readsAnyFact = computedScopes.some((scope) => !isOfVariable({ scope }));
  return {
    // What cannot be named cannot be measured.
    cost: readsAnyFact && cost !== 'linear' ? 'unbounded' : cost,
    readsPayload: readsWholePayload,
    variables: readsAnyVariable ? 'all' : lookups.filter(isOfVariable).flatMap(({ name }) => namesOfVariable(name)),
    facts: lookups.filter((lookup) => !isOfVariable(lookup) && !isOfWholePayload(lookup)),
  };
}

export function together(demands: readonly Demand[]): Demand {
  const readsAll = demands.some(({ variables }) => variables === 'all');
  return {
    cost: highest(demands.map(({ cost }) => cost)),
    readsPayload: demands.some(({ readsPayload }) => readsPayload),
    variables: readsAll ? 'all' : [...new Set(demands.flatMap(({ variables }) => variables))],
    facts: demands.flatMap(({ facts }) => facts),
  };
}

/** Whether work must go to a worker. `argumentBytes` is what it is given beside the run. */
export type WorkerTest = (run: Snapshot, argumentBytes: number) => boolean;

export function workerTestFor({ cost, readsPayload, variables, facts }: Demand): WorkerTest {
  if (cost === 'trivial' || cost === 'unbounded') return () => cost === 'unbounded';
  const limit = MOST_ON_MAIN_THREAD[cost];
  const readsFaultBody = facts.some(isOfFaultBody);
  const small = cost === 'linear' ? [] : facts.filter((fact) => !isOfFaultBody(fact));
  const lookups = small.map(({ scope, name }) => compileLookup(`${scope}.${name}`, false));
  return (run, argumentBytes) => {
    let bytes = argumentBytes + (readsPayload ? sizeOfPlainBody(run) : 0);
    for (const name of variables === 'all' ? run.variables.keys() : variables) bytes += sizeOf(run.variables.get(name));
    if (readsFaultBody) bytes += sizeOf(run.fault?.body);
    for (const lookup of lookups) bytes += sizeOf(Scene.runSync(lookup, run));
    return bytes > limit;
  };
}
