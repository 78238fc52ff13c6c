// The routes of the admin port's JSON interface.
import { Router } from 'express';
import { z } from 'zod';
import { canPause } from '../config/endpoint-summary.js';
import { waitAtMost } from '../proxy/durations.js';
import { Fault } from '../proxy/fault.js';
import { FAILURES_KEPT } from '../telemetry/recent-failures.js';
import { deadLettersApi } from './dead-letters-api.js';
import type { Queues } from './queues.js';
import { jsonBody, parsed, proxyOf } from './requests.js';
import { stateOf, statusOf } from './status.js';
import { sendTestRequest, testRequest } from './test-request.js';
import { tracesApi } from './traces-api.js';
import type { BridgeView, OperationsView } from './view.js';

/** Messages in progress may take their whole timeout to finish, and the answer does not wait for that. */
const SETTLING = 2000;
const MOST_FAILURES_GIVEN = 100;

const searching = z.object({ search: z.string().trim().max(1000).default('') });

/** What the console shows and does, as JSON. */
export function api(bridge: BridgeView, operations: OperationsView, queues: Queues): Router {
  const router = Router();

  router.get('/status', (_request, response) => void response.json(statusOf(bridge, operations)));
  router.get('/queues', async (_request, response) => void response.json({ queues: await queues.read() }));

  router.get('/failures', (request, response) => {
    const found = operations.failures.search(parsed(searching, request.query).search);
    response.json({
      matching: found.length,
      keptForEachProxy: FAILURES_KEPT,
      failures: found.slice(0, MOST_FAILURES_GIVEN),
    });
  });

  for (const action of ['pause', 'resume'] as const) {
    router.post(`/proxies/:name/${action}`, async (request, response) => {
      const proxy = proxyOf(bridge, request);
      if (!canPause(proxy.context.definition.from)) {
        throw new Fault(
          'bad-request',
          'not-sent',
          'only a proxy on a queue, a durable subscription or a schedule can be paused',
        );
      }
      assertRunning(bridge);
      await waitAtMost(SETTLING, operations[action](proxy));
      queues.outdate();
      response.json({ state: stateOf(proxy) });
    });
  }

  router.post('/proxies/:name/test', jsonBody('1mb'), async (request, response) => {
    assertRunning(bridge);
    response.json(await sendTestRequest(proxyOf(bridge, request), parsed(testRequest, request.body ?? {})));
  });
  return router.use(deadLettersApi(bridge, operations, queues), tracesApi(bridge, operations.liveTraces));
}

/** A proxy that is stopping must not be given new work. */
function assertRunning({ isStopping }: BridgeView): void {
  if (isStopping) throw new Fault('cancelled', 'not-sent', 'the bridge is stopping');
}
