import { setTimeout as pause } from 'node:timers/promises';
import { waitAtMost } from '../../../proxy/durations.js';
import type { Connection, Subscription } from '../connection.js';

/**
 * ActiveMQ tells a new subscriber of a queue's advisory topic about each consumer. A consumer of our own, which
 * selects nothing, tells "none" from "advisories are off".
 */
export async function countByAdvisories(connection: Connection, queue: string): Promise<number | undefined> {
  let advised = 0;
  let onAdvice: () => void;
  const firstAdvice = new Promise<void>((resolve) => (onAdvice = resolve));
  const ignore = () => undefined;
  const opened: Subscription[] = [];
  try {
    const own = { source: { type: 'queue', name: queue }, prefetch: 1, selector: '1 = 0' } as const;
    opened.push(await connection.consume(own, { onMessage: ignore, onEnded: ignore }));
    const source = { type: 'topic', name: `ActiveMQ.Advisory.Consumer.Queue.${queue}` } as const;
    const onMessage = () => {
      advised++;
      onAdvice();
    };
    opened.push(await connection.consume({ source, prefetch: 1000 }, { onMessage, onEnded: ignore }));
    await waitAtMost(1000, firstAdvice);
    // The others come in the same burst, whose end nothing marks.
    for (let seen = 0; seen < advised; await pause(100)) seen = advised;
    return advised > 0 ? advised - 1 : undefined;
  } catch {
    return undefined;
  } finally {
    await Promise.all(opened.map((subscription) => subscription.close()));
  }
}
