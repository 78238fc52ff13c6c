// What a step's file declares. The schema, the checks and the reference table are all derived from it.
import { z } from 'zod';
import type { Eventually } from '../proxy/eventually.js';
import type { Callee, TargetUse } from './runtime/calls.js';
import type { DocumentReader, Documents, Imports, Source } from './documents.js';
import type { XPathSettings } from '../expressions/expression.js';
import type { Remembered } from './runtime/remembered.js';
import type { Run, Step } from './runtime/run.js';
import type { Work } from '../expressions/scene.js';
import type { LogLevel } from '../formats/workload.js';

/** A step as it is written: a word, or a mapping whose first key names it. */
export type StepDefinition = string | Readonly<Record<string, unknown>>;
export type Steps = readonly StepDefinition[];
export type StepPath = readonly PropertyKey[];

/** The kinds of value that the rest of a configuration has. What a target is, only the bridge knows. */
export interface Vocabulary {
  readonly steps: z.ZodType<Steps>;
  readonly target: z.ZodType<object>;
  /** A target that is one-way whether or not it says so. */
  readonly oneWayTarget: z.ZodType<object>;
  readonly name: z.ZodString;
  readonly headerName: z.ZodString;
  readonly flag: z.ZodType<boolean>;
  integer(this: void, least: number, most: number): z.ZodType<number>;
  /** The `timeout` of one call. */
  readonly timeout: z.ZodOptional<z.ZodType<number>>;
  oneOrMore(this: void, item: z.ZodString): z.ZodType<string[]>;
}

export const assigned = z.union([z.string(), z.number(), z.boolean()]);

/** A document that a step uses, where a plain string is the name of its file. */
export const source = z.union([
  z
    .string()
    .min(1)
    .transform((file): Source => ({ file })),
  z.strictObject({ text: z.string().describe('The document itself, in place of a file.') }),
]);

export const imports = z
  .record(z.string(), source)
  .optional()
  .describe('Documents that are not beside it, each by the location that it is referred to with.');

export interface ReachedStep {
  readonly step: StepDefinition;
  readonly kind: StepKind;
  /** The target that it calls, if it calls one. */
  readonly callee: Callee | undefined;
}

/** What a step is compiled with. */
export interface Tools<Spec, Argument, Result> {
  /** Compiles the step's `work`. What it returns runs that on this thread, or in a worker if its cost and input ask for one. */
  work(spec: Spec, borrowed?: Borrowed): Promise<(run: Run, argument: Argument) => Eventually<Result>>;
  /** Reads the step's document and those that its `gather` asks for, once for a configuration. */
  documents(source: Source, imports?: Imports): Promise<Documents>;
  /** Compiles a list of steps that lies at `path` within this one. */
  steps(definitions: Steps | undefined, ...path: PropertyKey[]): Promise<Step>;
  sequence(name: string): Promise<Step>;
  connect(target: object, use?: TargetUse): Promise<Callee>;
  /** Every step that these can reach. They must have been compiled. */
  reachedFrom(steps: Steps): ReachedStep[];
  readonly log: Record<LogLevel, (fields: object, line: string) => void>;
  readonly remembered: Remembered;
  /** The most bytes that a body of this proxy may have. */
  readonly maxBody: number;
  /** The response steps pass a reply on, so a target must give one even where the caller waits for none. */
  readonly needsReply: boolean;
  /** No final target is on a broker, so the calls are the proxy's real work. */
  readonly callsAreMain: boolean;
}

/** The texts of a step that are evaluated for each message. A key that the step leaves out is undefined. */
export interface Evaluated {
  readonly expressions?: readonly (string | undefined)[];
  readonly templates?: readonly (string | number | boolean | undefined)[];
  /** Look-ups in a language of the step's own, such as `var.id`. */
  readonly lookups?: readonly string[];
  /** Regular expressions that a whole value must match. */
  readonly patterns?: readonly (string | undefined)[];
}

/** What a step's work reads on behalf of the steps inside it. It counts in deciding where the work runs. */
export interface Borrowed extends Evaluated {
  readonly readsAnything?: boolean;
}

/** What is known of a step without running it. */
interface Traits<Definition> {
  /** The word, or the key that names it. */
  readonly name: string;
  /** Its row in the reference: how it is written, and what it does. */
  readonly reference: readonly [form: string, effect: string];
  /** How it ends its list, if it always does: with a reply, with its target's reply, or with none. */
  readonly ends?: 'reply' | 'target' | 'nothing';
  /** It is only for request steps, and this step is what to use elsewhere. */
  readonly elsewhereUse?: string;
  /** It still runs on an error reply that is going back unread, so that no header leaks past it. */
  readonly guardsHeaders?: boolean;
  /** What its lists are: alternatives of which one runs, forks that all run, or the steps for a later fault. */
  readonly holds?: 'choices' | 'forks' | 'fault steps';
  /** The lists of steps inside it, each with its path from the step. */
  branches?(step: Definition): [StepPath, Steps][];
  /** What a trace calls the list at `path` when it runs for the `index`th time, from 0. By default that is its key. */
  listName?(step: Definition, path: StepPath, index: number): string;
  /** The named sequence that it runs. */
  sequence?(step: Definition): string;
  /** The target that it calls, which lies under its own name. */
  target?(step: Definition): object;
  /** Its target only gets a copy, which changes nothing for the call. */
  readonly onlyCopies?: boolean;
  /** The variables that it sets. */
  variables?(step: Definition): string[];
  /** Those of them that it reads too, other than through an expression. */
  variablesEdited?(step: Definition): string[];
  /** The expressions and the templates that it evaluates. The step may lack the schema's defaults. */
  evaluates?(step: Definition): Evaluated;
  /** It may read any header, variable or part of the request, and not only those that its text names. */
  readsAnything?(step: Definition): boolean;
  /**
   * A worker can run the whole step, and not only its work, so long as the same holds for the steps inside it. It reads
   * only what an expression can, and changes only the payload, the status, variables and headers that are no logins.
   */
  onlyComputes?(step: Definition): boolean;
  /** It may set variables that cannot be known at load. */
  readonly setsAnyVariable?: boolean;
}

interface Behaviour<Definition, Spec, Argument, Result> {
  /**
   * The part that reads the payload or evaluates expressions. Its spec, argument and result must be plain data, because
   * it may run in a worker. Work that reads the payload by itself declares its cost with `onPayload`.
   */
  work?(this: void, spec: Spec, xpath: XPathSettings): Work<Argument, Result> | Promise<Work<Argument, Result>>;
  /** The memory that its work takes for each byte of input, where that is more than an ordinary tree's. */
  readonly treePerByte?: number;
  /** The bytes in an argument that can be large. */
  sizeOfArgument?(this: void, argument: Argument): number;
  /** Follows its document's references at load, and throws for a mistake in any of them. */
  gather?(reader: DocumentReader, step: Definition): Promise<unknown>;
  /** Its engine can take any memory, so its worker is a process and not a thread. Its `gather` runs there too. */
  readonly needsProcess?: boolean;
  /** Throws with the reason if the step is unsound. */
  compile(step: Definition, tools: Tools<Spec, Argument, Result>): Step | Promise<Step>;
}

export interface StepKind<Definition = unknown>
  extends Traits<Definition>, Behaviour<Definition, unknown, unknown, unknown> {
  /** Absent for a word. */
  schema?(vocabulary: Vocabulary): z.ZodRawShape;
  /** The step, if it is of this kind. */
  match(step: StepDefinition): Definition | undefined;
}

type Parsed<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** A step that is written as a mapping. */
export function defineStep<Shape extends z.ZodRawShape, Spec = never, Argument = void, Result = never>(
  kind: { schema(vocabulary: Vocabulary): Shape } & Traits<Parsed<Shape>> &
    Behaviour<Parsed<Shape>, Spec, Argument, Result>,
): StepKind<Parsed<Shape>> {
  const match = (step: StepDefinition) => (typeof step === 'object' && kind.name in step ? step : undefined);
  return { ...kind, match } as StepKind<Parsed<Shape>>;
}

/** A step that is one word. */
export function defineWord(kind: Traits<string> & { readonly run: Step }): StepKind<string> {
  return { ...kind, compile: () => kind.run, match: (step) => (step === kind.name ? step : undefined) };
}
