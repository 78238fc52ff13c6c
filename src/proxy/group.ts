// The handler of a `failover` or `roundRobin` group.
import { Fault } from './fault.js';
import type { Handler } from './handler.js';

/** How long a member that failed is tried last. */
const REST = 10_000;

/**
 * One handler for several. It moves on to the next member where that cannot do the work twice: the request was not
 * sent, or is `idempotent`. With `rotates`, requests start at each member in turn.
 */
export function group(handlers: readonly Handler[], rotates: boolean, idempotent: boolean): Handler {
  const members = handlers.map((handler) => ({ handler, restsUntil: 0 }));
  let turn = 0;
  return async (request, exchange) => {
    const now = performance.now();
    const ready = members.filter(({ restsUntil }) => restsUntil <= now);
    const first = rotates && ready.length > 0 ? turn++ % ready.length : 0;
    const order = [...ready.slice(first), ...ready.slice(0, first), ...members.filter((one) => !ready.includes(one))];
    let fault: Fault | undefined;
    for (const member of order) {
      try {
        const outcome = await member.handler(request, exchange);
        member.restsUntil = 0;
        return outcome;
      } catch (error) {
        fault = Fault.from(error).after(fault?.delivery ?? 'not-sent');
        // An error status is an answer, and a deadline that the caller shortened says nothing of the member.
        const missedCallersDeadline = fault.kind === 'timeout' && exchange.options.hasCallerDeadline;
        if (!fault.health || fault.facts.backendStatus || missedCallersDeadline) break;
        member.restsUntil = performance.now() + REST;
        if (exchange.aborted || !(fault.delivery === 'not-sent' || idempotent)) break;
      }
    }
    throw Fault.from(fault);
  };
}
