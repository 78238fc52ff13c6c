// Builds what a proxy does with a request: an OpenAPI operation, steps, or a plain call to its target.
import type { TargetOrGroup } from '../config/schema/targets.js';
import { hasSteps, isOneWay } from '../config/targets.js';
import type { Flow, ProxyContext } from './context.js';
import { targetHandler } from './targets.js';

export async function buildFlow(context: ProxyContext): Promise<Flow> {
  const { to, partOf } = context.definition;
  if (partOf) return (await import('./facades.js')).buildFacadeFlow(context, buildPlainFlow);
  if (!to || hasSteps(context.definition)) {
    return (await import('./mediated-flow.js')).buildMediatedFlow(context);
  }
  return buildPlainFlow(context);
}

async function buildPlainFlow(context: ProxyContext): Promise<Flow> {
  const to = context.definition.to as TargetOrGroup;
  return {
    handler: await targetHandler(to, context),
    oneWay: isOneWay(to),
    // A request that may be repeated must be kept.
    streamsTo: 'http' in to && !to.oneWay && !context.definition.idempotent ? to : undefined,
  };
}
