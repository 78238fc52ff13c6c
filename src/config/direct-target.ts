import { flowKeys } from './schema/mediation.js';
import type { ProxyDefinition } from './schema/proxies.js';
import type { Target } from './schema/targets.js';

/** The target of a proxy that does nothing but call it, so that its reply, as it stands, is the proxy's answer. */
export function directTargetOf(definition: ProxyDefinition): Target | undefined {
  const isMediated = Object.entries(definition).some(
    ([key, value]) => key !== 'to' && key !== 'wsdl' && key in flowKeys && [value ?? []].flat().length > 0,
  );
  const { to } = definition;
  return isMediated || !to || 'failover' in to || 'roundRobin' in to ? undefined : to;
}
