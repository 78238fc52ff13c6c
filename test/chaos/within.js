import { waitAtMost } from '../../dist/proxy/durations.js';

/** Long enough for any one step of a run on a busy machine. */
const PATIENCE = 120_000;

/** Settles as `work` does, or rejects with what was being waited for. */
export async function within(what, work, timeout = PATIENCE) {
  let result;
  const finished = work.then((value) => void (result = value));
  if ((await waitAtMost(timeout, finished)) === 'late') throw new Error(`gave up waiting for ${what}`);
  return result;
}
