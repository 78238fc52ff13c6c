import { deferred } from '../../../proxy/deferred.js';
import { waitAtMost } from '../../../proxy/durations.js';
import { Quiet } from '../../../proxy/quiet.js';
import { IGNORING, type Connection, type Subscription } from '../connection.js';

const watching = new WeakSet<Connection>();

/**
 * Call it for a connection that has had one count, and will ask again and again. It then puts no consumer on a queue,
 * which others would count, and takes a short silence for "none".
 */
export const countByWatching = (connection: Connection): void => void watching.add(connection);

/**
 * ActiveMQ tells a new subscriber of a queue's advisory topic about each consumer. A consumer of our own, which
 * selects nothing, tells "none" from "advisories are off".
 */
export async function countByAdvisories(connection: Connection, queue: string): Promise<number | undefined> {
  const needsOwn = !watching.has(connection);
  let count = 0;
  const { promise: firstAdvice, resolve: onAdvice } = deferred<void>();
  const quiet = new Quiet(50, 2);
  const opened: Subscription[] = [];
  try {
    const own = { source: { type: 'queue', name: queue }, prefetch: 1, selector: '1 = 0' } as const;
    if (needsOwn) opened.push(await connection.consume(own, IGNORING));
    const source = { type: 'topic', name: `ActiveMQ.Advisory.Consumer.Queue.${queue}` } as const;
    const onMessage = () => {
      count++;
      quiet.stir();
      onAdvice();
    };
    opened.push(await connection.consume({ source, prefetch: 1000 }, { ...IGNORING, onMessage }));
    if (needsOwn && (await waitAtMost(1000, firstAdvice)) === 'late') return undefined;
    // They come in one burst, whose end nothing marks.
    await quiet.wait(() => false);
    return count - Number(needsOwn);
  } catch {
    return undefined;
  } finally {
    await Promise.all(opened.map((subscription) => subscription.close()));
  }
}
