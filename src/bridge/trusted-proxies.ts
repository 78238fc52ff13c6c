// Builds a configuration's list of load balancers, whose code is loaded only where it has any.
import type { Config } from '../config/schema/index.js';
import type { TrustedProxies } from '../endpoints/http/inbound/trusted-proxies.js';

export async function trustedProxiesOf({ http }: Config): Promise<TrustedProxies | undefined> {
  if (!http.trustedProxies) return undefined;
  const { TrustedProxies } = await import('../endpoints/http/inbound/trusted-proxies.js');
  return new TrustedProxies(http.trustedProxies, http.trustedHeader);
}
