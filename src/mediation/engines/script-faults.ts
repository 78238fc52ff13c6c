// Turns what a script throws into a fault, with its place in the script.
import { Fault, reasonOf } from '../../proxy/fault.js';
import { placeIn, type Documents } from '../documents.js';
import { abridged } from '../../formats/limits.js';

/** A status or a value that the script made and that cannot be used is not the caller's mistake. */
const isScriptsMistake = ({ kind, facts }: Fault) =>
  kind === 'bad-request' && !facts.isDeliberate && !facts.isUnreadable;

/** What was thrown, with the innermost place in the script's own files. */
export function causeOf(error: unknown, documents: Documents): string {
  const frames = [...String((error as Error | undefined)?.stack).matchAll(/(file:\S+):(\d+):\d+/g)];
  const [, url = documents.main, line] = frames.find(([, one = '']) => one in documents.texts) ?? [];
  return `${placeIn(documents, url, line)}: ${abridged(reasonOf(error))}`;
}

/** The fault for what a script threw. Unless it is a Fault meant for the caller, only the log gives the reason. */
export const scriptFault = (error: unknown, documents: Documents): Fault =>
  error instanceof Fault && !isScriptsMistake(error)
    ? error
    : new Fault('internal', 'not-sent', 'a script failed; see the log', causeOf(error, documents));
