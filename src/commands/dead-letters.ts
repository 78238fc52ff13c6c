import { destinationName } from '../config/schema/jms-endpoints.js';
import { listDeadLetters, type DeadLetter } from '../dead-letters/list.js';
import { replayDeadLetters } from '../dead-letters/replay.js';
import type { Connection } from '../endpoints/jms/connection.js';
import { reasonOf } from '../proxy/fault.js';
import { chosenBroker, triedBroker, type BrokerChoice } from './chosen-broker.js';
import { counted, oneLine } from './terminal.js';

export interface ListOptions extends BrokerChoice {
  readonly limit: number;
  readonly json?: boolean;
}

export interface ReplayOptions extends BrokerChoice {
  readonly id?: readonly string[];
  readonly to?: string;
  readonly limit?: number;
}

const SHOWN_BYTES = 200;
const PROGRESS_EVERY = 500;

export async function list(queue: string, options: ListOptions): Promise<void> {
  const { limit, json } = options;
  const { letters, hasMore } = await connected([queue], options, (connection) =>
    listDeadLetters(connection, queue, { limit, bodyBytes: json ? Infinity : SHOWN_BYTES }),
  );
  // JSON leaves the C1 controls as they are, and some terminals obey those.
  const asJson = (letter: DeadLetter) =>
    JSON.stringify(letter).replace(/\p{Cc}/gu, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
  for (const letter of letters) console.log(json ? asJson(letter) : describe(letter));
  const count = counted(letters.length, 'message');
  console.error(hasMore ? `the first ${count} on ${queue}; raise --limit for more` : `${count} shown from ${queue}`);
}

function describe(letter: DeadLetter): string {
  const { id, time, source, kind, reason, delivery, attempts, requestId, body, bytes, encoding } = letter;
  const start = encoding === 'utf8' ? `${body}${bytes > SHOWN_BYTES ? '…' : ''}` : 'not text';
  const fields = {
    parked: time && `${time} from ${source}`,
    reason: kind === undefined ? 'Replyway did not park it' : `${kind}: ${reason}`,
    delivery: delivery && `${delivery}, after ${counted(attempts ?? 0, 'attempt')}`,
    request: requestId,
    body: `${start} (${counted(bytes, 'byte')})`,
  };
  const lines = Object.entries(fields).flatMap(([name, value]) => (value ? [`  ${name.padEnd(9)}${value}`] : []));
  return [id ?? '(no message id)', ...lines, ''].map(oneLine).join('\n');
}

export async function replay(queue: string, options: ReplayOptions): Promise<void> {
  const { id: ids = [], to, limit } = options;
  if (to === queue) throw new Error('--to must name another queue');
  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());
  let [sent, shownAt] = [0, -Infinity];
  const onProgress = (replayed: number) => {
    sent = replayed;
    if (performance.now() - shownAt < PROGRESS_EVERY) return;
    shownAt = performance.now();
    console.error(`replayed ${replayed} so far`);
  };
  const { replayed, left, isComplete } = await connected([queue, to], options, (connection) =>
    replayDeadLetters(connection, queue, { ids, to, limit, signal: stopping.signal, onProgress }).catch((error) => {
      throw new Error(`stopped after ${counted(sent, 'message')}; the rest are still on ${queue}: ${reasonOf(error)}`);
    }),
  );
  console.log(`replayed ${counted(replayed, 'message')} from ${queue}`);
  const problems = Object.entries(left).map(([reason, count]) => `left ${count} on ${queue}: ${oneLine(reason)}`);
  if (stopping.signal.aborted) problems.push(`interrupted; the rest are still on ${queue}`);
  else if (!isComplete) problems.push(`too many messages were passed over to reach the end of ${queue}`);
  else if (ids.length > replayed && problems.length === 0 && replayed !== limit)
    problems.push('not every id was found');
  if (problems.length > 0) throw new Error(problems.join('\n'));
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
