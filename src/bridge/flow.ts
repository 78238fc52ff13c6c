import type { HttpTarget } from '../config/schema/http-endpoints.js';
import { isOneWay, PHASES } from '../config/targets.js';
import type { Handler } from '../proxy/handler.js';
import type { ProxyContext } from './context.js';
import { targetHandler } from './targets.js';

/** What a proxy does with a request, between its inbound endpoint and its answer. */
export interface Flow {
  readonly handler: Handler;
  /** It never replies, whatever the request asks for. */
  readonly oneWay: boolean;
  /** Set where nothing needs the bodies whole, so that an HTTP caller's may be streamed to this backend. */
  readonly streamsTo?: HttpTarget;
}

export async function buildFlow(context: ProxyContext): Promise<Flow> {
  const { to, idempotent } = context.definition;
  if (!to || PHASES.some((phase) => context.definition[phase]?.length)) {
    return (await import('./mediated-flow.js')).buildMediatedFlow(context);
  }
  return {
    handler: await targetHandler(to, context),
    oneWay: isOneWay(to),
    // A request that may be repeated must be kept.
    streamsTo: 'http' in to && !to.oneWay && !idempotent ? to : undefined,
  };
}
