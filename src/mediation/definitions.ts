// Questions about lists of steps as they are written.
import type { StepDefinition, StepKind, StepPath, Steps } from './step-kind.js';

export type Sequences = Readonly<Record<string, Steps>>;

export interface PlacedStep {
  readonly step: StepDefinition;
  readonly kind: StepKind;
  readonly path: StepPath;
}

let loaded: readonly StepKind[] | undefined;

/** The steps are a third of the bridge's modules, so only a configuration that may have any loads them. */
export async function loadStepKinds(): Promise<void> {
  loaded ??= (await import('./steps/index.js')).STEP_KINDS;
}

export function stepKinds(): readonly StepKind[] {
  if (!loaded) throw new Error('the steps have not been loaded');
  return loaded;
}

/** The step as it is written, if it is of this kind. */
export const ifNamed = <Kind extends StepKind>({ step, kind }: PlacedStep, name: string) =>
  (kind.name === name ? step : undefined) as ReturnType<Kind['match']>;

/** The step must have passed the schema. */
export const kindOf = (step: StepDefinition): StepKind => stepKinds().find((kind) => kind.match(step)) as StepKind;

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
    const kind = kindOf(step);
    const path = [...base, index];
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

/** Whether any of `steps`, or any step that they lead to, calls a target. A tap does not count. */
export function mayCall(steps: Steps, sequences: Sequences): boolean {
  for (const { kind } of allSteps(steps, [], sequences)) if (kind.target && !kind.onlyCopies) return true;
  return false;
}

/** Whether no step after this one can run. The steps after a fork still run when a branch has ended. */
export function endsCall(step: StepDefinition, sequences: Sequences): boolean {
  return step !== 'done' && !canRunThrough([step], sequences);
}
