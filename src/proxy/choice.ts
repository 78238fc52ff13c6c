// The handler of a target with `choose`.
import { Fault } from './fault.js';
import type { Handler } from './handler.js';

/** One handler for several, of which the value of a variable or a path parameter names one. */
export function choice(
  variable: string,
  handlers: ReadonlyMap<string, Handler>,
  otherwise: string | undefined,
): Handler {
  const fallback = otherwise === undefined ? undefined : handlers.get(otherwise);
  return async (request, exchange) => {
    const value = request.http?.params[variable];
    const handler = (value === undefined ? undefined : handlers.get(value)) ?? fallback;
    if (!handler) throw new Fault('bad-request', 'not-sent', `the value of {${variable}} names no target`);
    return handler(request, exchange);
  };
}
