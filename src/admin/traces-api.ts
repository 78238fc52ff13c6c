// The routes by which an operator traces the next calls of a proxy.
import { Router } from 'express';
import { z } from 'zod';
import { MOST_TRACED_CALLS, type LiveTraces } from '../telemetry/live-traces.js';
import { jsonBody, parsed, proxyOf } from './requests.js';
import type { BridgeView } from './view.js';

const starting = z.strictObject({ calls: z.int().min(1).max(MOST_TRACED_CALLS).default(5) });
const reading = z.object({ skip: z.coerce.number().int().min(0).default(0) });

export function tracesApi(bridge: BridgeView, liveTraces: LiveTraces): Router {
  const router = Router();

  /** `skip` leaves out the traces that the reader has already. */
  function reportOn(proxy: string, skip = Infinity): object {
    const capture = liveTraces.captureOf(proxy);
    if (!capture) return { state: 'off', traces: [] };
    const { isWaiting, inProgress, wanted, startedAt, waitsUntil, keptUntil, traces } = capture;
    return {
      state: isWaiting || inProgress > 0 ? 'tracing' : 'done',
      wanted,
      inProgress,
      startedAt,
      waitsUntil: isWaiting ? waitsUntil : undefined,
      keptUntil,
      traces: traces.slice(skip),
    };
  }

  router.get('/proxies/:name/trace', (request, response) => {
    const { name } = proxyOf(bridge, request).context;
    response.json(reportOn(name, parsed(reading, request.query).skip));
  });

  router.post('/proxies/:name/trace', jsonBody('1kb'), (request, response) => {
    const { name, log } = proxyOf(bridge, request).context;
    const { calls } = parsed(starting, request.body ?? {});
    liveTraces.start(name, calls, bridge.proxies);
    log.info({ calls }, 'traced by an operator');
    response.json(reportOn(name));
  });

  router.post('/proxies/:name/trace/stop', (request, response) => {
    const { name } = proxyOf(bridge, request).context;
    liveTraces.captureOf(name)?.stopWaiting();
    response.json(reportOn(name));
  });

  router.post('/proxies/:name/trace/discard', (request, response) => {
    const { name } = proxyOf(bridge, request).context;
    liveTraces.discard(name);
    response.json(reportOn(name));
  });
  return router;
}
