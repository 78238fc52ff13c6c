// Builds the part of a proxy that serves HTTP callers: its routes, guards and stored results.
import { REPLAYED_HEADER, RESULT_HEADER, resultsPath } from '../endpoints/http/result-names.js';
import { credentialHeaders, SIGNATURE_HEADERS } from '../config/logins.js';
import type { Guard } from '../endpoints/http/inbound/http-call.js';
import type { HttpSource } from '../config/schema/http-endpoints.js';
import { hasSteps, targetsOf } from '../config/targets.js';
import { Capacity } from '../endpoints/http/inbound/capacity.js';
import type { HttpProxy } from '../endpoints/http/inbound/dispatcher.js';
import { CorsPolicy } from '../endpoints/http/guards/cors.js';
import { HttpInbound, servedBy, type CallServer } from '../endpoints/http/inbound/http-inbound.js';
import { axis2Paths, type Route } from '../endpoints/http/routes.js';
import { LONGEST_DURATION, waitAtMost } from '../proxy/durations.js';
import { compose, type Layer } from '../proxy/handler.js';
import { secretsOf } from '../telemetry/configured-secrets.js';
import { watchingCalls } from '../telemetry/target-calls.js';
import type { Flow, ProxyContext } from './context.js';
import { linkTo } from './http-targets.js';
import { passesOnReplyAddresses } from './reply-addresses.js';
import type { StoredResults } from './stored-results.js';
import { countingLayer, retryLayer } from './targets.js';
import { withWsdl } from '../endpoints/http/wsdl/serve.js';

/** One poll can outlast a call, even one whose instance has died. */
const POLL_MARGIN = 5000;
const LAST_POLLS = 1000;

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
  results: StoredResults,
): Promise<HttpSide> {
  const { name, definition, events, holdings, uses, budget, sharedParts } = context;
  const fetchDocument = context.transports.documentFetcherFor(context.config.outboundProxy);
  const { timeout, limits } = definition;
  const consumedHeaders = credentialHeaders(from.auth);
  const { authenticate, limitRate } = await guardsOf(from, context);
  const capacityFor = (use: string) =>
    sharedParts.take(definition, use, () => new Capacity(limits.maxInFlight, budget));
  const exposeHeaders = [...(from.cors?.exposeHeaders ?? []), RESULT_HEADER, REPLAYED_HEADER];
  const cors = from.cors && new CorsPolicy({ ...from.cors, exposeHeaders });
  const callsBackend = targetsOf(context.config, [name]).some(({ target }) => 'http' in target);
  const parts = {
    proxy: name,
    timeout,
    limits,
    capacity: capacityFor('calls'),
    consumedHeaders,
    signatureHeader: from.auth?.hmac && SIGNATURE_HEADERS[from.auth.hmac.form][0],
    callsBackend,
    hasSteps: hasSteps(definition),
    passesOnReplyAddresses: passesOnReplyAddresses(context, flow),
    events,
    configuredSecrets: () => secretsOf(context.config),
  };
  const routes: Route<HttpProxy>[] = [];
  const handler = outer(flow.handler);
  let serve: CallServer = flow.serve?.(outer) ?? servedBy(handler);
  // From HTTP to HTTP, Prefer and Idempotency-Key are the backend's to act on.
  if (uses.brokers.size > 0) {
    const calls = results.serversFor(context, handler);
    const longestPoll = Math.min(timeout + POLL_MARGIN, LONGEST_DURATION);
    // Polls have a capacity of their own and no rate limit, so that waiting for one call holds up no other.
    const polls = new HttpInbound({
      ...parts,
      capacity: capacityFor('polls'),
      timeout: longestPoll,
      guards: authenticate,
      serve: calls.collect,
    });
    routes.push({
      path: `${resultsPath(name)}/{id}`,
      methods: ['GET'],
      served: { name, inbound: polls, cors },
    });
    serve = calls.around(serve);
    holdings.add(async () => {
      await calls.close();
      // A long poll is answered with what there is, and its caller asks again.
      polls.requests.abortAll();
      await waitAtMost(LAST_POLLS, polls.requests.idle());
    });
  }
  if (flow.streamsTo) {
    const { passThrough } = await import('../endpoints/http/outbound/pass-through.js');
    const layers = [
      outer,
      flow.streamLayer,
      retryLayer(context),
      watchingCalls(flow.streamsTo, context),
      countingLayer(flow.streamsTo, context),
    ];
    const layer: Layer = (stream) => compose(layers, stream);
    const streaming = passThrough(await linkTo(flow.streamsTo, context), { maxBody: limits.maxBody, layer });
    holdings.add(streaming.close);
    serve = streaming.serve;
  }
  serve = await withWsdl(serve, { ...context, fetchDocument });
  const inbound = new HttpInbound({ ...parts, guards: [...authenticate, ...limitRate], serve });
  const paths = [from.http, ...(from.axis2Ports ? axis2Paths(from.http) : [])];
  const route = {
    methods: from.methods,
    served: { name, inbound, cors },
    family: definition.partOf?.facade,
  };
  return { inbound, routes: [...paths.map((path) => ({ path, ...route })), ...routes] };
}

/** Each list has one guard or none. */
async function guardsOf({ auth, rateLimit }: HttpSource, context: ProxyContext) {
  const authenticate: Guard[] = auth ? [await (await import('./guards.js')).loginGuardOf(auth, context)] : [];
  const limitRate: Guard[] = rateLimit ? [await (await import('./guards.js')).rateGuardOf(rateLimit, context)] : [];
  return { authenticate, limitRate };
}
