// Replays dead letters.
import { randomUUID } from 'node:crypto';
import { headerNameOf, propertyNameOf } from '../config/messaging/property-names.js';
import type { BrokerMessage, Connection } from '../endpoints/jms/connection.js';
import type { Parked } from '../endpoints/jms/parking.js';
import { waitAtMost } from '../proxy/durations.js';
import { REQUEST_ID_HEADER } from '../proxy/exchange.js';
import { reasonOf } from '../proxy/fault.js';
import { edited, type Edit } from './edit.js';
import { REPLAY_MARK, type Letter } from './letter.js';
import { problemsOf, Taking, type Action, type Selection } from './taking.js';

interface ReplayOptions extends Omit<Selection, 'byRequestId'> {
  /** A queue that takes the place of each letter's own source. */
  readonly to?: string;
  /** For one letter, chosen by its key or message id. */
  readonly edit?: Edit;
  /** Called just before a letter is sent, since its proxy may have it before the broker confirms. */
  onSending?(requestId: string | undefined): void;
  onSent?(requestId: string | undefined): void;
}

interface ReplayReport {
  /** How many letters the broker has taken back. */
  readonly replayed: number;
  /** How many of them were parked again while the replay listened. */
  readonly cameBack: number;
  /** How many letters were chosen and not sent, for each reason. They are still on the queue. */
  readonly left: Record<string, number>;
  /** False if letters may remain that were never looked at. */
  readonly isComplete: boolean;
  /** Empty if nothing is known to have gone wrong. */
  readonly problems: readonly string[];
}

const CONFIRMATION_TIMEOUT = 30_000;

/**
 * Sends parked messages back. Each leaves the queue only once the broker has confirmed its persistent copy, so an
 * interruption may repeat a letter and never loses one.
 */
export async function replayDeadLetters(
  connection: Connection,
  queue: string,
  options: ReplayOptions,
): Promise<ReplayReport> {
  const { to, edit } = options;
  // A letter that fails again comes back with this mark, and is not sent round a second time.
  const run = randomUUID();
  const cameBack = new Map<string, string>();
  const action: Action = {
    isEcho(letter) {
      if (letter.parked?.original.properties[REPLAY_MARK] !== run) return false;
      cameBack.set(letter.key, letter.parked.note.reason);
      return true;
    },
    refusalOf: ({ obstacle, needsQueue }) =>
      obstacle ?? (to === undefined && needsQueue ? `${needsQueue}; name a queue to send it to` : undefined),
    async take(letter: Letter) {
      const { original, note } = letter.parked as Parked;
      const name = to ?? letter.sourceQueue ?? '';
      if (name === queue) throw new Error('it would be sent to the queue that it is on');
      const message = marked(edit ? edited(letter, original, edit) : original, note.requestId, run);
      options.onSending?.(note.requestId);
      const confirmed = connection.send({ type: 'queue', name }, message).confirmed.catch((error: unknown) => {
        throw new Error(`it could not be sent to ${name}: ${reasonOf(error)}`);
      });
      if ((await waitAtMost(CONFIRMATION_TIMEOUT, confirmed)) === 'late')
        throw new Error('the broker did not confirm it');
      options.onSent?.(note.requestId);
    },
  };
  const taken = await new Taking(connection, queue, { ...options, byRequestId: !edit }, action).run();
  const [reason] = cameBack.values();
  const again = reason === undefined ? [] : [`${cameBack.size} failed again and came back to ${queue}: ${reason}`];
  const { count: replayed, left, stoppedBy } = taken;
  return { replayed, cameBack: cameBack.size, left, isComplete: !stoppedBy, problems: problemsOf(taken, queue, again) };
}

/** The copy that is sent. It keeps its request id, so that one search finds every attempt at it. */
function marked(message: BrokerMessage, requestId: string | undefined, run: string): BrokerMessage {
  const isRequestId = (name: string) => headerNameOf(name).toLowerCase() === REQUEST_ID_HEADER.toLowerCase();
  const lacksId = requestId !== undefined && !Object.keys(message.properties).some(isRequestId);
  const id = lacksId && { [propertyNameOf(REQUEST_ID_HEADER)]: requestId };
  // Its requester has had an error or has gone, and a reply that cannot be delivered would park it again.
  const replyTo = message.replyTo?.type.startsWith('temporary') ? undefined : message.replyTo;
  return { ...message, replyTo, properties: { ...message.properties, ...id, [REPLAY_MARK]: run }, persistent: true };
}
