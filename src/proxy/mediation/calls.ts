import { Exchange } from '../exchange.js';
import { further, type Fault } from '../fault.js';
import type { Handler } from '../handler.js';
import { emptyRecord, type Message } from '../message.js';
import { statusOf } from '../soap.js';
import { textOf } from '../text.js';
import { stringOf } from './expressions/values.js';
import type { Run, Step } from './run.js';

/** A target, ready to be called. */
export interface Callee {
  readonly handler: Handler;
  /** The `{name}` placeholders of its URL. */
  readonly placeholders: readonly string[];
  /** What a status means to a message whose sender waits for no reply. */
  faultFor(status: number): Fault | undefined;
}

/** The broker's confirmation of a `main` call, as of one to the `target`, lets an async caller go. */
type Role = 'aside' | 'main' | 'target';

/** How long a call in the fault steps may take after a timeout. */
const OVERTIME = 2000;

/** A placeholder takes the variable of its name, or else the request's path parameter. */
function outgoing({ message, request, variables }: Run, { placeholders }: Callee): Message {
  const sent = message.status === undefined ? message : { ...message, status: undefined };
  if (placeholders.length === 0) return sent;
  const params = emptyRecord<string>();
  for (const name of placeholders) params[name] = stringOf(variables.get(name) ?? request.http?.params[name]);
  return { ...sent, http: { method: 'POST', path: '', subPath: '', query: '', ...message.http, params } };
}

/** Makes a call in an exchange of its own, which ends with its parent and tells it how far the call came. */
async function callApart(run: Run, callee: Callee, timeout: number | undefined, oneWay: boolean, role: Role) {
  const parent = run.exchange;
  // Fault steps may still park a message whose time ran out.
  const isOvertime = run.fault !== undefined && (parent.aborted === 'deadline' || run.fault.kind === 'timeout');
  if (parent.aborted && !isOvertime) throw parent.abortFault('not-sent', 'reply');
  const timeLeft = isOvertime ? OVERTIME : parent.remaining();
  const own = new Exchange(parent.id, Math.min(timeout ?? Infinity, timeLeft), oneWay);
  own.traceId = parent.traceId;
  own.isAsync = parent.isAsync;
  if (role !== 'aside') own.onConfirmed = parent.onConfirmed;
  parent.onAbort(() => (isOvertime && parent.aborted === 'deadline') || own.abort(parent.aborted ?? 'deadline'));
  try {
    const replies = await callee.handler(outgoing(run, callee), own);
    if (role === 'target') parent.expectedReplies = own.expectedReplies;
    return replies;
  } finally {
    parent.reached = further(parent.reached, own.reached);
    own.finish();
  }
}

/**
 * Calls a target and goes on with its reply, or with the same message if there is none or it goes `into` a variable.
 */
export function callStep(callee: Callee, timeout: number | undefined, into: string | undefined, isMain: boolean): Step {
  return async (run) => {
    const { message } = run;
    // A look-up on the side goes to its own URL, and not to one that the caller has had a say in.
    if (into !== undefined && message.http)
      run.message = { ...message, http: { ...message.http, subPath: '', query: '' } };
    const role = isMain && into === undefined && !run.fault ? 'main' : 'aside';
    const [reply] = await callApart(run, callee, timeout, false, role).finally(() => (run.message = message));
    const failure = reply && callee.faultFor(statusOf(reply));
    if (into === undefined) {
      run.unheeded = failure;
      return run.resume(reply);
    }
    if (failure) throw failure;
    run.variables.set(into, reply && textOf(reply));
    run.resume();
  };
}

/** Ends the request steps with a target's replies. `needsReply` asks for one even where the caller waits for none. */
export function sendStep(callee: Callee, timeout: number | undefined, needsReply: boolean): Step {
  return async (run) => {
    const { exchange } = run;
    const replies =
      timeout === undefined && !(needsReply && exchange.oneWay)
        ? await callee.handler(outgoing(run, callee), exchange)
        : await callApart(run, callee, timeout, exchange.oneWay && !needsReply, 'target');
    run.unheeded = exchange.oneWay && replies[0] ? callee.faultFor(statusOf(replies[0])) : undefined;
    return { replies };
  };
}
