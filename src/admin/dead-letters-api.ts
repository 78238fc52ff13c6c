// The routes of the admin port that work on dead letters.
import { Router, type Request, type Response } from 'express';
import { z } from 'zod';
import { brokerSourceOf } from '../config/endpoint-summary.js';
import { destinationName } from '../config/schema/jms-endpoints.js';
import { flag, integer } from '../config/schema/values.js';
import { discardDeadLetters } from '../dead-letters/discard.js';
import type { DeadLetter, Letter } from '../dead-letters/letter.js';
import { findDeadLetter, listDeadLetters } from '../dead-letters/list.js';
import { replayDeadLetters } from '../dead-letters/replay.js';
import { Fault } from '../proxy/fault.js';
import { DeadLetterQueues, type OpenQueue } from './dead-letter-queues.js';
import type { Queues } from './queues.js';
import { Replays } from './replays.js';
import { jsonBody, parsed, proxyOf } from './requests.js';
import type { BridgeView, OperationsView } from './view.js';

const LISTED_LENGTH = 4096;

const search = z.string().max(1000).optional();
const ids = z.array(z.string()).min(1);
const to = destinationName.optional();
const listing = z.object({
  offset: integer(0, 1e9).default(0),
  limit: integer(0, 1000).default(50),
  search,
  keys: flag.default(false),
});
const editing = z
  .strictObject({
    body: z.string().optional(),
    lines: z.array(z.string()).optional(),
    contentType: z.string().optional(),
    properties: z.record(z.string().min(1), z.string().nullable()).optional(),
  })
  .refine(({ body, lines }) => body === undefined || lines === undefined, 'give "body" or "lines", and not both');
const replaying = z.union(
  [
    z.strictObject({ ids, to }),
    z.strictObject({ ids: ids.max(1), to, edit: editing }),
    z.strictObject({ all: z.literal(true), search, to }),
  ],
  { error: 'give {"ids": [...]} or {"all": true}; "edit" needs one id' },
);
const discarding = z.strictObject({ ids }, { error: 'give {"ids": [...]}' });

/** Listing, reading, replaying and discarding a proxy's dead letters. */
export function deadLettersApi(bridge: BridgeView, operations: OperationsView, backlogs: Queues): Router {
  const router = Router();
  const queues = new DeadLetterQueues();
  const replays = new Replays(bridge.events);
  const path = '/proxies/:name/dead-letters';
  const body = jsonBody('64mb');

  /** `isOwn` is true for the proxy's letters and for those that belong to none. */
  const using = <Result>(
    request: Request,
    response: Response,
    work: (
      open: OpenQueue & { isOwn: (letter: Letter) => boolean; name: string; signal: AbortSignal },
    ) => Promise<Result>,
  ) => {
    const proxy = proxyOf(bridge, request);
    const leaving = new AbortController();
    const { name } = proxy.context;
    const { signal } = leaving;
    response.on('close', () => leaving.abort());
    return queues.use(proxy, signal, (open) =>
      work({ ...open, name, signal, isOwn: (letter) => (open.ownerOf(letter) ?? name) === name }),
    );
  };
  const letterOf = async (request: Request, response: Response) => {
    const found = await using(request, response, ({ connection, queue, isOwn }) =>
      findDeadLetter(connection, queue, (letter) => isOwn(letter) && letter.key === request.params.key),
    );
    if (!found) throw new Fault('not-found', 'not-sent', 'that letter is no longer on the queue');
    return found;
  };
  /** The step and the backend's words are not stored with a letter, so they are known only while on record here. */
  const withFailure = (letter: DeadLetter) => {
    const { step, backend } = operations.failures.ofLetter(letter.proxy, letter.letterId) ?? {};
    return { ...letter, step, backend };
  };

  router.get(path, async (request, response) => {
    const { keys: withKeys, ...page } = parsed(listing, request.query);
    const list = await using(request, response, ({ connection, queue, ownerOf, isOwn, name }) =>
      listDeadLetters(connection, queue, {
        ...page,
        withKeys,
        bodyLength: LISTED_LENGTH,
        otherOwnerOf: (letter) => (isOwn(letter) ? undefined : ownerOf(letter)),
        mayReplay: (letter) => ownerOf(letter) === name,
      }),
    );
    response.json({ ...list, letters: list.letters.map(withFailure) });
  });

  router.get(`${path}/:key`, async (request, response) => {
    response.json(withFailure((await letterOf(request, response)).describe(Infinity)));
  });

  router.get(`${path}/:key/body`, async (request, response) => {
    const { parked, key, message } = await letterOf(request, response);
    // Its own content type would let a browser run it as a page of the console's.
    response.attachment(`${(parked?.note.requestId ?? key).replace(/[^\w.-]/g, '_')}.body`);
    response.type('application/octet-stream').send(message.body);
  });

  router.post(`${path}/replay`, body, async (request, response) => {
    const { log, definition } = proxyOf(bridge, request).context;
    const chosen = parsed(replaying, request.body);
    const contentTypeProperty = brokerSourceOf(definition.from)?.contentTypeProperty;
    const edit = 'edit' in chosen ? { ...chosen.edit, contentTypeProperty } : undefined;
    const report = await using(request, response, async (open) => {
      const { connection, queue, isShared, ownerOf, isOwn, name, signal } = open;
      const watch = replays.begin();
      const { onSending, onSent, onCameBack } = watch;
      // A letter that belongs to no proxy here goes back only if it is named.
      const mayTake = 'all' in chosen ? (letter: Letter) => !letter.parked || ownerOf(letter) === name : isOwn;
      const options = { ...chosen, edit, isOwn: mayTake, isShared, signal, onSending, onSent, onCameBack };
      return { ...(await replayDeadLetters(connection, queue, options)), outcome: watch.outcome() };
    });
    backlogs.outdate();
    const how = edit ? 'edited and replayed' : 'replayed';
    log.info({ problems: report.problems }, `an operator ${how} ${report.replayed} dead letters`);
    response.json(report);
  });

  router.post(`${path}/discard`, body, async (request, response) => {
    const { log } = proxyOf(bridge, request).context;
    const chosen = parsed(discarding, request.body);
    const report = await using(request, response, ({ connection, queue, isOwn }) =>
      discardDeadLetters(connection, queue, { ...chosen, isOwn }),
    );
    backlogs.outdate();
    log.warn({ problems: report.problems }, `an operator discarded ${report.discarded} dead letters`);
    response.json(report);
  });

  router.get('/replays/:id', (request, response) => {
    const watch = replays.find(request.params.id);
    if (!watch) throw new Fault('not-found', 'not-sent', 'that replay is no longer on record');
    response.json(watch.outcome());
  });
  return router;
}
