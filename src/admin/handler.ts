// Takes each request to the admin port: it answers the health checks, and guards the rest.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { respondWithFault } from '../endpoints/http/inbound/respond.js';
import { requestIdOf } from '../proxy/exchange.js';
import { Fault } from '../proxy/fault.js';
import { refusalOf } from './access.js';
import type { BridgeView, OperationsView, Readiness } from './view.js';

/** The admin port. Probes are answered here, so that Express is loaded only once somebody asks for more. */
export function adminHandler(bridge: BridgeView, operations: OperationsView): RequestListener {
  let app: Promise<RequestListener> | undefined;
  return (request, response) => {
    const refusal = refusalOf(request, bridge.config.admin.token);
    const path = request.url?.replace(/\/?(\?.*)?$/, '');
    response.setHeader('Cache-Control', 'no-store');
    if (path === '/healthz') return sendJson(response, 200, { status: 'alive' });
    if (path === '/readyz') return answerReadiness(request, response, operations.readiness(), !refusal);
    if (refusal) {
      if (refusal.kind === 'unauthorized') {
        // A browser keeps a Basic challenge from the console's script, which would wait as if nothing had answered.
        const basic = request.headers['x-requested-with'] ? [] : ['Basic realm="replyway admin", charset="UTF-8"'];
        response.setHeader('WWW-Authenticate', [...basic, 'Bearer']);
      }
      return respondWithFault(response, refusal, requestIdOf({}));
    }
    (app ??= import('./app.js').then(({ adminApp }) => adminApp(bridge, operations))).then(
      (serve) => serve(request, response),
      (error: unknown) => {
        bridge.log.error({ err: error }, 'cannot load the admin pages');
        respondWithFault(response, Fault.from(error), requestIdOf({}));
      },
    );
  };
}

/** With `?strict`, a bridge that is degraded is not ready. */
function answerReadiness(
  { url = '' }: IncomingMessage,
  response: ServerResponse,
  { ready: canServe, degraded, problems }: Readiness,
  mayKnowWhy: boolean,
): void {
  const strict = new URLSearchParams(url.split('?')[1]).get('strict');
  const isStrict = strict !== null && strict !== 'false' && strict !== '0';
  const ready = canServe && !(isStrict && degraded);
  // The problems name brokers and queues, which a probe has no need of.
  const answer = { ready, degraded: degraded || undefined, problems: mayKnowWhy ? problems : undefined };
  sendJson(response, ready ? 200 : 503, answer);
}

function sendJson(response: ServerResponse, status: number, value: object): void {
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(value));
}
