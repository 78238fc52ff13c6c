// Walks a service's mediators, and keeps track of each way that a message can take through them.
import { relative } from 'node:path';
import { formatProblem, type Problem } from '../../config/problems.js';
import { analyse } from '../../expressions/analyse.js';
import type { Tag } from '../project/tag.js';
import { annotate, commentAt } from './annotations.js';
import type { Duration } from './duration.js';
import { literal, lookup, template, variable, type Expression } from './expressions/expression.js';
import { FailingPlaces } from './failing-places.js';
import { change, Split, type End, type State } from './flow-state.js';
import type { Scope, TemplateArgument } from './lookups.js';
import { joinedState, regroup, statesOf } from './rejoining.js';
import { OPERATION_NAME, operationByWsdl } from './services/request-facts.js';
import { isStep, type KeyedStep, type Step, type Target } from './steps.js';
import type { Translation } from './translation.js';
import type { JmsOptions } from './transports/jms.js';

export { change, Split, type End, type State };

/** Gives the ends that are open after it, or nothing if that is still the one that it was given. */
export type Mediator = (tag: Tag, end: End, flow: Flow) => End[] | void;

/** Branches whose states differ each get a copy of the mediators after them, so the work has a bound. */
const MAX_MEDIATORS = 20_000;
const MAX_DEPTH = 250;
/** So few mediators are shorter when each branch has its own than when a variable says which one was taken. */
const FEW_MEDIATORS = 2;

const leavesMessage = (step: KeyedStep) =>
  'setNamed' in step
    ? step.as !== 'header'
    : ['log', 'setVariable', 'removeVariable', 'remember', 'if', 'switch'].some((key) => key in step);

const MESSAGE_CHANGES = [
  'payload',
  'set',
  'setHeader',
  'setNamed',
  'removeHeader',
  'keepHeaders',
  'addSoapHeader',
  'removeSoapHeader',
];

/** A cause, with its own place if that is another line. */
function whyAt({ location: { file, line } }: Tag, cause: Problem): string {
  return cause.location?.file === file && cause.location.line === line ? cause.message : formatProblem(cause);
}

const readsStatus = (condition: Expression) =>
  analyse(condition.trees).lookups.some(({ scope, name }) => scope === 'message' && name === 'status');

/** The translation of one service's mediators into steps. */
export class Flow implements Scope {
  readsErrorCode = false;
  /** Some endpoint has changed the payload's form, so a reply is changed back. */
  converts = false;
  /** The response sequence sends on, so a reply is needed even after FORCE_SC_ACCEPTED. */
  forwardsReplies = false;
  /** Some request goes on to the response sequence, and some is answered without it. */
  reachesResponse = false;
  responds = false;
  /** Whether FORCE_SC_ACCEPTED was set, for each way to the response sequence. */
  readonly acceptances = new Set<boolean>();
  /** What properties have said about a reply to a JMS client. */
  replyOptions: JmsOptions = {};
  /** How long each call and send may take, where that is said. */
  readonly waits: { readonly isLast: boolean; readonly timeout: Duration | undefined; readonly target: Target }[] = [];
  /** Some endpoint adds the caller's sub-path and query, which it must not do for SOAP. */
  addsSuffix = false;
  /** The mediators that are still to come, in each list that is being translated. */
  readonly following: Tag[][] = [];
  /** The arguments of each template that is being translated, from the outermost. */
  readonly templateCalls: ReadonlyMap<string, TemplateArgument>[] = [];
  readonly splits: Split[] = [];
  /** Goes on with the response sequence in the branch of a copy. */
  respondInBranch!: (end: End) => void;
  /** The steps that find the request's operation, once an expression has read it. */
  operationSteps: Step[] | undefined;
  /** How long each batch may wait for its messages, and how many of them fill it. */
  readonly batches: { readonly wait: Duration; readonly count: unknown }[] = [];
  /** Why the request and the response each fail somewhere, under `--fail-unsupported`. */
  readonly causes = new Map<State['phase'], Problem>();
  /** The phases that have a way through them which does not fail so. */
  readonly passablePhases = new Set<State['phase']>();
  /** In lower case, the headers that the mediators so far may have set. */
  readonly #setHeaders = new Set<string>();
  /** The steps that must come before the mediator that is being translated, by the variable that each sets. */
  #preparations = new Map<string, Step>();
  #depth = 0;
  readonly #entered: Record<State['phase'], Tag[]> = { request: [], response: [], fault: [] };
  #budget = MAX_MEDIATORS;

  constructor(
    readonly translation: Translation,
    readonly builtIn: ReadonlyMap<string, Expression>,
    readonly source: {
      readonly name: string;
      readonly isHttp: boolean;
      readonly hasFixedSuffix?: boolean;
      readonly isNeverSoap?: boolean;
      readonly wsdl?: Tag;
    },
    private readonly mediate: Mediator,
    private readonly faultStepsOf: (sequence: Tag | undefined, flow: Flow, split?: Split) => Step[],
  ) {}

  get templateArguments(): ReadonlyMap<string, TemplateArgument> | undefined {
    return this.templateCalls.at(-1);
  }

  get isInFault(): boolean {
    return this.#entered.fault.length > 0;
  }

  isAsHttpCallerSent(header: string): boolean {
    return this.source.isHttp && !this.#setHeaders.has(header.toLowerCase());
  }

  /** A service with no WSDL has one operation. */
  operationName(): Expression | undefined {
    if (!this.source.wsdl) return literal('mediate');
    this.operationSteps ??= operationByWsdl(this.source.wsdl, this.translation);
    this.translation.readsPayload = true;
    return this.operationSteps && variable(OPERATION_NAME);
  }

  prepared(stepFor: (name: string) => Step): Expression {
    const name = this.translation.variableFor(stepFor(''));
    this.#preparations.set(name, stepFor(name));
    return variable(name);
  }

  /** Translates one mediator, and puts the steps that its expressions need in front of its own. */
  withPreparations<Result>({ steps }: End, translate: () => Result): Result {
    const outer = this.#preparations;
    const start = steps.length;
    this.#preparations = new Map();
    try {
      return translate();
    } finally {
      steps.splice(start, 0, ...this.#preparations.values());
      this.#preparations = outer;
    }
  }

  /** Whether somebody waits for this message's answer, and so would see a backend's error status. */
  isAwaited({ state }: End): boolean {
    return this.source.isHttp && !state.split?.batch;
  }

  emit(end: End, tag: Tag, step: Step): void {
    if (end.state.held?.oneWay) this.release(end);
    const { held } = end.state;
    if (held && typeof step === 'object' && !leavesMessage(step)) {
      if (!MESSAGE_CHANGES.some((key) => key in step))
        tag.refuse(`<${tag.name}> after a send that waits for a reply is not supported; use <call>`);
      return this.translation.report.note(tag.location, 'the message has been sent by now, so this changes nothing');
    }
    if (!held) this.applyOnError(end);
    if (typeof step === 'object') this.#takeNoteOf(step);
    const leftOver = isStep(step, 'store') ? this.#leftOverVariables() : [];
    if (leftOver.length > 0) end.steps.push({ removeVariable: leftOver });
    // A sequence that branches on a backend's status has taken that status in hand.
    const condition = isStep(step, 'if') ? step.if : isStep(step, 'switch') ? step.switch : undefined;
    if (!this.isAwaited(end) && condition && readsStatus(condition)) end.steps.push('accept');
    end.steps.push(typeof step === 'object' ? this.translation.from(tag, step) : step);
  }

  /** A store keeps every variable, and a prepared value or an argument may be a token that no property holds. */
  #leftOverVariables(): string[] {
    const { preparedVariables, argumentVariables } = this.translation;
    const inUse = this.templateCalls
      .flatMap((given) => [...given.values()])
      .map(({ expression }) => expression.variable);
    return [...preparedVariables, ...[...argumentVariables].filter((name) => !inUse.includes(name))];
  }

  #takeNoteOf(step: KeyedStep): void {
    for (const name of Object.keys('setHeader' in step ? step.setHeader : {})) this.#setHeaders.add(name.toLowerCase());
    // Only `xpath.root: envelope` lets a Body with several elements leave as plain XML.
    if ('convert' in step && step.convert === 'xml') this.translation.readsPayload = true;
  }

  applyOnError(end: End, isForced = false): void {
    const { onError, inForce, split } = end.state;
    if (onError === inForce && !isForced) return;
    end.steps.push({ onFault: this.faultStepsOf(onError, this, split) });
    change(end, { inForce: onError });
  }

  /** Translates a send. That of a copy does not lead to the proxy's response steps. */
  sendFrom<Result>({ state }: End, send: () => Result): Result {
    const reached = this.reachesResponse;
    const acceptances = [...this.acceptances];
    const result = send();
    if (!state.split) return result;
    this.reachesResponse = reached;
    for (const one of this.acceptances) if (!acceptances.includes(one)) this.acceptances.delete(one);
    return result;
  }

  /** Makes a held one-way send now, as a call that the steps go on after. */
  release(end: End): void {
    const { send, ...rest } = end.state.held?.step ?? {};
    if (send) end.steps.push({ call: send, ...rest });
    change(end, { held: undefined });
  }

  /** Translates mediators, once for each open end. */
  run(parent: Tag, start: End, mediators = parent.children): End[] {
    if (this.#depth === MAX_DEPTH)
      parent.refuse(`mediators and sequences are nested more than ${MAX_DEPTH} levels deep`);
    parent.holdsMediators = true;
    const { steps } = start;
    const { split } = start.state;
    const opening = steps.length;
    let ends = [start];
    const following = [...mediators];
    this.following.push(following);
    this.#depth++;
    for (const tag of mediators) {
      const canRejoin = following.length > FEW_MEDIATORS && ends.every(({ state }) => state.split === split);
      if (canRejoin && statesOf(ends).length < ends.length) ends = regroup(steps, ends);
      following.shift();
      ends = ends.flatMap((end) => this.#runOne(tag, end));
    }
    this.following.pop();
    this.#depth--;
    commentAt(steps, opening, this.translation.comments.ofList(parent));
    commentAt(steps, steps.length, parent.closingRemarks);
    return ends;
  }

  #runOne(tag: Tag, end: End): End[] {
    const { report, comments, origins, wordOrigins } = this.translation;
    if (--this.#budget === 0) report.error(tag.location, 'this service has too many ways through it; split it');
    if (this.#budget <= 0) return [];
    const start = end.steps.length;
    const heldBefore = end.state.held;
    comments.reserve(tag);
    const ends = this.attempt(tag, end, () => this.withPreparations(end, () => this.mediate(tag.read(), end, this)));
    for (const step of end.steps.slice(start))
      if (typeof step === 'object' && !origins.has(step)) origins.set(step, tag.location);
    if (end.steps.length > start && /^(respond|drop|loopback|send)$/.test(tag.name))
      wordOrigins.noteLast(end.steps, tag.location);
    const { held } = end.state;
    // A send that an earlier mediator held back may have come first.
    const own = start + Number(heldBefore !== undefined && isStep(end.steps[start], 'call'));
    if (held && held !== heldBefore && end.steps.length === own) annotate(held.step, { before: comments.of(tag) });
    else commentAt(end.steps, own, comments.of(tag));
    return ends;
  }

  /** Translates a mediator or a proxy's endpoint, reports it if it is unsupported, and gives the open ends. */
  attempt(tag: Tag, end: End, translate: () => End[] | void): End[] {
    const { report } = this.translation;
    const openEnds = () => translate() ?? [end];
    if (!(report instanceof FailingPlaces)) return report.attempt(openEnds) ?? [end];
    const cause = report.causeAt(tag);
    if (cause) return this.#failAt(tag, end, cause);
    if (/^(respond|drop|loopback|send)$/.test(tag.name) && !tag.peek('receive'))
      this.passablePhases.add(end.state.phase);
    // No message will go on from a place that is refused, so what follows it has no problems on its account.
    return report.visit(tag, () => report.attempt(openEnds)) ?? [];
  }

  /** Ends the message with a fault that says where. The cause may name a backend or a file, so only the note has it. */
  #failAt(tag: Tag, end: End, cause: Problem): End[] {
    const { project, report } = this.translation;
    const { phase } = end.state;
    report.note(tag.location, `a call that reaches <${tag.name}> fails: ${whyAt(tag, cause)}`);
    if (!this.causes.has(phase)) this.causes.set(phase, cause);
    const detail = template(
      `${relative(project.directory, tag.location.file)}:${tag.location.line}: <${tag.name}> cannot run`,
    );
    if (phase === 'fault' && !this.source.isHttp) {
      // The first fault says whether to try the message again, as it must through an outage.
      end.steps.push(this.translation.from(tag, { log: detail, level: 'error' }), 'fail');
    } else {
      const fail = phase === 'fault' ? template(detail, ', after this fault: ', lookup('fault', 'message')) : detail;
      end.steps.push(this.translation.from(tag, { fail, kind: 'unsupported' }));
    }
    return [];
  }

  /** Runs a sequence under its `onError`. */
  enter(sequence: Tag, end: End, mediators?: Tag[]): End[] {
    // A fault sequence is translated from within the sequence that names it, and may use the same ones.
    const entered = this.#entered[end.state.phase];
    if (entered.includes(sequence)) sequence.refuse('this sequence runs itself, which is not supported');
    const outer = end.state.onError;
    const onError = this.onErrorOf(sequence);
    if (onError && end.state.phase !== 'fault') change(end, { onError });
    entered.push(sequence);
    const ends = this.run(sequence, end, mediators);
    entered.pop();
    if (entered.length > 0) for (const open of ends) change(open, { onError: outer });
    return ends;
  }

  isRunning(sequence: Tag): boolean {
    return Object.values(this.#entered).some((entered) => entered.includes(sequence));
  }

  /** Every server has a sequence named `fault`, which only logs. */
  onErrorOf(tag: Tag): Tag | undefined {
    const { project, report } = this.translation;
    const name = tag.attribute('onError');
    if (!name || (name === 'fault' && !project.named('sequence', name))) return undefined;
    return report.attempt(() => project.find('sequence', name, tag));
  }

  /** Joins the ends of a step's branches again where they agree, so that what follows is written once. */
  join(end: End, branches: readonly End[]): End[] {
    const [first] = branches;
    if (!first || first.state.split !== end.state.split) return [...branches];
    if (statesOf(branches).length > 1) return [...branches];
    end.state = joinedState(branches);
    return [end];
  }
}
