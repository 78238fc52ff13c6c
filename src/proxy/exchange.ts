import { formatDuration } from './durations.js';
import type { ErrorReply } from './error-replies.js';
import { Fault, type DeliveryState } from './fault.js';
import { IdSequence } from './ids.js';
import type { Lease } from './memory.js';
import { headerOf, type Headers, type Message } from './message.js';

export const REQUEST_ID_HEADER = 'X-Request-Id';

export type AbortReason = 'deadline' | 'caller-left' | 'shutdown' | 'adopted' | 'sibling-failed';

/** What a handler has kept of an earlier attempt. Only `owner` can use it, since a reload may replace the handler. */
export interface Progress {
  owner?: object;
  checkpoint?: unknown;
}

const CANCELLATIONS = {
  'caller-left': 'the caller left',
  shutdown: 'the bridge stopped',
  adopted: 'another instance took the call over',
  'sibling-failed': 'another branch failed',
};

const ids = new IdSequence();

/** The caller's own request id where it is fit for a log line and a header, and otherwise a new one. */
export function requestIdOf(headers: Headers): string {
  const given = headerOf(headers, REQUEST_ID_HEADER);
  return given !== undefined && /^[\w.:@=+/-]{1,128}$/.test(given) ? given : ids.next();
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
  /** The furthest that any attempt or call of this exchange has come. No fault reports less. */
  reached: DeliveryState = 'not-sent';
  /** Above 1 when the target gathers several replies. Fewer than this is a partial result. */
  expectedReplies = 1;
  /** Set by a caller that takes several replies as they arrive. The handler still resolves with all of them. */
  onReply: ((reply: Message) => void) | undefined;
  /** Called once the broker has confirmed a request whose reply is still to come, with the ids that it may carry. */
  onConfirmed: ((replyIds: readonly string[]) => void) | undefined;
  /** Its caller is told 202 and comes back later, so the request must outlast a restart of the broker. */
  isAsync = false;
  /** Where set, a reply on a named queue is acknowledged only once this says that it has been stored elsewhere. */
  replyKept: Promise<boolean> | undefined;
  /** Set where this bridge traces the call, and so may have begun the trace. */
  traceId: string | undefined;
  /** Its caller asked for less time than the configuration allows. */
  isHurried = false;
  /** Shared by the attempts at one message, so that each can go on from where the last one failed. */
  progress: Progress | undefined;
  /** The `observe` layer has seen it, and reports its outcome. */
  isObserved = false;
  /** The status of its one reply, once `observe` has worked it out. */
  replyStatus: number | undefined;
  /** The answer to its latest call, if that had an error status. */
  errorReply: ErrorReply | undefined;
  /** The fault that its fault steps answered or dropped. */
  handledFault: Fault | undefined;
  /** What the call holds of its proxy's memory budget. Its children share it. */
  memory: Lease | undefined;
  #listeners: (() => void)[] = [];
  /** Has its parent forget it, since one call may have thousands of children in turn. */
  #leaveParent: (() => void) | undefined;
  readonly #timer: NodeJS.Timeout;

  constructor(
    readonly id: string,
    readonly timeout: number,
    /** Nobody waits for a reply, so a target need only take the request. */
    readonly oneWay = false,
    startedAt?: number,
  ) {
    this.startedAt = startedAt ?? performance.now();
    this.deadline = this.startedAt + timeout;
    this.#timer = setTimeout(abortAtDeadline, startedAt === undefined ? timeout : this.remaining(), this);
  }

  /** The same call with the same deadline, which goes on when this one's caller leaves. */
  detached(): Exchange {
    const detached = new Exchange(this.id, this.timeout, this.oneWay, this.startedAt);
    detached.isHurried = this.isHurried;
    return detached;
  }

  /** A part of this call that is aborted with it, or sooner at its own `timeout`. It may be let outlast the deadline. */
  child(timeout: number, oneWay: boolean, outlastsDeadline = false): Exchange {
    const child = new Exchange(this.id, timeout, oneWay);
    [child.traceId, child.isAsync, child.memory] = [this.traceId, this.isAsync, this.memory];
    child.isHurried = this.isHurried && timeout >= this.remaining();
    const follow = () => (outlastsDeadline && this.aborted === 'deadline') || child.abort(this.aborted ?? 'deadline');
    this.onAbort(follow);
    child.#leaveParent = () => (this.#listeners = this.#listeners.filter((listener) => listener !== follow));
    return child;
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
      return new Fault('timeout', delivery, `no ${awaited} within ${formatDuration(this.timeout)}`, cause);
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
    this.#leaveParent?.();
  }
}

function abortAtDeadline(exchange: Exchange): void {
  exchange.abort('deadline');
}
