// What passes between the main thread and a worker.
import { Fault, type DeliveryState, type FaultFacts, type FaultKind } from '../../proxy/fault.js';
import { kindOf, loadStepKinds } from '../definitions.js';
import { DocumentReader, type Documents, type Origin } from '../documents.js';
import type { XPathSettings } from '../../expressions/expression.js';
import type { Value } from '../../expressions/values.js';
import type { Contract } from '../openapi/contract.js';
import type { Snapshot, Work } from '../../expressions/scene.js';
import type { StepDefinition } from '../step-kind.js';
import { STEP_KINDS } from '../steps/index.js';
import type { LogLevel } from '../../formats/workload.js';

/** All that it takes to compile a step's work on any thread. */
export interface Recipe {
  readonly kind: string;
  readonly spec: unknown;
  readonly xpath: XPathSettings;
}

/** How a job's variables differ from those that the worker has. The others stay the very same values there. */
export interface VariableChanges {
  /** Of all of them, in order. */
  readonly names: readonly string[];
  readonly changed: ReadonlyMap<string, Value>;
}

export interface Job {
  /** The digest by which a worker knows work that it has compiled. */
  readonly recipeId: string;
  /** Sent only the first time. */
  readonly recipe: Recipe | undefined;
  readonly argument: unknown;
  /** Its body is empty. Outside a bundle its variables are too, since both are sent only when they change. */
  readonly run: Snapshot;
  readonly body: Uint8Array | undefined;
  readonly variables?: VariableChanges;
  /** The size of all that it may read, by which the XML library's memory is bounded. */
  readonly inputBytes: number;
  /** How full the memory budget is, from 0 to 1. Near its limit the worker collects its garbage early. */
  readonly fullness: number;
}

/** Small jobs, which a worker runs and answers one after another. */
export interface Bundle {
  readonly jobs: readonly Job[];
  /** After this `sharedTime` the worker starts none of them but the first. */
  readonly startBy: number;
}

/** Milliseconds on a clock that is the same in all threads and processes, as `performance.now()` is not. */
export const sharedTime = (): number => Number(process.hrtime.bigint()) / 1e6;

/** Asks for a step's documents, while the configuration is loaded. */
export interface Gathering {
  readonly step: StepDefinition;
  readonly origin: Origin;
}

/** `forget` frees what the jobs so far have left behind. */
export type Request = Job | Bundle | Gathering | 'forget payload' | 'forget all';

/** `ready`: what the job needs has been loaded. `waiting`: the job waits for something, and uses no core. Or a line to log. */
export type Progress = 'ready' | 'waiting' | readonly [level: LogLevel, line: string];

/** All that a worker says. `skipping`: it will not start the rest of its bundle. */
export type News = Outcome | Progress | 'skipping';

export interface SentFault {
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
  /** The memory that the worker takes now. */
  readonly bytes: number;
}

/** The kind of the one work that is no step's. */
export const OPENAPI_CHECK = 'openapi';

export async function compileRecipe({ kind, spec, xpath }: Recipe): Promise<Work<unknown, unknown>> {
  if (kind === OPENAPI_CHECK) {
    const { requestCheck } = await import('../openapi/request-check.js');
    return (await requestCheck(spec as Contract)) as Work<unknown, unknown>;
  }
  const compile = STEP_KINDS.find((one) => one.name === kind && one.work)?.work;
  if (!compile) throw new Error(`the step ${kind} has no work`);
  return compile(spec, xpath);
}

/** Reads a step's document on this thread, with every other one that it refers to. */
export async function gather({ step, origin }: Gathering): Promise<Documents> {
  const reader = new DocumentReader(origin);
  await loadStepKinds();
  await kindOf(step).gather?.(reader, step);
  return reader.documents;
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

/** A smaller buffer is copied to another thread sooner than it is handed over. */
const LEAST_MOVED = 8192;

/** What to hand over with a message to another thread, and not copy. The body must be a whole buffer that nothing else uses. */
export function buffersToMove(body: Uint8Array | undefined): ArrayBuffer[] {
  return body && body.length >= LEAST_MOVED ? [body.buffer as ArrayBuffer] : [];
}

/** The body of a result that is a payload. */
export const bodyIn = (result: unknown): Uint8Array | undefined => (result as { body?: Uint8Array } | undefined)?.body;
