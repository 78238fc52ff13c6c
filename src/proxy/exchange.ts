// One call through a proxy, as every handler sees it: its id, its deadline and its cancellation.
import { CallSecrets } from './call-secrets.js';
import { formatDuration } from './durations.js';
import type { CallEnded } from './events.js';
import { Fault, type DeliveryState } from './fault.js';
import { IdSequence } from './ids.js';
import type { Lease } from './memory/budget.js';
import { headerOf, type Headers, type Message } from './message.js';
import type { CallSpans } from './recording/call-spans.js';
import type { Recording } from './recording/recording.js';

export const REQUEST_ID_HEADER = 'X-Request-Id';

export type AbortReason = 'deadline' | 'caller-left' | 'shutdown' | 'adopted' | 'sibling-failed';

/** What a handler has kept of an earlier attempt. Only `owner` can use it, since a reload may replace the handler. */
export interface Progress {
  owner?: object;
  checkpoint?: unknown;
}

/** What it takes to read a reply on a named queue, where the instance that asked is gone. */
export interface ReplyReading {
  readonly contentTypeProperty?: string;
  /** The target's fixed properties, which a replier may copy. */
  readonly properties: Headers;
}

/** What an exchange is made with: what its caller wants, and what it may use. */
export interface ExchangeOptions {
  /** Nobody waits for a reply, so a target need only take the request. */
  readonly oneWay?: boolean;
  /** The caller is told 202 and comes back later, so the request must outlast a restart of the broker. */
  readonly isAsync?: boolean;
  /** The caller asked for less time than the configuration allows. */
  readonly hasCallerDeadline?: boolean;
  /** How far an earlier delivery of the same message may have come. No fault reports less. */
  readonly reachedBefore?: DeliveryState;
  /** Shared by the attempts at one message, so that each can go on from where the last one failed. */
  readonly progress?: Progress;
  /** The same object in every attempt at one message, and in their children, by which a target knows a retry. */
  readonly retried?: object;
  /** Takes several replies as they arrive. The handler's outcome still holds all of them. */
  readonly onReply?: (reply: Message, expectedReplies: number) => void;
  /** Called once the broker has confirmed a request whose reply is still to come, with the ids that it may carry. */
  readonly onConfirmed?: (replyIds: readonly string[]) => void;
  /** Is told of each request whose reply, as it stands, would be the proxy's answer, just before it is sent. */
  readonly onFinalRequest?: (request: Message, reading: ReplyReading | undefined) => void;
  /** Is given the report of this call, which its request id cannot find: several messages may share one. */
  readonly onEnded?: (call: CallEnded) => void;
  /** A reply on a named queue is acknowledged only once this says that it has been stored elsewhere. */
  readonly replyKept?: Promise<boolean>;
  /** What the call holds of its proxy's memory budget. Its children share it, unless they are given a part. */
  readonly memory?: Lease;
  /** On the monotonic clock, for a call that began before this exchange. */
  readonly startedAt?: number;
}

const CANCELLATIONS = {
  'caller-left': 'the caller left',
  shutdown: 'the bridge stopped',
  adopted: 'another instance took the call over',
  'sibling-failed': 'another branch failed',
};

const ids = new IdSequence();
const NO_SECRETS = new CallSecrets();

/** Printable ASCII with no space at either end, which every header and log line holds unchanged. */
const FIT_REQUEST_ID = /^(?! )[ -~]{1,128}(?<! )$/;

/** The caller's own request id where it is fit to be one, and otherwise a new one. */
export function requestIdOf(headers: Headers): string {
  const given = headerOf(headers, REQUEST_ID_HEADER);
  return given !== undefined && FIT_REQUEST_ID.test(given) ? given : ids.next();
}

/** The trace that a W3C `traceparent` header names, if it names one. */
export function traceIdOf(headers: Headers): string | undefined {
  const traceparent = headerOf(headers, 'traceparent');
  return traceparent && /^[\da-f]{2}-(?!0{32})([\da-f]{32})-[\da-f]{16}-[\da-f]{2}/.exec(traceparent)?.[1];
}

/** One call through a proxy: its id, deadline and cancellation. The inbound endpoint makes it and calls `finish`. */
export class Exchange {
  /** On the monotonic clock, like `deadline`. */
  readonly startedAt: number;
  readonly deadline: number;
  aborted: AbortReason | undefined;
  /** What must not be shown to operators. Its children share it. */
  secrets = NO_SECRETS;
  /** Set while the call is traced: the section of its trace that is running. A child starts in the same one. */
  recording: Recording | undefined;
  /** Set where OpenTelemetry is configured. Its children share it. */
  spans: CallSpans | undefined;
  #withholdsReplies = false;
  #listeners: (() => void)[] = [];
  /** Removes this child's abort listener from its parent, which may have thousands of children in turn. */
  #leaveParent: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** Children with the same deadline. They need no timer of their own while this one lasts. */
  #dependants: Set<Exchange> | undefined;
  #isFinished = false;

  constructor(
    readonly id: string,
    readonly timeout: number,
    readonly options: ExchangeOptions = {},
    timedBy?: Exchange,
  ) {
    const { startedAt } = options;
    this.startedAt = startedAt ?? performance.now();
    this.deadline = this.startedAt + timeout;
    if (timedBy) (timedBy.#dependants ??= new Set()).add(this);
    else this.#abortIn(startedAt === undefined ? timeout : this.remaining());
  }

  get memory(): Lease | undefined {
    return this.options.memory;
  }

  get reachedBefore(): DeliveryState {
    return this.options.reachedBefore ?? 'not-sent';
  }

  get oneWay(): boolean {
    return this.options.oneWay === true;
  }

  /** The same call with the same deadline, which goes on when this one's caller leaves. */
  detached(options: ExchangeOptions): Exchange {
    const { oneWay, hasCallerDeadline } = this.options;
    return new Exchange(this.id, this.timeout, { oneWay, hasCallerDeadline, startedAt: this.startedAt, ...options });
  }

  /** A part of this call that is aborted with it, or sooner at its own `timeout`. It may be let outlast the deadline. */
  child(
    timeout: number,
    { oneWay, onConfirmed, onFinalRequest, replyKept, memory = this.memory }: ExchangeOptions,
    outlastsDeadline = false,
  ): Exchange {
    const sharesDeadline = timeout >= this.remaining();
    const hasCallerDeadline = this.options.hasCallerDeadline && sharesDeadline;
    const timedBy = sharesDeadline && !outlastsDeadline && !this.#isFinished ? this : undefined;
    const { isAsync, retried } = this.options;
    const child = new Exchange(
      this.id,
      timeout,
      { oneWay, onConfirmed, onFinalRequest, replyKept, hasCallerDeadline, isAsync, retried, memory },
      timedBy,
    );
    child.secrets = this.secrets;
    child.recording = this.recording;
    child.spans = this.spans;
    const follow = () => (outlastsDeadline && this.aborted === 'deadline') || child.abort(this.aborted ?? 'deadline');
    this.onAbort(follow);
    child.#leaveParent = () => {
      this.#listeners = this.#listeners.filter((listener) => listener !== follow);
      this.#dependants?.delete(child);
    };
    return child;
  }

  /** Gives one of several replies to a caller that takes them as they arrive. */
  passOn(reply: Message, expectedReplies: number): void {
    if (!this.#withholdsReplies) this.options.onReply?.(reply, expectedReplies);
  }

  /** The caller then gets only what the handler resolves with. */
  withholdReplies(): void {
    this.#withholdsReplies = true;
  }

  /** Whole milliseconds until the deadline. At least 1, because a time to live of 0 means for ever. */
  remaining(): number {
    return Math.max(1, Math.ceil(this.deadline - performance.now()));
  }

  /** Whatever waits registers here, and settles when called. Check `aborted` first: a late listener is not called. */
  onAbort(listener: () => void): void {
    this.#listeners.push(listener);
  }

  abort(reason: AbortReason): void {
    if (this.aborted) return;
    this.aborted = reason;
    const listeners = this.#listeners;
    this.finish();
    for (const listener of listeners) listener();
  }

  /** The fault for an aborted exchange, given what it was waiting for. */
  abortFault(delivery: DeliveryState, awaited: string, cause?: unknown): Fault {
    if (this.aborted === 'deadline') {
      return new Fault('timeout', delivery, `no ${awaited} within ${formatDuration(this.timeout)}`, cause, undefined, {
        awaited,
      });
    }
    return new Fault('cancelled', delivery, `${CANCELLATIONS[this.aborted ?? 'caller-left']} with no ${awaited} yet`);
  }

  /** Settles as `work` does, or with `abortFault` if the exchange is aborted first. */
  race<Result>(work: Promise<Result>, delivery: DeliveryState, awaited: string): Promise<Result> {
    return new Promise((resolve, reject) => {
      const abandon = () => reject(this.abortFault(delivery, awaited));
      work.then(resolve, reject);
      if (this.aborted) abandon();
      else this.onAbort(abandon);
    });
  }

  /** Resolves with true after this time, or with false as soon as the exchange is aborted. */
  pause(milliseconds: number): Promise<boolean> {
    return new Promise((resolve) => {
      if (this.aborted) return resolve(false);
      const timer = setTimeout(resolve, milliseconds, true);
      this.onAbort(() => {
        clearTimeout(timer);
        resolve(false);
      });
    });
  }

  finish(): void {
    clearTimeout(this.#timer);
    this.#listeners = [];
    this.#isFinished = true;
    this.#leaveParent?.();
    if (!this.aborted) this.#dependants?.forEach((child) => child.#abortIn(child.remaining()));
    this.#dependants = undefined;
  }

  #abortIn(milliseconds: number): void {
    this.#timer = setTimeout(abortAtDeadline, milliseconds, this);
  }
}

function abortAtDeadline(exchange: Exchange): void {
  exchange.abort('deadline');
}
