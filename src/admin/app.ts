// The Express application of the admin port.
import type { RequestListener } from 'node:http';
import { fileURLToPath } from 'node:url';
import express, { type ErrorRequestHandler } from 'express';
import type { Registry } from 'prom-client';
import { respondWithFault } from '../endpoints/http/inbound/respond.js';
import { requestIdOf } from '../proxy/exchange.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import { isCrossSite } from './access.js';
import { api } from './api.js';
import { Queues } from './queues.js';
import type { BridgeView, OperationsView } from './view.js';

const CONSOLE_FOLDER = fileURLToPath(new URL('../../console', import.meta.url));

/** The page loads nothing from elsewhere, cannot turn text into markup, and cannot be framed by another. */
const SECURITY_HEADERS = {
  'Content-Security-Policy':
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
};

/** Metrics, the JSON interface and the console, for requests that have been let in. */
export function adminApp(bridge: BridgeView, operations: OperationsView): RequestListener {
  const app = express().disable('x-powered-by').disable('etag');
  const queues = new Queues(bridge);
  let metrics: Promise<Registry> | undefined;
  app.use((_request, response, next) => {
    response.set(SECURITY_HEADERS);
    next();
  });
  app.get('/metrics', async (_request, response) => {
    const registry = await (metrics ??= import('./metrics.js').then(({ metricsOf }) =>
      metricsOf(bridge, operations, queues),
    ));
    const text = await registry.metrics();
    response.setHeader('Content-Type', registry.contentType).end(text);
  });
  app.use('/api', (request, _response, next) => {
    if (isCrossSite(request)) throw new Fault('forbidden', 'not-sent', 'another site cannot use the admin interface');
    next();
  });
  app.use('/api', api(bridge, operations, queues));
  app.use(express.static(CONSOLE_FOLDER, { cacheControl: false }));
  app.use(() => {
    throw new Fault('not-found', 'not-sent', 'the admin port has no such page');
  });
  // Express knows an error handler by its four parameters.
  // eslint-disable-next-line @typescript-eslint/no-unused-vars
  const onError: ErrorRequestHandler = (error: unknown, _request, response, _next) => {
    const fault = faultOf(error);
    if (fault.kind === 'internal') bridge.log.error({ err: error }, 'an admin request failed');
    respondWithFault(response, fault, requestIdOf({}));
  };
  return app.use(onError);
}

/** Express marks the errors that are the request's own with a status. */
function faultOf(error: unknown): Fault {
  const { status = 500 } = error as { status?: number };
  if (error instanceof Fault || status >= 500) return Fault.from(error);
  return new Fault(status === 413 ? 'too-large' : 'bad-request', 'not-sent', reasonOf(error));
}
