import express, { Router, type Request } from 'express';
import { z } from 'zod';
import { brokerSourceOf, canPause } from '../config/endpoint-summary.js';
import { Holdings } from '../proxy/usage-pool.js';
import { integer } from '../config/schema/values.js';
import { listDeadLetters } from '../dead-letters/list.js';
import { replayDeadLetters } from '../dead-letters/replay.js';
import type { Connection } from '../endpoints/jms/connection.js';
import { deadLetterQueueOf, destinationOf } from '../config/messaging/destinations.js';
import { sourceLabel } from '../endpoints/jms/parking.js';
import { waitAtMost } from '../proxy/durations.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import { stateOf, statusOf } from './status.js';
import { sendTestRequest, testRequest } from './test-request.js';
import type { BridgeView, OperationsView, ProxyView } from './view.js';

/** Messages in progress may take their whole timeout to finish, and the answer does not wait for that. */
const SETTLING = 2000;
const SHOWN_BYTES = 4096;

const listing = z.object({ limit: integer(1, 1000).default(50) });
const selection = z.union(
  [z.strictObject({ ids: z.array(z.string()).min(1) }), z.strictObject({ all: z.literal(true) })],
  {
    error: 'give {"ids": [...]} or {"all": true}',
  },
);

function parsed<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (error) throw new Fault('bad-request', 'not-sent', z.prettifyError(error));
  return data;
}

/** What the console shows and does, as JSON. */
export function api(bridge: BridgeView, operations: OperationsView): Router {
  const proxyOf = ({ params: { name } }: Request): ProxyView => {
    const proxy = bridge.proxies.get(String(name));
    if (!proxy) throw new Fault('not-found', 'not-sent', 'there is no such proxy');
    return proxy;
  };
  // Whatever its content type says, a body is JSON: one that was ignored would send an empty test request.
  const router = Router().use(express.json({ limit: '1mb', type: () => true }));

  router.get('/status', (_request, response) => void response.json(statusOf(bridge, operations)));

  for (const action of ['pause', 'resume'] as const) {
    router.post(`/proxies/:name/${action}`, async (request, response) => {
      const proxy = proxyOf(request);
      if (!canPause(proxy.context.definition.from)) {
        throw new Fault(
          'bad-request',
          'not-sent',
          'only a proxy on a queue, a durable subscription or a schedule can be paused',
        );
      }
      await waitAtMost(SETTLING, operations[action](proxy));
      response.json({ state: stateOf(proxy) });
    });
  }

  router.post('/proxies/:name/test', async (request, response) => {
    response.json(await sendTestRequest(proxyOf(request), parsed(testRequest, request.body ?? {})));
  });

  router.get('/proxies/:name/dead-letters', async (request, response) => {
    const { limit } = parsed(listing, request.query);
    const list = await withDeadLetters(proxyOf(request), (connection, queue) =>
      listDeadLetters(connection, queue, { limit, bodyBytes: SHOWN_BYTES }),
    );
    response.json(list);
  });

  router.post('/proxies/:name/dead-letters/replay', async (request, response) => {
    const proxy = proxyOf(request);
    const chosen = parsed(selection, request.body);
    const leaving = new AbortController();
    response.on('close', () => leaving.abort());
    const report = await withDeadLetters(proxy, (connection, queue, source) =>
      replayDeadLetters(connection, queue, { ids: 'ids' in chosen ? chosen.ids : [], source, signal: leaving.signal }),
    );
    proxy.context.log.info(`an operator replayed ${report.replayed} dead letters`);
    response.json(report);
  });
  return router;
}

/** On a connection of its own, whose closing gives back whatever was looked at and left. */
async function withDeadLetters<Result>(
  { context: { definition, brokers, config } }: ProxyView,
  use: (connection: Connection, queue: string, source: string) => Promise<Result>,
): Promise<Result> {
  const from = brokerSourceOf(definition.from);
  if (!from) throw new Fault('not-found', 'not-sent', 'a proxy on HTTP or a schedule has no dead letters');
  const held = new Holdings();
  try {
    const broker = brokers.take(config, from, held);
    const connection = await broker.open().catch((error: unknown) => {
      throw new Fault('broker-down', 'not-sent', `broker "${broker.name}" cannot be reached: ${reasonOf(error)}`);
    });
    held.add(() => connection.close());
    return await use(connection, deadLetterQueueOf(from), sourceLabel(destinationOf(from)));
  } finally {
    await held.release();
  }
}
