import type { ErrorReply } from '../proxy/error-replies.js';
import type { Exchange, ExchangeOptions } from '../proxy/exchange.js';
import { Fault, further } from '../proxy/fault.js';
import { memoize } from '../proxy/memoize.js';
import { emptyRecord, headerOf, withHeaders, type HeaderValue, type Message, type Payload } from '../proxy/message.js';
import { isSecretName } from '../proxy/secrets.js';
import { statusOf } from '../proxy/soap.js';
import { sizeOf, type Value } from './expressions/values.js';

/** How a list of steps ends early. `loopback` and a target's replies go on to the response steps. */
export type Ending = 'respond' | 'drop' | 'loopback' | 'done' | { readonly replies: readonly Message[] };

export type Step = (run: Run) => Ending | void | Promise<Ending | void>;

/** A step in its list. */
export interface ListedStep {
  readonly step: Step;
  /** Where it is written, such as `orders.yaml:12`. */
  readonly place: string;
  readonly guardsHeaders: boolean | undefined;
  /** It runs branches, and one of them may call a target. */
  readonly callsInBranches: boolean;
  /** Whether a later step of its list may call a target. Undefined where none does, and the steps around the list go on. */
  readonly isCallAhead: boolean | undefined;
}

/** A list of steps, and the index of the one that is next. */
export interface Place {
  readonly steps: readonly ListedStep[];
  next: number;
}

/** A run as it was just after a call. */
export interface Checkpoint {
  readonly places: readonly Place[];
  readonly run: Run;
}

/** How long the fault steps may take over a call or a payload after a timeout. */
const OVERTIME = 2000;

/** A cookie that is being set means something only to a caller. */
const isLoginName = memoize((name) => isSecretName(name) && !/^set-cookie/i.test(name));
const loginOf = (name: string, value: string) => `${name.toLowerCase()}: ${value}`;

/** One request on its way through a proxy's steps. */
export class Run {
  message: Message;
  /** The current message came from a target, and not from the caller. */
  isReply = false;
  /** Nobody waits for the answer to the request. A fork's own exchange does not say so. */
  isOneWay: boolean;
  readonly variables = new Map<string, Value>();
  /** Set while the fault steps run. */
  fault: Fault | undefined;
  /** Raised at the end of the steps if the backend answered a one-way message with an error, and no step accepted it. */
  pendingStatusFault: Fault | undefined;
  /** The lower-case names of the headers that steps have set. */
  readonly namedHeaders = new Set<string>();
  /** The lists of steps that are running, outermost first. */
  readonly places: Place[] = [];
  /** A call has just succeeded, so a later attempt need not make it again. */
  hasNewResult = false;
  /** A step could not read a backend's error reply, which is now going back as it is. */
  isPassingErrorOn = false;
  /** Shared by the run of a batch and its forks, to learn whether any call may have changed something. */
  actions: { hasActed: boolean } | undefined;
  /** Where a later attempt would go on from. */
  checkpoint: Checkpoint | undefined;
  /** A target is called once the steps that are running have ended. For a fork, the run that it came from knows. */
  isCallBeyond: () => boolean = () => false;
  /** The secret headers that steps have set for a target, each as `name: value`. Every copy of the run shares them. */
  #logins = new Set<string>();
  /** The headers that steps have set since the last call, and so not for any backend. */
  #ownHeaders = emptyRecord<HeaderValue | undefined>();
  /** The message that the current reply answers. */
  #sent: { readonly message: Message; readonly isReply: boolean } | undefined;
  #made: Buffer | undefined;
  /** The current reply as it came. */
  #received: Message | undefined;

  constructor(
    readonly request: Message,
    readonly exchange: Exchange,
    public faultSteps: Step | undefined,
  ) {
    this.message = request;
    this.isOneWay = exchange.oneWay;
  }

  /** Runs the rest of a list of steps. */
  async follow({ steps, next }: Place): Promise<Ending | void> {
    const place = { steps, next };
    this.places.push(place);
    try {
      while (place.next < steps.length) {
        const listed = steps[place.next++] as ListedStep;
        if (this.isPassingErrorOn && !listed.guardsHeaders) continue;
        // What was set before such a step is for its calls, however many it then makes.
        if (listed.callsInBranches) this.resume();
        try {
          const result = listed.step(this);
          const ending = result instanceof Promise ? await result : result;
          if (ending) return ending;
        } catch (error) {
          this.#meet(Fault.from(error), listed.place);
        }
        if (this.hasNewResult) this.#mark();
      }
    } finally {
      this.places.pop();
    }
  }

  /** Goes on from `places`, finishing the innermost list first. */
  async followAll([outermost, ...inner]: readonly Place[]): Promise<Ending | void> {
    if (!outermost) return;
    this.places.push(outermost);
    const ending = await this.followAll(inner).finally(() => this.places.pop());
    return ending ?? this.follow(outermost);
  }

  /** The same message and variables, in another exchange. */
  copyFor(exchange: Exchange): Run {
    const copy = new Run(this.request, exchange, this.faultSteps);
    copy.adopt(this);
    [copy.pendingStatusFault, copy.isOneWay] = [this.pendingStatusFault, this.isOneWay];
    copy.#logins = this.#logins;
    copy.actions = this.actions;
    return copy;
  }

  /** Takes over another run's variables and message, with the payload of `kept` if that is given. */
  adopt(other: Run, kept?: Message): void {
    [this.message, this.isReply] = [other.message, other.isReply];
    [this.#ownHeaders, this.#sent, this.#received] = [other.#ownHeaders, other.#sent, other.#received];
    if (this.variables.size > 0) this.variables.clear();
    for (const [name, value] of other.variables) this.variables.set(name, value);
    for (const name of other.namedHeaders) this.namedHeaders.add(name);
    if (!kept) return;
    const { body, kind, contentType } = kept;
    // A fault that the other has dealt with leaves no status.
    const { status } = other.fault === this.fault ? this.message : kept;
    const headers = withHeaders(this.message.headers, {
      'Content-Encoding': headerOf(kept.headers, 'Content-Encoding'),
    });
    this.message = { ...this.message, body, kind, contentType, headers, status };
  }

  /** Fault steps may still park a message whose time ran out. */
  get isInOvertime(): boolean {
    return this.fault !== undefined && (this.exchange.aborted === 'deadline' || this.fault.kind === 'timeout');
  }

  /** Milliseconds that a step may take. */
  timeLeft(): number {
    return this.isInOvertime ? OVERTIME : this.exchange.remaining();
  }

  /**
   * A branch with a copy of the message and the variables. It ends with this run, or sooner at its own `timeout`.
   * Several may be open at once, and each must be joined.
   */
  fork(timeout = Infinity, options: ExchangeOptions = {}): Run {
    const { exchange, isInOvertime } = this;
    if (exchange.aborted && !isInOvertime) throw exchange.abortFault('not-sent', 'reply');
    const branch = this.copyFor(exchange.child(Math.min(timeout, this.timeLeft()), options, isInOvertime));
    [branch.fault, branch.pendingStatusFault] = [this.fault, undefined];
    branch.isCallBeyond = () => this.#isCallAhead();
    return branch;
  }

  /** Ends a branch, and takes over how far its calls came. */
  join({ exchange }: Run): void {
    this.exchange.reached = further(this.exchange.reached, exchange.reached);
    if (exchange.errorReply) this.noteErrorReply(exchange.errorReply);
    exchange.finish();
  }

  /** Keeps a target's error for operators, with the place of the step that is running. */
  noteErrorReply(error: ErrorReply): void {
    const place = this.places.at(-1);
    this.exchange.errorReply = { ...error, step: error.step ?? place?.steps[place.next - 1]?.place };
  }

  /** Throws a step's fault on with its place, unless it only failed to read a backend's error reply or its 204. */
  #meet(fault: Fault, place: string): void {
    if (fault === this.fault || fault.facts.step !== undefined) throw fault;
    if (!fault.facts.isUnreadable || !this.isReply) throw fault.with({ step: place });
    const received = this.#received;
    const passesUnread = received?.body === this.message.body && (received.status === 204 || statusOf(received) >= 300);
    // A reply that cannot be parsed gives 502, not 400.
    if (!passesUnread || this.fault || this.exchange.oneWay)
      throw new Fault('bad-reply', 'sent', fault.message).with({ step: place });
    this.message = { ...received, headers: this.message.headers };
    this.isPassingErrorOn = true;
  }

  /** Counts a body that a step has made, in place of the one that it was made from if a step made that too. */
  #holdMade(body: Buffer): void {
    this.exchange.memory?.add(body.length - (this.#made === this.message.body ? this.#made.length : 0));
    this.#made = body;
  }

  #mark(): void {
    this.hasNewResult = false;
    if (!this.exchange.options.progress || this.fault || this.pendingStatusFault) return;
    this.checkpoint = { places: this.places.map((place) => ({ ...place })), run: this.copyFor(this.exchange) };
  }

  /** A new body is never compressed. */
  setPayload({ body, kind, contentType }: Payload): void {
    const isNew = body !== this.message.body;
    if (isNew) this.#holdMade(body);
    const isLabelled =
      isNew && !this.namedHeaders.has('content-encoding') && headerOf(this.message.headers, 'Content-Encoding');
    const headers = isLabelled
      ? withHeaders(this.message.headers, { 'Content-Encoding': undefined })
      : this.message.headers;
    this.message = { ...this.message, body, kind, contentType, headers };
  }

  setVariable(name: string, value: Value): void {
    this.exchange.memory?.add(sizeOf(value) - sizeOf(this.variables.get(name)));
    this.variables.set(name, value);
  }

  /** Undefined removes a header. */
  setHeaders(changes: Readonly<Record<string, HeaderValue | undefined>>): void {
    this.message = { ...this.message, headers: withHeaders(this.message.headers, changes) };
    this.#ownHeaders = withHeaders(this.#ownHeaders as Message['headers'], changes);
    for (const name in changes) {
      const value = changes[name];
      if (value === undefined) continue;
      this.namedHeaders.add(name.toLowerCase());
      if (isLoginName(name)) this.#noteLogin(name, String(value));
    }
  }

  /** A secret header is meant for a target if one can still be called, and otherwise for the caller. */
  #noteLogin(name: string, value: string): void {
    this.exchange.secrets.add(value);
    if (this.#isCallAhead()) this.#logins.add(loginOf(name, value));
    else this.#logins.delete(loginOf(name, value));
  }

  #isCallAhead(): boolean {
    for (const { steps, next } of this.places.toReversed()) {
      const isAhead = steps[next - 1]?.isCallAhead;
      if (isAhead !== undefined) return isAhead;
    }
    return this.isCallBeyond();
  }

  /** A reply for the caller, without any login that was set for a target. */
  withoutLogins(reply: Message): Message {
    if (this.#logins.size === 0) return reply;
    const kept = Object.entries(reply.headers).filter(
      ([name, value]) => !this.#logins.has(loginOf(name, String(value))),
    );
    return { ...reply, headers: Object.assign(emptyRecord<HeaderValue>(), Object.fromEntries(kept)) };
  }

  /** Goes on with a target's reply, or with the same message after a one-way call. */
  resume(reply?: Message): void {
    this.#ownHeaders = emptyRecord();
    if (!reply) return;
    const { message, isReply } = this;
    this.#sent = { message, isReply };
    // How long a reply was to live, and how durably, says nothing of a message that is made from it.
    const jms = reply.jms && { ...reply.jms, persistent: message.jms?.persistent, timeToLive: undefined };
    this.message = { ...reply, jms };
    [this.#received, this.isReply, this.isPassingErrorOn] = [this.message, true, false];
  }

  /**
   * A reply from the fault steps has the fault's status unless they set another. What they may park is the message
   * that failed, and not a backend's error page, and it does not expire.
   */
  beginFault(fault: Fault): void {
    if (this.exchange.oneWay && this.pendingStatusFault && this.#sent) {
      ({ message: this.message, isReply: this.isReply } = this.#sent);
    }
    this.fault = fault;
    this.isCallBeyond = () => false;
    this.isPassingErrorOn = false;
    this.pendingStatusFault = undefined;
    this.resume();
    const { jms } = this.message;
    this.message = {
      ...this.message,
      status: fault.status,
      jms: jms && { ...jms, timeToLive: undefined, lifetime: undefined },
    };
  }

  /**
   * Makes a reply of the current message. A request keeps only the headers that were set for the caller, so that
   * neither its credentials nor a backend's come back.
   */
  turnAround(): Message {
    if (!this.isReply) this.message = { ...this.message, headers: this.#ownHeaders as Message['headers'] };
    return this.message;
  }
}
