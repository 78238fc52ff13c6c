import type { FaultKind } from '../fault.js';
import type { SoapVersion } from '../soap.js';

/** A template, or a number or boolean that keeps its type. */
export type Assigned = string | number | boolean;

export const DETAILS = [
  'status',
  'contentType',
  'method',
  'urlSuffix',
  'soapAction',
  'correlationId',
  'priority',
  'persistent',
  'timeToLive',
  'delay',
  'type',
] as const;
export type Detail = (typeof DETAILS)[number];

export const FORMS = ['xml', 'soap11', 'soap12', 'json', 'request'] as const;
export type Form = (typeof FORMS)[number];

export interface Case<Target> {
  readonly equals?: Assigned;
  readonly matches?: string;
  readonly then: Steps<Target>;
}

export interface PayloadStep {
  readonly payload: string;
  readonly contentType?: string;
  readonly keepEnvelope?: boolean;
}

export interface SoapFaultStep {
  readonly soapFault: string;
  readonly version?: SoapVersion;
  readonly code?: string;
  readonly actor?: string;
  readonly detail?: string;
}

/** A step as it is written. What a target is, only the bridge knows. */
export type StepDefinition<Target> =
  | 'respond'
  | 'drop'
  | 'loopback'
  | 'accept'
  | 'fail'
  | { readonly setHeader: Readonly<Record<string, Assigned>> }
  | { readonly removeHeader: readonly string[] }
  | { readonly keepHeaders: readonly string[] }
  | { readonly setVariable: Readonly<Record<string, Assigned>> }
  | { readonly removeVariable: readonly string[] }
  | { readonly set: Readonly<Partial<Record<Detail, Assigned>>> }
  | { readonly log: string; readonly level?: 'debug' | 'info' | 'warn' | 'error' }
  | { readonly if: string; readonly matches?: string; readonly then?: Steps<Target>; readonly else?: Steps<Target> }
  | { readonly switch: string; readonly cases: readonly Case<Target>[]; readonly default?: Steps<Target> }
  | PayloadStep
  | { readonly convert: Form }
  | SoapFaultStep
  | { readonly addSoapHeader: string }
  | { readonly removeSoapHeader: string }
  | { readonly call: Target; readonly timeout?: number; readonly into?: string }
  | { readonly send: Target; readonly timeout?: number }
  | { readonly fail: string; readonly kind?: FaultKind }
  | { readonly onFault: Steps<Target> }
  | { readonly sequence: string };

export type Steps<Target> = readonly StepDefinition<Target>[];

export type Sequences<Target> = Readonly<Record<string, Steps<Target>>>;

export interface XPathSettings {
  readonly namespaces: Readonly<Record<string, string>>;
  readonly root: 'document' | 'envelope';
}

export type StepPath = readonly PropertyKey[];

export interface PlacedStep<Target> {
  readonly step: StepDefinition<Target>;
  readonly path: StepPath;
}

/** The lists of steps inside one step, each with its path from that step. */
function branchesOf<Target>(step: StepDefinition<Target>): [StepPath, Steps<Target>][] {
  if (typeof step === 'string') return [];
  if ('onFault' in step) return [[['onFault'], step.onFault]];
  if ('if' in step) return (['then', 'else'] as const).map((key) => [[key], step[key] ?? []]);
  if (!('switch' in step)) return [];
  const cases = step.cases.map(({ then }, index): [StepPath, Steps<Target>] => [['cases', index, 'then'], then]);
  return [...cases, [['default'], step.default ?? []]];
}

/** Every step that `steps` can reach. A named sequence is visited once, however often it is named. */
export function* allSteps<Target>(
  steps: Steps<Target>,
  base: StepPath,
  sequences: Sequences<Target>,
  visited = new Set<string>(),
): Generator<PlacedStep<Target>> {
  for (const [index, step] of steps.entries()) {
    const path = [...base, index];
    yield { step, path };
    for (const [below, branch] of branchesOf(step)) yield* allSteps(branch, [...path, ...below], sequences, visited);
    if (typeof step === 'string' || !('sequence' in step) || visited.has(step.sequence)) continue;
    visited.add(step.sequence);
    const named = Object.hasOwn(sequences, step.sequence) ? sequences[step.sequence] : undefined;
    yield* allSteps(named ?? [], ['sequences', step.sequence], sequences, visited);
  }
}

/** False where every way through `steps` ends the flow. The sequences must hold no cycle. */
export function canRunThrough<Target>(
  steps: Steps<Target>,
  sequences: Sequences<Target>,
  known = new Map<string, boolean>(),
): boolean {
  return steps.every((step) => {
    if (typeof step === 'string') return step === 'accept';
    if ('send' in step || 'fail' in step) return false;
    if ('if' in step || 'switch' in step) {
      return branchesOf(step).some(([, branch]) => canRunThrough(branch, sequences, known));
    }
    if (!('sequence' in step)) return true;
    const name = step.sequence;
    if (!known.has(name)) known.set(name, canRunThrough(sequences[name] ?? [], sequences, known));
    return known.get(name);
  });
}
