// Turns the definitions of steps into functions at load, so that no expression is parsed while a request waits.
import { resolve } from 'node:path';
import { reasonOf } from '../../proxy/fault.js';
import type { Callee } from './calls.js';
import { allSteps, endsCall, kindOf, mayCall, sequenceNamed, type Sequences } from '../definitions.js';
import type { Documents, Imports, Source } from '../documents.js';
import type { XPathSettings } from '../../expressions/expression.js';
import { Remembered } from './remembered.js';
import type { ListedStep, Step } from './run.js';
import { follow } from './follow.js';
import { compileNotingLooks } from './looks.js';
import { nameOfList, nameOfStep } from './labels.js';
import { recordedList, recordedStep } from './recorded-steps.js';
import type { StepDefinition, StepKind, StepPath, Steps, Tools } from '../step-kind.js';
import { demandOfStep, NO_DEMAND, type Demand } from '../workers/demand.js';
import { dispatcherFor, gatherDocuments, type Needs } from '../workers/dispatch.js';
import type { Recipe } from '../workers/protocol.js';
import { combined, computingLoop, demandOfAll, keyOfPath, rowAtStartOf, startingRow } from '../workers/rows.js';
import type { Computation, RowMember } from '../workers/rows.js';

type AnyTools = Tools<unknown, unknown, unknown>;

/** What a worker that compiles steps has in place of files and of other workers. */
export interface InWorker {
  documentsAt(path: StepPath): Documents;
  work(kind: StepKind, recipe: Recipe): ReturnType<AnyTools['work']>;
}

export interface CompilerParts extends Pick<AnyTools, 'log' | 'needsReply' | 'callsAreMain' | 'connect'> {
  readonly sequences: Sequences;
  readonly xpath: XPathSettings;
  readonly maxBody: number;
  /** The bridge's own, where the steps are to run in one. */
  readonly remembered?: Remembered;
  /** What the steps' file names are relative to, and where those that were read are noted. */
  readonly folder: {
    readonly directory: string;
    readonly files: Set<string>;
    /** Gives another directory for a step in an included file. */
    locate?(path: StepPath): { readonly directory?: string } | undefined;
  };
  readonly inWorker?: InWorker;
  /** Where a step is written, for the log. */
  placeOf(path: StepPath): string;
  /** The XML element that a step was translated from, for a trace. */
  elementOf?(path: StepPath): string | undefined;
  /** Is told why a step is unsound. Unless it throws, the other steps are still compiled. */
  report(path: StepPath, reason: string): void;
}

/** By the step's definition, so that what runs is what was checked, and a stylesheet is compiled once. */
const gathered = new WeakMap<object, Documents>();

interface CompiledList {
  readonly step: Step;
  /** Undefined unless all its steps only compute. */
  readonly computation: Computation | undefined;
}

/** What a step has asked of its tools while it was compiled. */
interface Uses {
  readonly needs: Needs[];
  readonly lists: CompiledList[];
  documents?: Documents;
}

interface CompiledStep extends Pick<ListedStep, 'step' | 'guardHeaders'> {
  /** Undefined unless it only computes. */
  readonly member: RowMember | undefined;
  /** What decides whether a row starts with it. */
  readonly demand: Demand;
  /** Of a loop that only computes, the demand of the steps inside. */
  readonly demandOfItem?: Demand;
}

/** On an error reply that is going back unread, nobody can tell which list a choice would take. So each removes its headers. */
function throughEach(lists: readonly CompiledList[]): Step {
  return (run) => {
    for (const list of lists) void list.step(run);
  };
}

export class StepCompiler {
  readonly #sequences = new Map<string, CompiledList>();
  readonly #callees = new Map<object, Callee>();

  constructor(private readonly parts: CompilerParts) {}

  /** `first` is the index of the first of them in the list at `base`. */
  async compile(definitions: Steps = [], base: StepPath, first = 0): Promise<Step> {
    return (await this.#compileList(definitions, base, first)).step;
  }

  async #compileList(definitions: Steps, base: StepPath, first = 0): Promise<CompiledList> {
    const { sequences, maxBody, xpath, log, inWorker } = this.parts;
    const steps: ListedStep[] = [];
    const members: (RowMember | undefined)[] = [];
    const calling = definitions.map((definition) => mayCall([definition], sequences));
    const ahead = this.#callsAhead(definitions, calling);
    for (const [index, definition] of definitions.entries()) {
      const kind = kindOf(definition);
      const path = [...base, first + index];
      try {
        const { step, guardHeaders, member, demand, demandOfItem } = await this.#compileStep(kind, definition, path);
        const rowOf = () => rowAtStartOf(members.slice(index));
        const rowPlace = { base, first: first + index, maxBody, xpath, log };
        const place = this.parts.placeOf(path);
        const name = nameOfStep(kind, definition, this.parts.elementOf?.(path));
        const loop = member && demandOfItem && computingLoop(step, member, demandOfItem, rowPlace);
        members[index] = member;
        steps.push({
          step: member && !inWorker ? startingRow(step, demand, rowOf, rowPlace) : step,
          recorded: recordedStep(step, name, place, loop),
          place,
          guardHeaders,
          callsInBranches: kind.holds === 'forks' && calling[index] === true,
          isCallAhead: ahead[index],
        });
      } catch (error) {
        members[index] = undefined;
        this.parts.report(path, reasonOf(error));
      }
    }
    const onlyComputes = members.every((member) => member !== undefined);
    return {
      step: (run) => follow(run, steps),
      computation: onlyComputes ? combined(members.map(({ computation }) => computation)) : undefined,
    };
  }

  async #compileStep(kind: StepKind, definition: StepDefinition, path: StepPath): Promise<CompiledStep> {
    const uses: Uses = { needs: [], lists: [] };
    const step = await compileNotingLooks(kind, definition, this.#toolsFor(kind, definition, path, uses));
    const guardHeaders = kind.guardsHeaders ? step : kind.holds === 'choices' ? throughEach(uses.lists) : undefined;
    const inner = uses.lists.map(({ computation }) => computation);
    if (!kind.onlyComputes?.(definition) || !inner.every((one) => one !== undefined))
      return { step, guardHeaders, member: undefined, demand: NO_DEMAND };
    const notes = { [keyOfPath(path)]: { place: this.parts.placeOf(path), documents: uses.documents } };
    const computation = combined([{ needs: uses.needs, notes, sequences: {} }, ...inner]);
    // A loop would otherwise send each item to a worker by itself. Of a choice, only the list that is chosen counts.
    const demand = demandOfAll(kind.holds === 'forks' ? computation.needs : uses.needs);
    const demandOfItem = kind.holds === 'forks' ? demandOfAll(combined(inner).needs) : undefined;
    return { step, guardHeaders, member: { definition, computation }, demand, demandOfItem };
  }

  /** For each step of a list, its `isCallAhead`. `calling` says which of the steps may call a target. */
  #callsAhead(definitions: Steps, calling: readonly boolean[]): (boolean | undefined)[] {
    const ahead: (boolean | undefined)[] = [];
    let isAhead: boolean | undefined;
    for (let index = definitions.length - 1; index >= 0; index--) {
      ahead[index] = isAhead;
      if (calling[index]) isAhead = true;
      else if (endsCall(definitions[index] as StepDefinition, this.parts.sequences)) isAhead = false;
    }
    return ahead;
  }

  #toolsFor(kind: StepKind, definition: StepDefinition, path: StepPath, uses: Uses): AnyTools {
    const { log, needsReply, callsAreMain, xpath, maxBody, inWorker, remembered = new Remembered() } = this.parts;
    const used = (list: CompiledList) => {
      uses.lists.push(list);
      return list.step;
    };
    return {
      log,
      remembered,
      maxBody,
      needsReply,
      callsAreMain,
      connect: async (target, use) => {
        const callee = await this.parts.connect(target, use);
        this.#callees.set(target, callee);
        return callee;
      },
      reachedFrom: (steps) =>
        Array.from(allSteps(steps, [], this.parts.sequences), (one) => {
          const target = one.kind.target?.(one.step);
          return { ...one, callee: target && this.#callees.get(target) };
        }),
      steps: async (definitions = [], ...below) => {
        const list = used(await this.#compileList(definitions, [...path, ...below]));
        return recordedList(list, (index) => nameOfList(kind, definition, below, index));
      },
      documents: async (source, imports) => {
        const step = definition as Exclude<StepDefinition, string>;
        uses.documents = inWorker?.documentsAt(path) ?? (await this.#documents(kind, step, path, source, imports));
        return uses.documents;
      },
      sequence: async (name) => used(await this.#sequence(name)),
      work: async (spec, borrowed) => {
        const recipe = { kind: kind.name, spec, xpath };
        if (inWorker) return inWorker.work(kind, recipe);
        const demand = demandOfStep(kind, definition, borrowed);
        const dispatcher = await dispatcherFor(kind, recipe, demand, maxBody, log);
        uses.needs.push(dispatcher.needs);
        return dispatcher;
      },
    };
  }

  async #documents(
    kind: StepKind,
    step: Exclude<StepDefinition, string>,
    path: StepPath,
    source: Source,
    imports: Imports = {},
  ): Promise<Documents> {
    const { folder } = this.parts;
    const { files } = folder;
    const directory = folder.locate?.(path)?.directory ?? folder.directory;
    // Noted first, so that `--watch` sees a faulty one being mended.
    if ('file' in source) files.add(resolve(directory, source.file));
    const documents =
      gathered.get(step) ?? (await gatherDocuments(kind, { step, origin: { directory, source, imports } }));
    gathered.set(step, documents);
    for (const name of Object.values(documents.names)) files.add(resolve(directory, name));
    return documents;
  }

  /** The sequences must hold no cycle. */
  async #sequence(name: string): Promise<CompiledList> {
    const known = this.#sequences.get(name);
    if (known) return known;
    const definitions = sequenceNamed(name, this.parts.sequences);
    const { step, computation } = await this.#compileList(definitions, ['sequences', name]);
    const sequences = { ...computation?.sequences, [name]: definitions };
    const list = { step, computation: computation && { ...computation, sequences } };
    this.#sequences.set(name, list);
    return list;
  }
}
