// The record of failures that the console shows and searches.
import type { Config } from '../config/schema/index.js';
import type { BackendError } from '../proxy/error-replies.js';
import type { BridgeEvents, CallEnded } from '../proxy/events.js';
import { reasonOf, type DeliveryState, type Fault } from '../proxy/fault.js';

export interface Failure {
  readonly time: number;
  readonly proxy: string | undefined;
  readonly requestId: string | undefined;
  readonly traceId?: string;
  /** A fault's kind, or for a reply that no call took, `late-reply`, `unknown-reply` and so on. */
  readonly kind: string;
  readonly delivery?: DeliveryState;
  readonly detail: string;
  /** Where the step that failed is written, such as `orders.yaml:12`. */
  readonly step?: string;
  /** What the backend answered, where that was an error. */
  readonly backend?: Pick<BackendError, 'status' | 'text'>;
  /** What is known of why, and of what came of it. Some of it is learned after the call has ended. */
  readonly causes: string[];
  /** The queue on which its message was parked. */
  deadLetterQueue?: string;
  /** Which letter there is its own. */
  letterId?: string;
}

/** For each proxy, so that a noisy one hides no other's. */
export const FAILURES_KEPT = 1000;
const LATEST = 25;
const MOST_CAUSES = 5;
const LONGEST_BACKEND_TEXT = 2000;

const shortened = (text: string, most = 500) => (text.length > most ? `${text.slice(0, most)}…` : text);
const newestFirst = (failures: Failure[]) => failures.reverse().sort((one, other) => other.time - one.time);

function addCause({ causes }: Failure, cause: string): void {
  if (causes.length < MOST_CAUSES) causes.push(shortened(cause));
}

/** The latest failures, as short text: nothing that would keep a request in memory. */
export class RecentFailures {
  readonly #byProxy = new Map<string | undefined, Failure[]>();
  /** Each proxy's latest word from the broker. In a flood, the calls that it explains are soon not among the latest. */
  readonly #explanations = new Map<string | undefined, Failure>();
  /** Calls that share a request id are told apart by their reports. */
  readonly #byCall = new WeakMap<CallEnded, Failure>();

  constructor(
    events: BridgeEvents,
    private readonly config: () => Config,
  ) {
    events.on('ended', (call) => {
      const { proxy, requestId, traceId, fault, handled, backend } = call;
      const cause = fault ?? handled;
      if (!cause) return;
      const failure = this.#add({ proxy, requestId, traceId, ...this.#factsOf(cause, backend) });
      this.#byCall.set(call, failure);
      if (handled) addCause(failure, 'the fault steps handled it, so the call counts as a success');
    });
    events.on('deadLetter', ({ proxy, requestId, fault, queue, letterId, lastCall }) => {
      const failure =
        (lastCall && this.#byCall.get(lastCall)) ?? this.#add({ proxy, requestId, ...this.#factsOf(fault) });
      failure.deadLetterQueue = queue;
      failure.letterId = letterId;
      addCause(failure, `the message is now a dead letter on ${queue}`);
    });
    events.on('explained', ({ proxy, requestIds, explanation }) => {
      for (const requestId of requestIds) this.#explain(proxy, requestId, explanation);
      const facts = { kind: 'timeout', delivery: 'sent', detail: 'calls timed out' } as const;
      const requestId = requestIds.at(-1);
      this.#explanations.set(proxy, { time: Date.now(), proxy, requestId, ...facts, causes: [explanation] });
    });
    events.on('strayReply', ({ proxy, requestId, reason, detail, parkedOn, correlationId }) => {
      const fate = parkedOn ? `parked on ${parkedOn}` : 'dropped';
      if (this.#explain(proxy, requestId, `a reply was ${fate}: ${detail}`)) return;
      const causes = correlationId === undefined ? [] : [`its correlation id is ${JSON.stringify(correlationId)}`];
      this.#add({ proxy, requestId, kind: `${reason}-reply`, detail: `a reply was ${fate}: ${detail}`, causes });
    });
  }

  /** The last few of each proxy, newest first. */
  latest(): Failure[] {
    const shown = [...this.#byProxy.values()].flatMap((failures) => failures.slice(-LATEST));
    const isShown = ({ proxy, requestId }: Failure) =>
      shown.some((failure) => failure.proxy === proxy && failure.requestId === requestId);
    return newestFirst([...[...this.#explanations.values()].filter((one) => !isShown(one)), ...shown]);
  }

  /** Every failure on record that holds `text`, in any case. Those with just that request id come first. */
  search(text: string): Failure[] {
    const wanted = text.toLowerCase();
    const matches = ({ requestId, traceId, proxy, kind, detail, step, backend, causes }: Failure) =>
      [requestId, traceId, proxy, kind, detail, step, backend?.text, ...causes].some((part) =>
        part?.toLowerCase().includes(wanted),
      );
    const found = newestFirst([...this.#byProxy.values()].flat().filter(matches));
    return found.sort((one, other) => Number(other.requestId === text) - Number(one.requestId === text));
  }

  /** The failure that made a dead letter, while it is on record. */
  ofLetter(proxy: string | undefined, letterId: string | undefined): Failure | undefined {
    if (letterId === undefined) return undefined;
    return this.#byProxy.get(proxy)?.findLast((failure) => failure.letterId === letterId);
  }

  #add(facts: Omit<Failure, 'time'>): Failure {
    const failure = { time: Date.now(), ...facts, detail: shortened(facts.detail) };
    const failures = this.#byProxy.get(failure.proxy) ?? this.#startList(failure.proxy);
    if (failures.push(failure) > FAILURES_KEPT) failures.shift();
    return failure;
  }

  /** A new name is the moment to forget those that a reload has removed. */
  #startList(proxy: string | undefined): Failure[] {
    const names = new Set([undefined, ...Object.keys(this.config().proxies)]);
    for (const kept of [this.#byProxy, this.#explanations]) {
      for (const name of kept.keys()) if (!names.has(name)) kept.delete(name);
    }
    const failures: Failure[] = [];
    this.#byProxy.set(proxy, failures);
    return failures;
  }

  /** False if that call's failure is not on record. */
  #explain(proxy: string | undefined, requestId: string | undefined, cause: string): boolean {
    if (requestId === undefined) return false;
    const failure = this.#byProxy.get(proxy)?.findLast((one) => one.requestId === requestId);
    if (failure) addCause(failure, cause);
    return failure !== undefined;
  }

  #factsOf({ kind, delivery, message, cause, facts }: Fault, answer?: BackendError) {
    const reason = cause === undefined ? message : reasonOf(cause);
    const causes = reason === message ? [] : [shortened(reason)];
    const backend = answer && { status: answer.status, text: shortened(answer.text, LONGEST_BACKEND_TEXT) };
    return { kind, delivery, detail: message, step: facts.step ?? answer?.step, backend, causes };
  }
}
