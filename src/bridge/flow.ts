import { hasSteps, isOneWay } from '../config/targets.js';
import type { Flow, ProxyContext } from './context.js';
import { targetHandler } from './targets.js';

export async function buildFlow(context: ProxyContext): Promise<Flow> {
  const { to, idempotent } = context.definition;
  if (!to || hasSteps(context.definition)) {
    return (await import('./mediated-flow.js')).buildMediatedFlow(context);
  }
  return {
    handler: await targetHandler(to, context),
    oneWay: isOneWay(to),
    // A request that may be repeated must be kept.
    streamsTo: 'http' in to && !to.oneWay && !idempotent ? to : undefined,
  };
}
