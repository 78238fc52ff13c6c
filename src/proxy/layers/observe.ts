// Reports the start and the end of each call as events.
import { CallSecrets } from '../call-secrets.js';
import { backendErrorOf } from '../error-replies.js';
import type { BridgeEvents, CallEnded } from '../events.js';
import { traceIdOf, type Exchange } from '../exchange.js';
import { Fault, further, type ErrorReply } from '../fault.js';
import type { Layer } from '../handler.js';
import type { InProgress } from '../in-progress.js';
import type { Message } from '../message.js';
import type { Outcome } from '../outcome.js';
import { statusOf } from '../../formats/soap.js';

/** How a call is to be reported. */
interface Verdict extends Pick<CallEnded, 'outcome' | 'fault' | 'handled'> {
  readonly errorReply: ErrorReply | undefined;
}

/**
 * The outermost layer: it reports each call, and lets nothing out but a Fault with a truthful `delivery` and no
 * secret. A reply with a 5xx status is reported as a failure, and still goes to its caller as it is.
 */
export function observe(proxy: string, events: BridgeEvents, calls: InProgress): Layer {
  function reportEnd(
    { id: requestId, startedAt, secrets, options }: Exchange,
    verdict: Verdict,
    traceId: string | undefined,
  ) {
    const { outcome, fault, handled, errorReply } = verdict;
    const milliseconds = performance.now() - startedAt;
    const backend = errorReply && (fault ?? handled) && backendErrorOf(errorReply, secrets);
    const call = { proxy, requestId, milliseconds, outcome, fault, traceId, handled, backend };
    events.emit('ended', call);
    options.onEnded?.(call);
  }

  return (next) => async (request, exchange) => {
    const entry = calls.add(exchange);
    events.emit('started', proxy);
    let outcome: Outcome;
    try {
      outcome = withImpliedStatus(await next(request, exchange), request);
    } catch (thrown) {
      calls.remove(entry);
      const failure = Fault.from(thrown);
      const traceId = failure.traceId ?? traceIdOf(request.headers);
      const fault = exchange.secrets.conceal(failure.after(exchange.reachedBefore).inTrace(traceId));
      reportEnd(exchange, { outcome: 'failed', fault, errorReply: failure.facts.errorReply }, traceId);
      throw fault;
    }
    calls.remove(entry);
    const traceId = outcome.traceId ?? traceIdOf(request.headers);
    reportEnd(exchange, verdictOn(outcome, exchange, traceId), traceId);
    return outcome;
  };
}

/** A SOAP fault that has no status is given one, but only for an HTTP caller. */
function withImpliedStatus(outcome: Outcome, request: Message): Outcome {
  const reply = outcome.replies[0];
  if (!reply || reply.status !== undefined || outcome.expectedReplies > 1 || request.jms) return outcome;
  // V8 is slow to add a property after a spread, and every call passes here.
  return { impliedStatus: statusOf(reply), ...outcome };
}

/** A reply with a 5xx status counts as a failure. One with a 4xx status does only if fault steps made it. */
function verdictOn(outcome: Outcome, exchange: Exchange, traceId: string | undefined): Verdict {
  const { replies, expectedReplies, errorReply } = outcome;
  const handled = outcome.handledFault && exchange.secrets.conceal(outcome.handledFault);
  const reply = replies[0];
  if (!reply) return { outcome: 'accepted', handled, errorReply };

  const status = expectedReplies === 1 ? (reply.status ?? outcome.impliedStatus ?? 200) : 200;
  if (status >= 400 && handled) return { outcome: 'failed', fault: handled.inTrace(traceId), errorReply };
  if (status < 500) {
    return { outcome: replies.length < expectedReplies ? 'partial' : 'replied', handled, errorReply };
  }

  const delivery = further(outcome.delivery, exchange.reachedBefore);
  const answer = errorReply ?? (delivery === 'not-sent' ? undefined : { reply });
  const detail = answer ? `the backend answered ${statusOf(answer.reply)}` : `the proxy's steps answered ${status}`;
  const fault = new Fault('backend-error', delivery, detail, undefined, traceId, { step: answer?.step });
  return { outcome: 'failed', fault, errorReply: answer };
}

/** Reports a request that an endpoint turned away before any handler saw it. */
export function reportRefusal(
  events: BridgeEvents,
  proxy: string,
  requestId: string,
  refusal: Fault,
  secrets = new CallSecrets(),
): CallEnded {
  const fault = secrets.conceal(refusal);
  const call: CallEnded = { proxy, requestId, milliseconds: 0, outcome: 'failed', fault, traceId: fault.traceId };
  events.emit('started', proxy);
  events.emit('ended', call);
  return call;
}
