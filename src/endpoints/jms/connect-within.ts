// Limits one attempt to connect to a broker.
import { formatDuration } from '../../proxy/durations.js';
import type { Connection } from './connection.js';

/** Gives `connect` a signal that aborts after `timeout`, or when its owner is `closing`. */
export async function connectWithin(
  timeout: number,
  closing: AbortSignal,
  connect: (signal: AbortSignal) => Promise<Connection>,
): Promise<Connection> {
  const attempt = new AbortController();
  const abort = () => attempt.abort(new Error(`no answer within ${formatDuration(timeout)}`));
  const timer = setTimeout(abort, timeout);
  closing.addEventListener('abort', abort);
  try {
    return await connect(attempt.signal);
  } catch (error) {
    throw attempt.signal.aborted ? attempt.signal.reason : error;
  } finally {
    clearTimeout(timer);
    closing.removeEventListener('abort', abort);
  }
}
