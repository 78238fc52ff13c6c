// Shows each attempt at a target in the trace and the spans of its call, where the call has those.
import { directTargetOf } from '../config/direct-target.js';
import { nameOfTarget } from '../config/endpoint-summary.js';
import { placeAt } from '../config/places.js';
import type { Target } from '../config/schema/targets.js';
import { targetsOf } from '../config/targets.js';
import { Fault } from '../proxy/fault.js';
import { compose, type Layer } from '../proxy/handler.js';
import type { ObservedProxy } from './observed-proxy.js';
import { spanEndOfTarget } from './tracers.js';

/** Goes around one endpoint, inside its retries. */
export function watchingCalls(target: Target, proxy: ObservedProxy): Layer {
  return (next) => compose([spanning(target, proxy), recordingCalls(target, proxy)], next);
}

/** A proxy that does nothing but call one target has that span already. */
function spanning(target: Target, { name, definition, config }: ObservedProxy): Layer | undefined {
  if (!config.tracing || directTargetOf(definition)) return undefined;
  const path = targetsOf(config, [name]).find((placed) => placed.target === target)?.path;
  const end = { ...spanEndOfTarget(target, config), place: path && placeAt(config, path) };
  return (next) => (request, exchange) =>
    exchange.spans
      ? exchange.spans(end, { request, exchange, send: (carrying) => next(carrying, exchange) })
      : next(request, exchange);
}

function recordingCalls(target: Target, { config }: ObservedProxy): Layer {
  const name = nameOfTarget(target, config);

  // The endpoint adds what it sends, since only it knows the final address and headers.
  const recorded: Layer = (next) => async (request, exchange) => {
    const outer = exchange.recording;
    const recording = outer?.open('call', name);
    exchange.recording = recording;
    try {
      const outcome = await next(request, exchange);
      recording?.addReplies('answer', outcome.replies);
      if (outcome.replies.length === 0) recording?.addLine('note', 'taken, with no reply');
      recording?.close();
      return outcome;
    } catch (error) {
      const fault = Fault.from(error);
      if (fault.facts.errorReply) recording?.addReplies('answer', [fault.facts.errorReply.reply]);
      recording?.close(fault);
      throw error;
    } finally {
      exchange.recording = outer;
    }
  };

  return (next) => {
    const traced = recorded(next);
    return (request, exchange) => (exchange.recording ? traced : next)(request, exchange);
  };
}
