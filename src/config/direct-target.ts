// Recognises a proxy that only calls one target.
import type { ProxyDefinition } from './schema/proxies.js';
import type { Target } from './schema/targets.js';
import { hasSteps } from './targets.js';

/** The target of a proxy that does nothing but call it, so that its reply, as it stands, is the proxy's answer. */
export function directTargetOf(definition: ProxyDefinition): Target | undefined {
  const { to } = definition;
  return hasSteps(definition) || !to || 'failover' in to || 'roundRobin' in to || 'choose' in to ? undefined : to;
}
