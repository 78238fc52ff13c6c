// The `replyway dead-letters` commands: list, replay and discard.
import { readFile } from 'node:fs/promises';
import { destinationName } from '../config/schema/jms-endpoints.js';
import { discardDeadLetters } from '../dead-letters/discard.js';
import type { DeadLetter } from '../dead-letters/letter.js';
import { listDeadLetters } from '../dead-letters/list.js';
import { replayDeadLetters } from '../dead-letters/replay.js';
import type { Connection } from '../endpoints/jms/connection.js';
import { chosenBroker, triedBroker, type BrokerChoice } from './chosen-broker.js';
import { counted, oneLine } from './terminal.js';

export interface ListOptions extends BrokerChoice {
  readonly limit: number;
  readonly skip?: number;
  readonly search?: string;
  readonly json?: boolean;
}

export interface ReplayOptions extends BrokerChoice {
  readonly id?: readonly string[];
  readonly search?: string;
  readonly to?: string;
  readonly limit?: number;
  /** A file whose bytes replace the body of the one letter that is named. */
  readonly body?: string;
}

export interface DiscardOptions extends BrokerChoice {
  readonly id: readonly string[];
  readonly yes?: boolean;
}

const SHOWN_LENGTH = 200;
const PROGRESS_EVERY = 500;

export async function list(queue: string, options: ListOptions): Promise<void> {
  const { limit, skip: offset = 0, search, json } = options;
  const { letters, total, matching, hasMore, gap } = await connected([queue], options, (connection) =>
    listDeadLetters(connection, queue, { offset, limit, search, bodyLength: json ? Infinity : SHOWN_LENGTH }),
  );
  // JSON leaves the C1 controls as they are, and some terminals obey those.
  const asJson = (letter: DeadLetter) =>
    JSON.stringify(letter).replace(/\p{Cc}/gu, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
  for (const letter of letters) console.log(json ? asJson(letter) : describe(letter));
  const among = `${search ? `${matching} matching among ` : ''}${counted(total, 'message')}`;
  const next = hasMore ? `; --skip ${offset + letters.length} shows the next` : '';
  console.error(`${letters.length} shown of ${among} on ${queue}${next}`);
  if (gap) console.error(`there may be more: ${gap}`);
}

function describe(letter: DeadLetter): string {
  const { id, key, time, source, kind, reason, delivery, attempts, requestId, body, bytes, encoding, isCut } = letter;
  const start = encoding === 'utf8' ? `${body}${isCut ? '…' : ''}` : 'not text';
  const fields = {
    parked: time && `${time} from ${source}`,
    reason: kind === undefined ? 'Replyway did not park it' : `${kind}: ${reason}`,
    delivery: delivery && `${delivery}, after ${counted(attempts ?? 0, 'attempt')}`,
    request: requestId,
    group: letter.group,
    replayed: letter.wasReplayed ? 'yes, and it failed again' : undefined,
    key: key === id ? undefined : key,
    body: `${start} (${counted(bytes, 'byte')}${isCut ? '; --json gives them all' : ''})`,
  };
  const lines = Object.entries(fields).flatMap(([name, value]) => (value ? [`  ${name.padEnd(9)}${value}`] : []));
  return [id ?? '(no message id)', ...lines, ''].map(oneLine).join('\n');
}

export async function replay(queue: string, options: ReplayOptions): Promise<void> {
  const { id: ids = [], search, to, limit, body } = options;
  if (to === queue) throw new Error('--to must name another queue');
  if (body !== undefined && ids.length !== 1) throw new Error('--body needs one --id, which is a message id');
  const edit = body === undefined ? undefined : { body: await readFile(body) };
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
  let sent = 0;
  let shownAt = -Infinity;
  const onSent = () => {
    sent++;
    if (performance.now() - shownAt < PROGRESS_EVERY) return;
    shownAt = performance.now();
    console.error(`replayed ${sent} so far`);
  };
  const { replayed, problems } = await connected([queue, to], options, (connection) =>
    replayDeadLetters(connection, queue, { ids, search, to, limit, edit, signal: stopping.signal, onSent }),
  );
  console.log(`replayed ${counted(replayed, 'message')} from ${queue}`);
  failWith(problems);
}

export async function discard(queue: string, options: DiscardOptions): Promise<void> {
  const { id: ids, yes } = options;
  if (!yes) throw new Error(`this would remove ${counted(ids.length, 'message')} for good; add --yes to go ahead`);
  const { discarded, problems } = await connected([queue], options, (connection) =>
    discardDeadLetters(connection, queue, { ids }),
  );
  console.log(`discarded ${counted(discarded, 'message')} from ${queue}`);
  failWith(problems);
}

function failWith(problems: readonly string[]): void {
  if (problems.length > 0) throw new Error(problems.map(oneLine).join('\n'));
}

async function connected<Result>(
  queues: readonly (string | undefined)[],
  choice: BrokerChoice,
  use: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  for (const queue of queues) {
    const { error } = destinationName.optional().safeParse(queue);
    if (error) throw new Error(oneLine(`the queue "${queue}" ${error.issues[0]?.message}`));
  }
  const broker = await triedBroker('default', await chosenBroker(choice));
  try {
    if (!broker.connection) throw new Error(oneLine(`cannot connect: ${broker.problem}`));
    return await use(broker.connection);
  } finally {
    await broker.close();
  }
}
