// What passes between the main thread and a worker.
import { Fault, type DeliveryState, type FaultFacts, type FaultKind } from '../../proxy/fault.js';
import type { XPathSettings } from '../expressions/expression.js';
import type { Value } from '../expressions/values.js';
import { outOfMemory } from '../formats/limits.js';
import { Scene, type Snapshot, type Work } from '../scene.js';
import { STEP_KINDS } from '../steps/index.js';
import { NeedsLibrary } from './workload.js';

/** All that it takes to compile a step's work on any thread. */
export interface Recipe {
  readonly kind: string;
  readonly spec: unknown;
  readonly xpath: XPathSettings;
}

export interface Job {
  /** A recipe as JSON, by which a worker knows work that it has compiled before. */
  readonly recipe: string;
  readonly argument: unknown;
  /** Its body and its variables are empty, since they are sent only when they change. */
  readonly run: Snapshot;
  readonly body: Uint8Array | undefined;
  readonly variables: readonly (readonly [string, Value])[] | undefined;
  /** How far the XML library's memory may grow. */
  readonly mostXmlBytes: number;
}

/** A worker's first message in a session, once it has loaded what it needs. */
export const STARTED = 'started';

interface SentFault {
  readonly kind: FaultKind;
  readonly delivery: DeliveryState;
  readonly message: string;
  readonly cause: unknown;
  readonly facts: FaultFacts;
}

export interface Outcome {
  readonly result?: unknown;
  readonly fault?: SentFault;
  /** The worker has taken memory that it cannot give back, and should be ended once this run has done with it. */
  readonly isSpent: boolean;
}

export async function compileRecipe({ kind, spec, xpath }: Recipe): Promise<Work<unknown, unknown>> {
  const compile = STEP_KINDS.find((one) => one.name === kind && one.work)?.work;
  if (!compile) throw new Error(`the step ${kind} has no work`);
  return compile(spec, xpath);
}

/** Runs work on this thread. */
export async function perform(work: Work<unknown, unknown>, run: Snapshot, argument: unknown): Promise<unknown> {
  try {
    return Scene.play(work, run, argument);
  } catch (error) {
    if (error instanceof NeedsLibrary) return error.loading.then(() => perform(work, run, argument));
    // V8 says so when a string or a buffer cannot be had.
    throw error instanceof RangeError ? outOfMemory() : error;
  }
}

export const toSent = ({ kind, delivery, message, cause, facts }: Fault): SentFault => ({
  kind,
  delivery,
  message,
  cause,
  facts,
});

export const fromSent = ({ kind, delivery, message, cause, facts }: SentFault): Fault =>
  new Fault(kind, delivery, message, cause, undefined, facts);

/** A Buffer arrives from another thread as a plain array of bytes. */
export const asBuffer = ({ buffer, byteOffset, length }: Uint8Array): Buffer => Buffer.from(buffer, byteOffset, length);

/** The body of a result that is a payload. */
export const bodyIn = (result: unknown): Uint8Array | undefined => (result as { body?: Uint8Array } | undefined)?.body;
