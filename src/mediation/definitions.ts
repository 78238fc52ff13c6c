// Questions about lists of steps as they are written.
import type { StepDefinition, StepKind, StepPath, Steps } from './step-kind.js';
import { STEP_KINDS } from './steps/index.js';

export type Sequences = Readonly<Record<string, Steps>>;

export interface PlacedStep {
  readonly step: StepDefinition;
  readonly kind: StepKind;
  readonly path: StepPath;
}

/** The step must have passed the schema. */
export const kindOf = (step: StepDefinition): StepKind => STEP_KINDS.find((kind) => kind.match(step)) as StepKind;

export const sequenceNamed = (name: string, sequences: Sequences): Steps =>
  (Object.hasOwn(sequences, name) ? sequences[name] : undefined) ?? [];

/** Every step that `steps` can reach. A named sequence is visited once, however often it is named. */
export function* allSteps(
  steps: Steps,
  base: StepPath,
  sequences: Sequences,
  visited = new Set<string>(),
): Generator<PlacedStep> {
  for (const [index, step] of steps.entries()) {
    const [kind, path] = [kindOf(step), [...base, index]];
    yield { step, kind, path };
    for (const [below, branch] of kind.branches?.(step) ?? [])
      yield* allSteps(branch, [...path, ...below], sequences, visited);
    const name = kind.sequence?.(step);
    if (name === undefined || visited.has(name)) continue;
    visited.add(name);
    yield* allSteps(sequenceNamed(name, sequences), ['sequences', name], sequences, visited);
  }
}

/** False where every way through `steps` ends the flow. The sequences must hold no cycle. */
export function canRunThrough(steps: Steps, sequences: Sequences, known = new Map<string, boolean>()): boolean {
  return steps.every((step) => {
    const kind = kindOf(step);
    if (kind.holds === 'choices')
      return kind.branches?.(step).some(([, branch]) => canRunThrough(branch, sequences, known));
    const name = kind.sequence?.(step);
    if (name === undefined) return !kind.ends;
    if (!known.has(name)) known.set(name, canRunThrough(sequenceNamed(name, sequences), sequences, known));
    return known.get(name);
  });
}
