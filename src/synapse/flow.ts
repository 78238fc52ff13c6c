import type { JmsOptions } from './jms.js';
import type { Scope, TemplateArgument } from './lookups.js';
import type { Tag } from './tag.js';
import type { Mapping, Step, Translation } from './translation.js';

/** What the mediators so far have decided. Synapse keeps it in properties; here it is known when the file is read. */
export interface State {
  readonly phase: 'request' | 'response' | 'fault';
  /** A `<send/>` answers the caller, and `<out>` runs. */
  readonly isResponse?: boolean;
  readonly hasReply?: boolean;
  readonly oneWay?: boolean;
  readonly isAccepted?: boolean;
  readonly rollsBack?: boolean;
  readonly hasSent?: boolean;
  readonly hasStatus?: boolean;
  readonly hasMethod?: boolean;
  /** A mediator has set a method that SOAP does not use. */
  readonly isRest?: boolean;
  /** What a mediator has made of the URL suffix. `cleared` was only for one endpoint, and the next gets it back. */
  readonly suffix?: 'given' | 'empty' | 'cleared';
  readonly to?: string;
  /** The error statuses that a blocking call takes as a reply. */
  readonly acceptedStatuses?: string;
  readonly readsErrorPages?: boolean;
  /** A request must have a Content-Length. */
  readonly isUnchunked?: boolean;
  readonly messageType?: string;
  readonly contentType?: string;
  /** A variable may hold the type that the message is to leave in. */
  readonly keepsType?: boolean;
  readonly jms?: JmsOptions;
  /** Mediation goes on after a send, but a `send` step ends it, so the step is held back until the end. */
  readonly held?: { readonly step: Mapping; readonly oneWay: boolean };
  /** The fault sequence that applies, and the one that the steps so far have put in force. */
  readonly onError?: Tag;
  readonly inForce?: Tag;
  /** The message is a copy that this made. */
  readonly split?: Split;
  /** The copy has made a call, and so goes on with the mediators after the one that made it. */
  readonly resumes?: boolean;
}

let splitCount = 0;

/** A mediator that copies a message. Each copy is a branch of `parallel` or `forEach`, and may go on past the mediator. */
export class Split {
  /** The aggregate mediator that its copies reach, and whether one that has not failed does. */
  aggregate: Tag | undefined;
  isGathered = false;
  /** What follows once the copies are gathered. */
  readonly after: Step[] = [];
  readonly #serial = ++splitCount;

  constructor(
    /** `open` copies go on to an aggregate. The mediator of `closed` ones gathers them itself. */
    readonly kind: 'open' | 'closed' | 'parent',
    readonly step: Mapping,
    /** Of the message that was copied. */
    readonly state: State,
    readonly id?: string,
  ) {}

  /** This and the splits around it, from the inside. */
  get chain(): Split[] {
    return [this, ...(this.state.split?.chain ?? [])];
  }

  /** States are compared as JSON. */
  toJSON(): number {
    return this.#serial;
  }
}

/** A list of steps that a message can still run off the end of. */
export interface End {
  readonly steps: Step[];
  state: State;
}

/** Gives the ends that are open after it, or nothing if that is still the one that it was given. */
export type Mediator = (tag: Tag, end: End, flow: Flow) => End[] | void;

/** Branches whose states differ each get a copy of the mediators after them, so the work has a bound. */
const MAX_MEDIATORS = 20_000;
const MAX_DEPTH = 250;

const MESSAGE_CHANGES = [
  'payload',
  'set',
  'setHeader',
  'removeHeader',
  'keepHeaders',
  'addSoapHeader',
  'removeSoapHeader',
];

export function change(end: End, changes: Partial<State>): void {
  end.state = { ...end.state, ...changes };
}

const canonical = (state: State) =>
  JSON.stringify(
    Object.entries(state)
      .filter(([key, value]) => value && key !== 'keepsType')
      .sort(([one], [other]) => one.localeCompare(other)),
  );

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
  readonly waits: { readonly isLast: boolean; readonly timeout: number | undefined; readonly target: Mapping }[] = [];
  /** Some endpoint adds the caller's sub-path and query, which it must not do for SOAP. */
  addsSuffix = false;
  /** The mediators that are still to come, in each list that is being translated. */
  readonly following: Tag[][] = [];
  /** Of the template that is being translated. */
  templateArguments: ReadonlyMap<string, TemplateArgument> | undefined;
  readonly splits: Split[] = [];
  /** Goes on with the response sequence in the branch of a copy. */
  respondInBranch!: (end: End) => void;
  readonly #entered: Record<State['phase'], Tag[]> = { request: [], response: [], fault: [] };
  #budget = MAX_MEDIATORS;

  constructor(
    readonly translation: Translation,
    readonly builtIn: ReadonlyMap<string, string>,
    readonly source: { readonly isHttp: boolean; readonly hasFixedSuffix?: boolean },
    private readonly mediate: Mediator,
    private readonly faultStepsOf: (sequence: Tag | undefined, flow: Flow, split?: Split) => Step[],
  ) {}

  get isInFault(): boolean {
    return this.#entered.fault.length > 0;
  }

  emit(end: End, tag: Tag, step: Step): void {
    if (end.state.held?.oneWay) this.release(end);
    const { held } = end.state;
    if (
      held &&
      typeof step === 'object' &&
      !['log', 'setVariable', 'removeVariable', 'if', 'switch'].some((key) => key in step)
    ) {
      if (!MESSAGE_CHANGES.some((key) => key in step))
        tag.refuse(`<${tag.name}> after a send that waits for a reply is not supported; use <call>`);
      return this.translation.report.note(tag.location, 'the message has been sent by now, so this changes nothing');
    }
    if (!held) this.applyOnError(end);
    // A sequence that branches on a backend's status has taken that status in hand.
    const condition = typeof step === 'object' ? (step.if ?? step.switch) : undefined;
    if (!this.source.isHttp && typeof condition === 'string' && condition.includes('$message.status'))
      end.steps.push('accept');
    end.steps.push(typeof step === 'object' ? this.translation.from(tag, step) : step);
  }

  applyOnError(end: End, isForced = false): void {
    const { onError, inForce, split } = end.state;
    if (onError === inForce && !isForced) return;
    end.steps.push({ onFault: this.faultStepsOf(onError, this, split) });
    change(end, { inForce: onError });
  }

  /** Translates a send. That of a copy does not lead to the proxy's response steps. */
  sendFrom<Result>({ state }: End, send: () => Result): Result {
    const [reached, acceptances] = [this.reachesResponse, [...this.acceptances]];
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
    if (this.following.length === MAX_DEPTH)
      parent.refuse(`mediators and sequences are nested more than ${MAX_DEPTH} levels deep`);
    parent.holdsMediators = true;
    let ends = [start];
    const following = [...mediators];
    this.following.push(following);
    for (const tag of mediators) {
      following.shift();
      ends = ends.flatMap((end) => {
        if (--this.#budget === 0)
          this.translation.report.error(tag.location, 'this service has too many ways through it; split it');
        if (this.#budget <= 0) return [];
        return this.translation.report.attempt(() => this.mediate(tag.read(), end, this)) ?? [end];
      });
    }
    this.following.pop();
    return ends;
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
    if (branches.some(({ state }) => canonical(state) !== canonical(first.state))) return [...branches];
    end.state = { ...first.state, keepsType: branches.some(({ state }) => state.keepsType) };
    return [end];
  }
}
