// Gets a document that is read now and then, such as a key set or a WSDL.
import type { OutboundProxy } from '../../../config/schema/egress.js';
import type { ClientTls } from '../../../config/schema/security.js';
import { proxyFor } from './proxy-choice.js';

type Init = Pick<RequestInit, 'signal' | 'redirect' | 'headers'> & { readonly tls?: ClientTls };

export type FetchDocument = (url: string, init: Init) => Promise<Response>;

/** Goes through the outbound proxy that applies to `url`, if one does. */
export async function fetchOverNetwork(
  url: string,
  { tls, ...init }: Init,
  proxy: OutboundProxy | undefined,
): Promise<Response> {
  const target = new URL(url);
  const via = proxyFor(target, proxy);
  if (!via && !tls) return fetch(url, init);
  const [undici, { poolFor }] = await Promise.all([import('undici'), import('./pool.js')]);
  const dispatcher = poolFor(target, tls, via);
  try {
    const headers = Object.fromEntries(new Headers(init.headers));
    return (await undici.fetch(url, { ...init, headers, dispatcher })) as Response;
  } finally {
    // It closes once the body has been read.
    dispatcher.close().catch(() => undefined);
  }
}
