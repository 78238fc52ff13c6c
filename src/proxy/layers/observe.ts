import type { BridgeEvents, CallEnded } from '../events.js';
import { traceIdOf } from '../exchange.js';
import { Fault } from '../fault.js';
import type { Layer } from '../handler.js';
import type { InProgress } from '../in-progress.js';

/** The outermost layer: it reports each call, and lets nothing out but a Fault with a truthful `delivery`. */
export function observe(proxy: string, events: BridgeEvents, calls: InProgress): Layer {
  return (next) => async (request, exchange) => {
    let outcome: CallEnded['outcome'] = 'failed';
    let fault: Fault | undefined;
    exchange.isObserved = true;
    exchange.traceId = traceIdOf(request.headers);
    calls.add(exchange);
    events.emit('started', proxy);
    try {
      const replies = await next(request, exchange);
      outcome = replies.length === 0 ? 'accepted' : replies.length < exchange.expectedReplies ? 'partial' : 'replied';
      return replies;
    } catch (thrown) {
      throw (fault = Fault.from(thrown).after(exchange.reached).inTrace(exchange.traceId));
    } finally {
      calls.delete(exchange);
      const milliseconds = performance.now() - exchange.startedAt;
      events.emit('ended', { proxy, requestId: exchange.id, milliseconds, outcome, fault, traceId: exchange.traceId });
    }
  };
}

/** Reports a request that an endpoint turned away before any handler saw it. */
export function reportRefusal(events: BridgeEvents, proxy: string, requestId: string, fault: Fault): void {
  events.emit('started', proxy);
  events.emit('ended', { proxy, requestId, milliseconds: 0, outcome: 'failed', fault, traceId: fault.traceId });
}
