import type { HttpSource } from '../config/schema/http-endpoints.js';
import type { HttpProxy } from '../endpoints/http/dispatcher.js';
import { authentication, credentialHeaders } from '../endpoints/http/guards/authentication.js';
import { CorsPolicy } from '../endpoints/http/guards/cors.js';
import { rateLimit } from '../endpoints/http/guards/rate-limit.js';
import { HttpInbound, servedBy, type CallServer } from '../endpoints/http/inbound.js';
import type { Route } from '../endpoints/http/routes.js';
import { compose, type Layer } from '../proxy/handler.js';
import type { ProxyContext } from './context.js';
import type { Flow } from './flow.js';
import { retryLayer } from './targets.js';
import { withWsdl } from './wsdl.js';

export interface HttpSide {
  readonly inbound: HttpInbound;
  readonly routes: readonly Route<HttpProxy>[];
}

/** `outer` is the layers that every call of the proxy passes through, streamed or not. */
export async function buildHttpSide(
  from: HttpSource,
  flow: Flow,
  outer: Layer,
  context: ProxyContext,
): Promise<HttpSide> {
  const { name, definition, events, holdings } = context;
  const { timeout, limits } = definition;
  const consumedHeaders = credentialHeaders(from.auth);
  const guards = [from.auth && (await authentication(from.auth)), from.rateLimit && rateLimit(from.rateLimit)].filter(
    (guard) => guard !== undefined,
  );
  let serve: CallServer = servedBy(outer(flow.handler));
  if (flow.streamsTo) {
    const { passThrough } = await import('../endpoints/http/pass-through.js');
    const layer: Layer = (stream) => compose([outer, retryLayer(context)], stream);
    const streaming = passThrough(flow.streamsTo, { maxBody: limits.maxBody, consumedHeaders, layer });
    holdings.add(streaming.close);
    serve = streaming.serve;
  }
  serve = await withWsdl(serve, context);
  const inbound = new HttpInbound({ proxy: name, timeout, limits, guards, consumedHeaders, serve, events });
  const served = { inbound, cors: from.cors && new CorsPolicy(from.cors) };
  return { inbound, routes: [{ path: from.http, methods: from.methods, served }] };
}
