// Reports the start and the end of each call as events.
import { CallSecrets } from '../call-secrets.js';
import { backendErrorOf } from '../error-replies.js';
import type { BridgeEvents, CallEnded } from '../events.js';
import { traceIdOf, type Exchange } from '../exchange.js';
import { Fault } from '../fault.js';
import type { Layer } from '../handler.js';
import type { InProgress } from '../in-progress.js';
import type { Message } from '../message.js';
import { statusOf } from '../../formats/soap.js';

/**
 * The outermost layer: it reports each call, and lets nothing out but a Fault with a truthful `delivery` and no
 * secret. A reply with a 5xx status is reported as a failure, and still goes to its caller as it is.
 */
export function observe(proxy: string, events: BridgeEvents, calls: InProgress): Layer {
  return (next) => async (request, exchange) => {
    let outcome: CallEnded['outcome'] = 'failed';
    let fault: Fault | undefined;
    exchange.isObserved = true;
    exchange.traceId = traceIdOf(request.headers);
    const entry = calls.add(exchange);
    events.emit('started', proxy);
    try {
      const replies = await next(request, exchange);
      const reply = replies[0];
      if (reply && exchange.expectedReplies === 1) {
        // Only an HTTP caller is given a status for a SOAP fault that has none.
        const status = (exchange.replyStatus = request.jms ? (reply.status ?? 200) : statusOf(reply));
        if (status >= 400) fault = faultBehind(reply, status, exchange);
      }
      if (!fault) outcome = !reply ? 'accepted' : replies.length < exchange.expectedReplies ? 'partial' : 'replied';
      return replies;
    } catch (thrown) {
      throw (fault = exchange.secrets.conceal(Fault.from(thrown).after(exchange.reached).inTrace(exchange.traceId)));
    } finally {
      calls.remove(entry);
      const { id: requestId, traceId, errorReply, secrets } = exchange;
      const milliseconds = performance.now() - exchange.startedAt;
      const handled = fault ? undefined : exchange.handledFault && secrets.conceal(exchange.handledFault);
      const backend = errorReply && (fault ?? handled) && backendErrorOf(errorReply, secrets);
      events.emit('ended', { proxy, requestId, milliseconds, outcome, fault, traceId, handled, backend });
    }
  };
}

/** The failure that a reply with an error status stands for. A 4xx stands for none, unless fault steps made it. */
function faultBehind(reply: Message, status: number, exchange: Exchange): Fault | undefined {
  const { handledFault, reached, traceId } = exchange;
  if (handledFault) return exchange.secrets.conceal(handledFault.inTrace(traceId));
  if (status < 500) return undefined;
  if (reached !== 'not-sent') exchange.errorReply ??= { reply };
  const { reply: answer, step } = exchange.errorReply ?? {};
  const detail = answer ? `the backend answered ${statusOf(answer)}` : `the proxy's steps answered ${status}`;
  return new Fault('backend-error', reached, detail, undefined, traceId, { step });
}

/** Reports a request that an endpoint turned away before any handler saw it. */
export function reportRefusal(
  events: BridgeEvents,
  proxy: string,
  requestId: string,
  refusal: Fault,
  secrets = new CallSecrets(),
): void {
  const fault = secrets.conceal(refusal);
  events.emit('started', proxy);
  events.emit('ended', { proxy, requestId, milliseconds: 0, outcome: 'failed', fault, traceId: fault.traceId });
}
