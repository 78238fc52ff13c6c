// Takes each request to the admin port: it answers the health checks, and guards the rest.
import type { RequestListener, ServerResponse } from 'node:http';
import { respondWithFault } from '../endpoints/http/inbound/respond.js';
import { requestIdOf } from '../proxy/exchange.js';
import { Fault } from '../proxy/fault.js';
import { refusalOf } from './access.js';
import type { BridgeView, OperationsView } from './view.js';

/** The admin port. Probes are answered here, so that Express is loaded only once somebody asks for more. */
export function adminHandler(bridge: BridgeView, operations: OperationsView): RequestListener {
  let app: Promise<RequestListener> | undefined;
  return (request, response) => {
    const refusal = refusalOf(request, bridge.config.admin.token);
    const path = request.url?.replace(/\/?(\?.*)?$/, '');
    response.setHeader('Cache-Control', 'no-store');
    if (path === '/healthz') return sendJson(response, 200, { status: 'alive' });
    if (path === '/readyz') {
      const problems = bridge.problems();
      const ready = problems.length === 0;
      // The reasons name brokers and queues, which a probe has no need of.
      return sendJson(response, ready ? 200 : 503, refusal ? { ready } : { ready, problems });
    }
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

function sendJson(response: ServerResponse, status: number, value: object): void {
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(value));
}
