// Discards dead letters.
import type { Connection } from '../endpoints/jms/connection.js';
import { problemsOf, Taking, type Selection } from './taking.js';

interface DiscardReport {
  readonly discarded: number;
  /** Empty if every letter that was named is gone. */
  readonly problems: readonly string[];
}

/** Removes letters for good. Each must be named, so that one which arrives meanwhile is never removed unseen. */
export async function discardDeadLetters(
  connection: Connection,
  queue: string,
  { ids, isOwn }: Pick<Selection, 'isOwn'> & { readonly ids: readonly string[] },
): Promise<DiscardReport> {
  if (ids.length === 0) return { discarded: 0, problems: [] };
  const taken = await new Taking(connection, queue, { ids, isOwn }, { take: () => Promise.resolve() }).run();
  const problems = problemsOf(taken, queue);
  if (taken.isUnconfirmed) problems.push(`the broker did not confirm the removal, so letters may still be on ${queue}`);
  return { discarded: taken.count, problems };
}
