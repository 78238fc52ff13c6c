// Does a piece of work for a run, on the thread that this is called on.
import { andThen, type Eventually } from '../../proxy/eventually.js';
import type { XPathSettings } from '../../expressions/expression.js';
import { Scene, type Snapshot, type Work } from '../../expressions/scene.js';
import { tooMuchOutput } from '../../formats/limits.js';
import type { Run } from '../runtime/run.js';
import { bodyIn } from './protocol.js';

/** A small `maxBody` bounds bodies, and not the headers and variables that steps make. */
const LEAST_LIMIT = 65_536;

export interface WorkSettings {
  readonly maxBody: number;
  readonly xpath: XPathSettings;
}

export function snapshotOf(run: Run, { maxBody, xpath }: WorkSettings): Snapshot {
  return {
    requestId: run.exchange.id,
    http: run.request.http,
    message: run.message,
    isReply: run.isReply,
    variables: run.variables.current,
    fault: run.faults.shown,
    maxBody: Math.max(maxBody, LEAST_LIMIT),
    followsWso2: xpath.root === 'envelope',
  };
}

/** Throws if the result is a payload of more than `maxBody` bytes. */
export function withinLimit(result: unknown, maxBody: number): unknown {
  if ((bodyIn(result)?.length ?? 0) > maxBody) throw tooMuchOutput(maxBody);
  return result;
}

export function performHere(
  work: Work<unknown, unknown>,
  snapshot: Snapshot,
  argument: unknown,
  maxBody: number,
): Eventually<unknown> {
  return andThen(Scene.attempt(work, snapshot, argument), (result) => withinLimit(result, maxBody));
}
