// The layers that try a target again: the one that every target has, and that of a `call` step with its own `retry`.
import { statusOf } from '../../formats/soap.js';
import { backoffDelay, type Backoff } from '../durations.js';
import type { BridgeEvents } from '../events.js';
import type { Exchange } from '../exchange.js';
import { Fault, further, RepeatableFault, type DeliveryState } from '../fault.js';
import type { Layer } from '../handler.js';
import { headerOf, type Message } from '../message.js';
import type { Outcome } from '../outcome.js';

export interface RetryPolicy extends Backoff {
  /** Tries in all, the first included. */
  readonly attempts: number;
}

/** A `call` step's own policy. */
export interface CallRetryPolicy extends RetryPolicy {
  /** The statuses to try again for, whatever the request. */
  readonly on?: readonly number[];
}

/** What is known of the target of a `call`. */
export interface CalledTarget {
  /** Whether it does no harm if the target gets this request twice. */
  isHarmless(this: void, request: Message): boolean;
  faultFor(this: void, status: number, retryAfter?: string): Fault | undefined;
}

interface Rules {
  mayRepeat(this: void, fault: Fault, request: Message): boolean;
  /** The failure that a reply stands for, where replies may be tried again too. */
  faultIn?(this: void, reply: Message): Fault | undefined;
}

/** With these a backend says that it has not acted on the request, and may later. */
const NOT_YET = [408, 429, 503];

/** Whether a fault is of a lost connection, and another try cannot do the work twice. */
const isSafeToRepeat = (fault: Fault, isHarmless: boolean) =>
  fault.retry === 'call' && (fault.delivery === 'not-sent' || isHarmless || fault instanceof RepeatableFault);

/** Wraps one target, and repeats a call that lost its connection. */
export function retry(proxy: string, policy: RetryPolicy, idempotent: boolean, events: BridgeEvents): Layer {
  return repeating(proxy, policy, events, { mayRepeat: (fault) => isSafeToRepeat(fault, idempotent) });
}

/** Wraps the target of a `call`, and repeats it after an error status too. The last reply is passed on as it is. */
export function retryCall(
  proxy: string,
  policy: CallRetryPolicy,
  events: BridgeEvents,
  { isHarmless, faultFor }: CalledTarget,
): Layer {
  return repeating(proxy, policy, events, {
    faultIn: (reply) => faultFor(statusOf(reply), headerOf(reply.headers, 'Retry-After')),
    mayRepeat(fault, request) {
      const status = fault.facts.backendStatus;
      if (status === undefined) return isSafeToRepeat(fault, isHarmless(request));
      return policy.on?.includes(status) ?? (NOT_YET.includes(status) || (status >= 500 && isHarmless(request)));
    },
  });
}

/** Repeats within the deadline. Its fault says how far the furthest attempt came. */
function repeating(proxy: string, policy: RetryPolicy, events: BridgeEvents, { mayRepeat, faultIn }: Rules): Layer {
  /** Milliseconds until the next attempt. Undefined if there is to be none. */
  function waitAfter(attempt: number, fault: Fault, request: Message, exchange: Exchange): number | undefined {
    const wait = Math.max(backoffDelay(policy, attempt), fault.facts.retryAfter ?? 0);
    // The queue consumer repeats one-way messages itself, because it can wait out an outage.
    const isLast = attempt >= policy.attempts || exchange.oneWay || wait >= exchange.remaining();
    return isLast || exchange.aborted || !mayRepeat(fault, request) ? undefined : wait;
  }

  return (next) => async (request, exchange) => {
    let reached: DeliveryState = 'not-sent';
    for (let attempt = 1; ; attempt++) {
      let outcome: Outcome | undefined;
      let fault: Fault | undefined;
      try {
        outcome = await next(request, exchange);
        fault = faultIn && outcome.replies[0] && faultIn(outcome.replies[0]);
        if (!fault) return outcome;
      } catch (thrown) {
        fault = Fault.from(thrown);
      }
      reached = further(reached, fault.delivery);
      const wait = waitAfter(attempt, fault, request, exchange);
      if (wait === undefined) {
        if (outcome) return outcome;
        throw fault.after(reached);
      }
      // The reply is thrown away, and no longer counts in the memory budget.
      exchange.memory?.add(-(outcome?.replies[0]?.body.length ?? 0));
      events.emit('retry', { proxy, requestId: exchange.id, fault: exchange.secrets.conceal(fault) });
      if (!(await exchange.pause(wait))) throw pauseCutShort(fault, exchange).after(reached);
    }
  };
}

/** An error status would be taken for the backend's last word, although the call was only cancelled. */
function pauseCutShort(fault: Fault, exchange: Exchange): Fault {
  return fault.facts.backendStatus === undefined ? fault : exchange.abortFault(fault.delivery, 'good reply');
}
