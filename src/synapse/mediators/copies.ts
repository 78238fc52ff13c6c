// How the mediators of one copy of a message begin and end. A branch has no target and no response steps, so a send
// becomes a call, and the response sequence follows it in the branch.
import { change, type End, type Flow, type Split } from '../flow.js';
import type { Tag } from '../tag.js';
import { HAS_GATHERED } from '../tidy.js';
import type { Step } from '../translation.js';
import { stop } from './sending.js';

/** A copy that fails runs the fault sequence by itself, and the others go on. */
export function startCopy(split: Split, steps: Step[], flow: Flow, failsAlone = true): End {
  const end: End = { steps, state: { ...split.state, split, resumes: undefined } };
  if (failsAlone && end.state.phase !== 'fault') flow.applyOnError(end, true);
  return end;
}

/** The mediators after a split are not those after a send in it. */
export function apart<Result>(flow: Flow, translate: () => Result): Result {
  const following = flow.following.splice(0);
  try {
    return translate();
  } finally {
    flow.following.push(...following);
  }
}

/** The operation scope is the only one that copies share. */
export function sharedIn({ translation }: Flow): string[] {
  return [...translation.usage.operation].map((name) => `operation.${name}`);
}

/** To a caller that waits, a backend's error status is a reply like any other. */
function acceptStatus({ steps, state }: End, flow: Flow): void {
  if (state.hasReply && flow.source.isHttp) steps.splice(-1, 0, 'accept');
}

/** Ends a copy with its message as its result. */
export function gatherCopy(tag: Tag, end: End, flow: Flow): void {
  if (end.state.held?.oneWay) flow.release(end);
  if (end.state.held) tag.refuse('a message that has been sent for a reply cannot be gathered; use <call>');
  end.steps.push('done');
  acceptStatus(end, flow);
}

/** Rewrites the step that has just ended a copy, where a branch cannot have it. */
export function settle(end: End, flow: Flow): void {
  const { held, split } = end.state;
  if (!split) return;
  const last = end.steps.at(-1);
  if (last === 'drop') return acceptStatus(end, flow);
  if (last === undefined || (last !== 'loopback' && last !== held?.step)) return;
  end.steps.pop();
  flow.release(end);
  if (last !== 'loopback' && held?.oneWay) end.steps.push('drop');
  else flow.respondInBranch(end);
}

/** Ends the mediation of a message, or of a copy. */
export function finish(end: End, flow: Flow): void {
  stop(end, flow);
  settle(end, flow);
}

/** Emits what goes on with the gathered copies. With none, the message ends. */
export function awaitCopies(tag: Tag, split: Split, end: End, flow: Flow): void {
  const otherwise: End = { steps: [], state: end.state };
  finish(otherwise, flow);
  end.steps.push(flow.translation.from(tag, { if: HAS_GATHERED, then: split.after, else: otherwise.steps }));
}

/** The end that goes on with the gathered copies, in the state of one of them. */
export function afterCopies(split: Split, { state }: End): End {
  const { inForce, split: outer, resumes } = split.state;
  const end = { steps: split.after, state };
  change(end, { split: outer, inForce, held: undefined, resumes: outer && (resumes || state.resumes) });
  return end;
}
