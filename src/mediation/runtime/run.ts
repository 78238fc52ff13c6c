// One request on its way through a proxy's steps. This is what steps read and change; its parts are in `runtime/`.
import type { Exchange, ExchangeOptions } from '../../proxy/exchange.js';
import { further, type DeliveryState, type ErrorReply, type Fault } from '../../proxy/fault.js';
import type { HeaderValue, Message, Payload } from '../../proxy/message.js';
import type { Outcome } from '../../proxy/outcome.js';
import type { Snapshot } from '../../expressions/scene.js';
import { sizeOf, type Value } from '../../expressions/values.js';
import { Cursor, type Listed, type Position } from './cursor.js';
import { FaultScope, type FaultHandler } from './fault-scope.js';
import { isLoginName, Logins } from './logins.js';
import * as states from './message-state.js';
import { StepHeaders, type HeaderChanges } from './step-headers.js';
import { NO_VARIABLES, Variables, type FrozenVariables } from './variables.js';
import { Waits } from './waits.js';

/** How a list of steps ends early. `loopback` and a target's replies go on to the response steps. */
export type Ending = 'respond' | 'drop' | 'loopback' | 'done' | Outcome;

export type Step = (run: Run) => Ending | void | Promise<Ending | void>;
export type ListedStep = Listed<Step>;

/** The one object that all forks and attempts of a call share, and so also how they are known to belong together. */
interface CallScope {
  readonly logins: Logins;
}

/** All that steps have made of a request so far. It never changes, and a fork or a checkpoint takes it whole. */
export interface RunState {
  readonly current: states.MessageState;
  readonly variables: FrozenVariables;
  readonly call: CallScope;
}

/** A run as it was just after a call, from which a later attempt at the same message goes on. */
export interface Checkpoint {
  readonly request: Message;
  readonly state: RunState;
  readonly positions: readonly Position<Step>[];
  readonly faultHandler: FaultHandler<Step> | undefined;
  readonly reached: DeliveryState;
}

/** How long the fault steps may take over a call or a payload after a timeout. */
const OVERTIME = 2000;

export class Run {
  readonly call: CallScope;
  readonly variables: Variables;
  readonly cursor = new Cursor<Step>();
  readonly faults: FaultScope<Step>;
  /** Nobody waits for the answer to the request. A fork's own exchange does not say so. */
  isOneWay: boolean;
  /** Set by a step whose call has just succeeded, so that a later attempt need not make it again. */
  hasNewResult = false;
  /** Whether any call of this run has succeeded. */
  hasAnyResult = false;
  /** Where a later attempt would go on from. */
  checkpoint: Checkpoint | undefined;
  /** Shared by the run of a batch and its forks, to learn whether any call may have changed something. */
  actions: { hasActed: boolean } | undefined;
  /** The furthest that any of its calls has come. No fault reports less. */
  reached: DeliveryState;
  /** The answer to its latest call, if that had an error status. */
  errorReply: ErrorReply | undefined;
  /** The fault that its fault steps answered or dropped. */
  handledFault: Fault | undefined;
  /** No reply hides a backend's error that no step has looked at. WSO2 has no such rule. */
  guardsErrors = false;
  waits = new Waits();
  /** Set while no checkpoint may be saved. It notes whether one is due. */
  #postponed: { isCheckpointDue: boolean } | undefined;
  #current: states.MessageState;
  /** The latest body that a step made, which this run has counted in the memory budget. */
  #countedBody: Buffer | undefined;

  constructor(
    readonly request: Message,
    readonly exchange: Exchange,
    faultHandler?: FaultHandler<Step>,
    state?: RunState,
  ) {
    this.#current = state?.current ?? states.initialState(request);
    this.call = state?.call ?? { logins: new Logins() };
    this.variables = new Variables(state?.variables ?? NO_VARIABLES, exchange.memory);
    this.faults = new FaultScope(faultHandler);
    this.isOneWay = exchange.oneWay;
    this.reached = exchange.reachedBefore;
  }

  static fromCheckpoint(checkpoint: Checkpoint, exchange: Exchange): Run {
    const run = new Run(checkpoint.request, exchange, checkpoint.faultHandler, checkpoint.state);
    run.checkpoint = checkpoint;
    run.noteReached(checkpoint.reached);
    return run;
  }

  /** A run in a worker, for steps that only compute. */
  static copiedFrom(
    { message, http, isReply, variables, fault }: Snapshot,
    namedHeaders: readonly string[],
    exchange: Exchange,
  ): Run {
    let bytes = 0;
    for (const value of variables.values()) bytes += sizeOf(value);
    const run = new Run({ ...message, http }, exchange, undefined, {
      current: { ...states.initialState(message), isReply, stepHeaders: StepHeaders.named(namedHeaders) },
      variables: { values: variables, bytes },
      call: { logins: new Logins() },
    });
    run.faults.shown = fault;
    return run;
  }

  get state(): RunState {
    return { current: this.#current, variables: this.variables.freeze(), call: this.call };
  }

  /** For `goBackTo`. */
  get messageState(): states.MessageState {
    return this.#current;
  }

  get message(): Message {
    return this.#current.message;
  }

  set message(message: Message) {
    this.#current = states.withMessage(this.#current, message);
  }

  /** The current message came from a target, and not from the caller. */
  get isReply(): boolean {
    return this.#current.isReply;
  }

  set isReply(isReply: boolean) {
    this.#current = { ...this.#current, isReply };
  }

  /** The lower-case names of the headers that steps have set. */
  get namedHeaders(): ReadonlySet<string> {
    return this.#current.stepHeaders.names;
  }

  /** A backend's error reply or its 204, if that is the current message and no step has replaced its body. */
  get untouchedErrorReply(): Message | undefined {
    // In a `try`, a step that cannot read such a reply fails like any other, so that its `catch` runs.
    return this.faults.openTry ? undefined : states.untouchedErrorReply(this.#current);
  }

  /** Set while the fault steps run. */
  get fault(): Fault | undefined {
    return this.faults.handling;
  }

  /** Fault steps and those of a `catch` may still park a message whose time ran out. */
  get isInOvertime(): boolean {
    const { handling, caught } = this.faults;
    return handling?.kind === 'timeout' || (this.exchange.aborted === 'deadline' && (handling ?? caught) !== undefined);
  }

  /** Milliseconds that a step may take. */
  timeLeft(): number {
    return this.isInOvertime ? OVERTIME : this.exchange.remaining();
  }

  setPayload(payload: Payload): void {
    this.#countBody(payload.body);
    this.#current = states.withPayload(this.#current, payload);
  }

  setVariable(name: string, value: Value): void {
    this.variables.set(name, value);
  }

  /** Undefined removes a header. */
  setHeaders(changes: HeaderChanges): void {
    this.#current = states.withChangedHeaders(this.#current, changes);
    for (const name in changes) {
      const value = changes[name];
      if (value !== undefined && isLoginName(name)) this.#noteLogin(name, value);
    }
  }

  saveMessage(name: string): void {
    this.#moveTo(states.withMessageSaved(this.#current, name));
  }

  savedMessage(name: string): states.SavedMessage | undefined {
    return this.#current.saved.get(name);
  }

  /** Notes that a saved body is back, so that the success of a call in between does not hide its error. */
  noteRestored(saved: states.SavedMessage): void {
    if (this.guardsErrors) this.#current = states.withUnseenErrorOf(this.#current, saved);
  }

  /** Goes on with a target's reply, or with the same message if there is none. */
  continueAfterCall(reply?: Message): void {
    this.#current = states.afterCall(this.#current, reply);
    if (reply) this.faults.isPassingErrorOn = false;
  }

  /** Goes back to an error reply as it came. The remaining steps then only remove headers. */
  passErrorOn(reply: Message): void {
    this.message = reply;
    this.faults.isPassingErrorOn = true;
  }

  /** Notes that a step has looked at how the latest call went, or has accepted it. */
  noteReplySeen(): void {
    if (!this.#current.isReplySeen) this.#current = { ...this.#current, isReplySeen: true };
  }

  /** Goes on with an earlier message and its headers. What has been saved since stays. */
  goBackTo(earlier: states.MessageState): void {
    this.#moveTo({ ...earlier, saved: this.#current.saved });
  }

  /** Makes a reply of the current message. */
  turnAround(): Message {
    if (this.guardsErrors) this.#current = states.withErrorShown(this.#current);
    this.#current = states.asReply(this.#current);
    return this.message;
  }

  /** A reply for the caller, without any login that was set for a target. */
  withoutLogins(reply: Message): Message {
    return this.call.logins.removeFrom(reply);
  }

  /** Prepares for the fault steps. What they may park is the message that failed, and not a backend's error page. */
  beginFault(fault: Fault): void {
    const hasErrorPage = this.exchange.oneWay && this.faults.pendingStatus;
    const failed = hasErrorPage ? states.beforeLastCall(this.#current) : this.#current;
    this.#current = states.forFaultSteps(failed, fault.status);
    this.faults.begin(fault);
    this.cursor.beyond = 'no call';
  }

  noteReached(delivery: DeliveryState): void {
    this.reached = further(this.reached, delivery);
  }

  /** Keeps a target's error for operators, with the place of the step that is running. */
  noteErrorReply(error: ErrorReply): void {
    this.errorReply = { ...error, step: error.step ?? this.cursor.place };
  }

  /** Takes note of a new result, and keeps a checkpoint if the message may be tried again. */
  saveCheckpoint(): void {
    const { request, exchange, faults } = this;
    this.hasNewResult = false;
    this.hasAnyResult = true;
    if (this.#postponed) {
      this.#postponed.isCheckpointDue = true;
      return;
    }
    if (!exchange.options.progress || faults.handling || faults.pendingStatus) return;
    const positions = this.cursor.copyOfPositions();
    this.checkpoint = {
      request,
      state: this.state,
      positions,
      faultHandler: faults.handler,
      reached: this.reached,
    };
  }

  /** Runs steps that a later attempt cannot take up half way. If their calls succeed, it goes on after all of them. */
  async withoutCheckpoints<Result>(steps: () => Promise<Result>): Promise<Result> {
    const outer = this.#postponed;
    const own = (this.#postponed = { isCheckpointDue: false });
    try {
      const result = await steps();
      this.hasNewResult ||= own.isCheckpointDue;
      return result;
    } finally {
      this.#postponed = outer;
    }
  }

  /** The fault for a call or a branch that cannot start, because the run has been cancelled or has no time left. */
  abortFault(): Fault {
    const { exchange, waits } = this;
    if (exchange.aborted !== 'deadline') return exchange.abortFault('not-sent', 'reply');
    return waits.overdue ?? exchange.abortFault('not-sent', 'end of the steps');
  }

  /** An exchange for one call or branch. It ends with this run, or sooner at its own `timeout`. */
  openExchange(timeout = Infinity, options: ExchangeOptions = {}): Exchange {
    const { exchange, isInOvertime } = this;
    if (exchange.aborted && !isInOvertime) throw this.abortFault();
    return exchange.child(Math.min(timeout, this.timeLeft()), options, isInOvertime);
  }

  /** A run that starts from this one's state, and whose changes this one never sees. */
  copyIn(exchange: Exchange): Run {
    const copy = new Run(this.request, exchange, undefined, this.state);
    copy.faults.inherit(this.faults);
    return copy;
  }

  /** A branch that starts from this run's state, with no fault steps. Several may be open, and each must be joined. */
  fork(): Run {
    const exchange = this.openExchange(Infinity, { memory: this.exchange.memory?.part() });
    const fork = this.copyIn(exchange);
    fork.isOneWay = this.isOneWay;
    fork.actions = this.actions;
    fork.guardsErrors = this.guardsErrors;
    fork.waits = this.waits;
    fork.cursor.beyond = this.cursor;
    return fork;
  }

  /** Ends a branch, and gives back the memory that it counted. Whoever keeps something of it must count that anew. */
  join({ exchange, reached, errorReply }: Run): void {
    this.noteReached(reached);
    if (errorReply) this.noteErrorReply(errorReply);
    exchange.finish();
    exchange.memory?.release();
  }

  /** Goes on from the whole state of a fork. */
  adopt(fork: Run): void {
    this.#goOnFrom(fork.state);
  }

  /** Goes on from the whole state of a fork, but with this run's payload. */
  adoptKeepingPayload(fork: Run): void {
    const { state } = fork;
    // A fault that the fork has dealt with leaves no status.
    const { status } = fork.fault === this.fault ? fork.message : this.message;
    this.#goOnFrom({ ...state, current: states.withPayloadOf(state.current, this.message, status) });
  }

  #goOnFrom({ current, variables }: RunState): void {
    this.#moveTo(current);
    this.variables.replaceWith(variables);
  }

  /** Takes a state whose body or saved messages may be new, and counts those in the memory budget. */
  #moveTo(next: states.MessageState): void {
    this.#countBody(next.message.body);
    this.exchange.memory?.add(states.savedBytes(next) - states.savedBytes(this.#current));
    this.#current = next;
  }

  /** Counts the next body in the memory budget, in place of the current one if a step made that too. */
  #countBody(next: Buffer): void {
    const { body } = this.message;
    if (next === body) return;
    this.exchange.memory?.add(next.length - (this.#countedBody === body ? body.length : 0));
    this.#countedBody = next;
  }

  /** A secret header is meant for a target if one can still be called, and otherwise for the caller. */
  #noteLogin(name: string, value: HeaderValue): void {
    this.exchange.secrets.add(String(value));
    if (this.cursor.isCallAhead()) this.call.logins.setForTarget(name, value);
    else this.call.logins.setForCaller(name, value);
  }
}
