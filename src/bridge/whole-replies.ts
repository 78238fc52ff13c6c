// Steps that work on a reply's body need all of it, so they cannot be given the answer to a HEAD or to a Range.
import { stepsOf, targetOf } from '../config/targets.js';
import type { PlacedStep } from '../mediation/definitions.js';
import type { Step } from '../mediation/runtime/run.js';
import { analyseStep } from '../mediation/step-reads.js';
import type { Handler } from '../proxy/handler.js';
import { headerOf, withHeaders, type Message } from '../proxy/message.js';
import type { ProxyContext } from './context.js';

/** These steps use the body only if one of their expressions reads it. */
const LEAVES_BODY =
  /^(removeHeader|keepHeaders|removeVariable|respond|drop|accept|sequence|setHeader|setVariable|set|log|fail|if|switch|try)$/;

/** False only where that is certain. */
const mayUseBody = (placed: PlacedStep): boolean =>
  !LEAVES_BODY.test(placed.kind.name) || analyseStep(placed).readsPayload;

export function needsWholeReplies({ name, config }: ProxyContext): boolean {
  const goesOnWithReply = (step: PlacedStep) =>
    targetOf(step) !== undefined && !step.kind.ends && !step.kind.onlyCopies;
  return (
    stepsOf(config, name, ['response']).some(mayUseBody) || stepsOf(config, name, ['request']).some(goesOnWithReply)
  );
}

/** Runs `steps` on a plain GET in place of a HEAD or a request for a range. The listener drops the body of a HEAD. */
export function askingForWhole(steps: Step, { definition: { from } }: ProxyContext): Step {
  const servesGet = !('http' in from) || (from.methods?.includes('GET') ?? true);
  return (run) => {
    const { http, headers } = run.message;
    const isHead = http?.method === 'HEAD' && servesGet;
    if (isHead || (http?.method === 'GET' && headerOf(headers, 'Range') !== undefined)) {
      const whole = withHeaders(headers, { Range: undefined, 'If-Range': undefined });
      run.message = { ...run.message, http: { ...http, method: 'GET' }, headers: whole };
    }
    return steps(run);
  };
}

export function offeringNoRanges(handler: Handler): Handler {
  return async (request, exchange) => {
    const outcome = await handler(request, exchange);
    return { ...outcome, replies: outcome.replies.map(withoutRangeOffer) };
  };
}

function withoutRangeOffer(reply: Message): Message {
  if (headerOf(reply.headers, 'Accept-Ranges') === undefined) return reply;
  return { ...reply, headers: withHeaders(reply.headers, { 'Accept-Ranges': undefined }) };
}
