import type { BridgeEvents } from '../proxy/events.js';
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
  /** What is known of why, and of what came of it. Some of it is learned after the call has ended. */
  readonly causes: string[];
}

/** For each proxy, so that a noisy one hides no other's. */
const KEPT = 25;
const MOST_CAUSES = 5;

const shortened = (text: string) => (text.length > 500 ? `${text.slice(0, 500)}…` : text);

/** The latest failures, as text alone: no body, no header, and nothing that would keep a request in memory. */
export class RecentFailures {
  readonly #byProxy = new Map<string | undefined, Failure[]>();
  /** Each proxy's latest word from the broker. In a flood, the calls that it explains are soon off the record. */
  readonly #explanations = new Map<string | undefined, Failure>();

  constructor(
    events: BridgeEvents,
    private readonly proxyNames: () => readonly string[],
  ) {
    events.on('ended', ({ proxy, requestId, traceId, fault }) => {
      if (fault) this.#add({ proxy, requestId, traceId, ...factsOf(fault) });
    });
    events.on('deadLetter', ({ proxy, requestId, fault, queue }) => {
      if (!this.#find(proxy, requestId)) this.#add({ proxy, requestId, ...factsOf(fault) });
      this.#explain(proxy, requestId, `the message is now a dead letter on ${queue}`);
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

  /** Newest first. */
  list(): Failure[] {
    const apart = [...this.#explanations.values()].filter(({ proxy, requestId }) => !this.#find(proxy, requestId));
    return [...apart, ...[...this.#byProxy.values()].flat()].reverse().sort((one, other) => other.time - one.time);
  }

  #add(failure: Omit<Failure, 'time'>): void {
    const failures = this.#byProxy.get(failure.proxy) ?? this.#startList(failure.proxy);
    if (failures.push({ time: Date.now(), ...failure, detail: shortened(failure.detail) }) > KEPT) failures.shift();
  }

  /** A new name is the moment to forget those that a reload has removed. */
  #startList(proxy: string | undefined): Failure[] {
    const names = new Set([undefined, ...this.proxyNames()]);
    for (const kept of [this.#byProxy, this.#explanations]) {
      for (const name of kept.keys()) if (!names.has(name)) kept.delete(name);
    }
    const failures: Failure[] = [];
    this.#byProxy.set(proxy, failures);
    return failures;
  }

  #find(proxy: string | undefined, requestId: string | undefined): Failure | undefined {
    if (requestId === undefined) return undefined;
    return this.#byProxy.get(proxy)?.findLast((failure) => failure.requestId === requestId);
  }

  /** False if that call's failure is not on record. */
  #explain(proxy: string | undefined, requestId: string | undefined, cause: string): boolean {
    const causes = this.#find(proxy, requestId)?.causes;
    if (causes && causes.length < MOST_CAUSES) causes.push(shortened(cause));
    return causes !== undefined;
  }
}

function factsOf({ kind, delivery, message, cause, facts: { step } }: Fault) {
  const reason = cause === undefined ? message : reasonOf(cause);
  const causes = [...(step ? [`in the step at ${step}`] : []), ...(reason === message ? [] : [shortened(reason)])];
  return { kind, delivery, detail: message, causes };
}
