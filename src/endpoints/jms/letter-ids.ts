// The ids by which a dead letter is followed. Each is `<stem>.<suffix>`: the stem lasts through every replay and edit,
// and the suffix is new each time that the message is parked.
import { randomBytes, randomUUID } from 'node:crypto';

/** The property that tells one replayed copy of a letter from every other. It stays if the copy is parked again. */
export const REPLAY_MARK = 'replywayReplay';

const STEM = /\b[\da-f-]{36}(?=\.[\da-f]{8}$)/;

/** The mark of a replayed copy. It ends with the id of its letter, if that has one. */
export const replayMarkOf = (run: string, copy: number, letterId = ''): string => `${run}/${copy}/${letterId}`;

/** An id for a message that is being parked. `mark` is its `REPLAY_MARK`, if it has one. */
export function newLetterId(mark: string | undefined): string {
  const stem = STEM.exec(mark ?? '')?.[0] ?? randomUUID();
  return `${stem}.${randomBytes(4).toString('hex')}`;
}
