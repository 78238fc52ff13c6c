// `replyway test` answers outbound HTTP itself. It enters as an outbound proxy, since every call is given one of those.
import type { OutboundProxy } from '../../../config/schema/egress.js';
import type { Exchange } from '../../../proxy/exchange.js';

/** In both of these, `headers` is a flat list of names and values. */
export interface WholeRequest {
  readonly method: string;
  readonly origin: string;
  /** With its query. */
  readonly path: string;
  readonly headers: readonly string[];
  readonly body: Buffer;
}

export interface WholeAnswer {
  readonly status: number;
  readonly headers: string[];
  readonly body: Buffer;
}

export interface StandIn {
  /** Rejects with the Fault that a backend's failure would give. */
  call(request: WholeRequest, exchange: Exchange): Promise<WholeAnswer>;
  /** Gives a key set or a WSDL. */
  document(url: string): Promise<Response>;
}

const standIns = new WeakMap<object, StandIn>();

/** A proxy setting under which `standIn` gets the calls. Its own address leads nowhere. */
export function asOutboundProxy(standIn: StandIn): OutboundProxy {
  const proxy = { url: 'http://stand-in.invalid', except: [] };
  standIns.set(proxy, standIn);
  return proxy;
}

export const standInFor = (proxy: OutboundProxy | undefined): StandIn | undefined =>
  typeof proxy === 'object' ? standIns.get(proxy) : undefined;
