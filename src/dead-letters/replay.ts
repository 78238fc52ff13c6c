// Replays dead letters.
import { randomUUID } from 'node:crypto';
import { headerNameOf, propertyNameOf } from '../config/messaging/property-names.js';
import type { BrokerMessage, Connection } from '../endpoints/jms/connection.js';
import { REPLAY_MARK, replayMarkOf } from '../endpoints/jms/letter-ids.js';
import type { Parked } from '../endpoints/jms/parking.js';
import { waitAtMost } from '../proxy/durations.js';
import { REQUEST_ID_HEADER } from '../proxy/exchange.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import { edited, type Edit } from './edit.js';
import type { Letter } from './letter.js';
import { problemsOf, Taking, type Action, type Selection } from './taking.js';
import { Tally } from './tally.js';

interface ReplayOptions extends Omit<Selection, 'byRequestId'> {
  /** A queue that takes the place of each letter's own source. */
  readonly to?: string;
  /** For one letter, chosen by its key or message id. */
  readonly edit?: Edit;
  /** Called just before a letter is sent, since its proxy may have it before the broker confirms. */
  onSending?(mark: string): void;
  onSent?(mark: string): void;
  /** Called for a letter that is parked again while the replay listens. */
  onCameBack?(mark: string, reason: string): void;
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
  /** A letter may have been sent back and still be on the queue. */
  readonly mayRepeat: boolean;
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
  // Each copy gets a mark that starts with this. One that fails again comes back with it, and is not sent round twice.
  const run = randomUUID();
  let copies = 0;
  let hasUnconfirmedCopy = false;
  const cameBack = new Map<string, string>();
  const action: Action = {
    isEcho({ parked }) {
      const mark = parked?.original.properties[REPLAY_MARK];
      if (!parked || typeof mark !== 'string' || !mark.startsWith(run)) return false;
      cameBack.set(mark, parked.note.reason);
      options.onCameBack?.(mark, parked.note.reason);
      return true;
    },
    refusalOf: ({ obstacle, needsQueue }) =>
      obstacle ?? (to === undefined && needsQueue ? `${needsQueue}; name a queue to send it to` : undefined),
    async take(letter: Letter) {
      const { original, note } = letter.parked as Parked;
      const name = to ?? letter.sourceQueue ?? '';
      if (name === queue) throw new Error('it would be sent to the queue that it is on');
      const mark = replayMarkOf(run, ++copies, note.letterId);
      const message = marked(edit ? edited(letter, original, edit) : original, note.requestId, mark);
      options.onSending?.(mark);
      await sendBack(connection, name, message).catch((error: unknown) => {
        const isRefused = Fault.from(error).delivery === 'not-sent';
        hasUnconfirmedCopy ||= !isRefused;
        throw new Error(
          `it ${isRefused ? 'could not be sent to' : 'may not have reached'} ${name}: ${reasonOf(error)}`,
        );
      });
      options.onSent?.(mark);
    },
  };
  const taken = await new Taking(connection, queue, { ...options, byRequestId: !edit }, action).run();
  const { count: replayed, left, stoppedBy, gap } = taken;
  const mayRepeat = taken.isUnconfirmed || hasUnconfirmedCopy;
  const problems = [...problemsOf(taken, queue), ...failuresOf(cameBack, queue)];
  if (mayRepeat) problems.push(`letters may repeat: one that was sent back may also still be on ${queue}`);
  return { replayed, cameBack: cameBack.size, left, isComplete: !stoppedBy && !gap, mayRepeat, problems };
}

async function sendBack(connection: Connection, queue: string, message: BrokerMessage): Promise<void> {
  const { confirmed } = connection.send({ type: 'queue', name: queue }, message);
  if ((await waitAtMost(CONFIRMATION_TIMEOUT, confirmed)) === 'late') {
    throw new Fault('timeout', 'unknown', 'the broker did not confirm it');
  }
}

/** A sentence for each reason for which letters came back. */
function failuresOf(reasonsByMark: ReadonlyMap<string, string>, queue: string): string[] {
  const reasons = new Tally();
  for (const reason of reasonsByMark.values()) reasons.add(reason);
  return Object.entries(reasons.counts()).map(
    ([reason, count]) => `${count} failed again and came back to ${queue}: ${reason}`,
  );
}

/** The copy that is sent. It keeps its request id, so that one search finds every attempt at it. */
function marked(message: BrokerMessage, requestId: string | undefined, mark: string): BrokerMessage {
  const isRequestId = (name: string) => headerNameOf(name).toLowerCase() === REQUEST_ID_HEADER.toLowerCase();
  const lacksId = requestId !== undefined && !Object.keys(message.properties).some(isRequestId);
  const id = lacksId && { [propertyNameOf(REQUEST_ID_HEADER)]: requestId };
  // Its requester has had an error or has gone, and a reply that cannot be delivered would park it again.
  const replyTo = message.replyTo?.type.startsWith('temporary') ? undefined : message.replyTo;
  return { ...message, replyTo, properties: { ...message.properties, ...id, [REPLAY_MARK]: mark }, persistent: true };
}
