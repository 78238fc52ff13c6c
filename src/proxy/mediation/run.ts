import type { Exchange } from '../exchange.js';
import { Fault } from '../fault.js';
import { emptyRecord, withHeaders, type HeaderValue, type Message, type Payload } from '../message.js';
import type { Value } from './expressions/values.js';

/** How a list of steps ends early. `loopback` and a target's replies go on to the response steps. */
export type Ending = 'respond' | 'drop' | 'loopback' | { readonly replies: readonly Message[] };

export type Step = (run: Run) => Ending | void | Promise<Ending | void>;

/** A list of steps, and the index of the one that is next. */
export interface Place {
  readonly steps: readonly Step[];
  next: number;
}

/** A run as it was just after a call. */
export interface Checkpoint {
  readonly places: readonly Place[];
  readonly run: Run;
}

/** The fault of a `fail` step. */
export class Refusal extends Fault {}

/** One request on its way through a proxy's steps. */
export class Run {
  message: Message;
  /** The current message came from a target, and not from the caller. */
  isReply = false;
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
  /** Where a later attempt would go on from. */
  checkpoint: Checkpoint | undefined;
  /** The headers that steps have set since the last call, and so not for any backend. */
  #ownHeaders = emptyRecord<HeaderValue | undefined>();
  /** The message that the current reply answers. */
  #sent: { readonly message: Message; readonly isReply: boolean } | undefined;
  #readings = new Map<unknown, unknown>();

  constructor(
    readonly request: Message,
    readonly exchange: Exchange,
    public faultSteps: Step | undefined,
  ) {
    this.message = request;
  }

  /** Runs the rest of a list of steps. */
  async follow({ steps, next }: Place): Promise<Ending | void> {
    const place = { steps, next };
    this.places.push(place);
    try {
      while (place.next < steps.length) {
        const result = (steps[place.next++] as Step)(this);
        const ending = result instanceof Promise ? await result : result;
        if (ending) return ending;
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
    [copy.message, copy.isReply, copy.pendingStatusFault] = [this.message, this.isReply, this.pendingStatusFault];
    [copy.#ownHeaders, copy.#sent] = [this.#ownHeaders, this.#sent];
    for (const [name, value] of this.variables) copy.variables.set(name, value);
    for (const name of this.namedHeaders) copy.namedHeaders.add(name);
    return copy;
  }

  #mark(): void {
    this.hasNewResult = false;
    if (!this.exchange.progress || this.fault || this.pendingStatusFault) return;
    this.checkpoint = { places: this.places.map((place) => ({ ...place })), run: this.copyFor(this.exchange) };
  }

  /** Parses the payload once, however many steps read it. A bad reply is not the caller's mistake. */
  read<Reading>(parse: (payload: Payload) => Reading): Reading {
    try {
      if (!this.#readings.has(parse)) this.#readings.set(parse, parse(this.message));
      return this.#readings.get(parse) as Reading;
    } catch (error) {
      throw this.isReply && error instanceof Fault ? new Fault('bad-reply', 'sent', error.message) : error;
    }
  }

  setPayload({ body, kind, contentType }: Payload): void {
    this.message = { ...this.message, body, kind, contentType };
    this.#readings.clear();
  }

  /** Undefined removes a header. */
  setHeaders(changes: Readonly<Record<string, HeaderValue | undefined>>): void {
    this.message = { ...this.message, headers: withHeaders(this.message.headers, changes) };
    this.#ownHeaders = withHeaders(this.#ownHeaders as Message['headers'], changes);
    for (const name in changes) if (changes[name] !== undefined) this.namedHeaders.add(name.toLowerCase());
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
    this.isReply = true;
    this.#readings.clear();
  }

  /**
   * A reply from the fault steps has the fault's status unless they set another. What they may park is the message
   * that failed, and not a backend's error page, and it does not expire.
   */
  beginFault(fault: Fault): void {
    if (this.exchange.oneWay && this.pendingStatusFault && this.#sent) {
      ({ message: this.message, isReply: this.isReply } = this.#sent);
      this.#readings.clear();
    }
    this.fault = fault;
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
