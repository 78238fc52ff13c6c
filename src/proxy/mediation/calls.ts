import { isCredential } from '../end-to-end.js';
import { Exchange, REQUEST_ID_HEADER } from '../exchange.js';
import { further, type Fault } from '../fault.js';
import type { Handler } from '../handler.js';
import { emptyRecord, headerOf, withHeaders, type HeaderValue, type Message } from '../message.js';
import { statusOf } from '../soap.js';
import { textOf } from '../text.js';
import { stringOf } from './expressions/values.js';
import type { Run, Step } from './run.js';

/** A target, ready to be called. */
export interface Callee {
  readonly handler: Handler;
  /** The `{name}` placeholders of its URL. */
  readonly placeholders: readonly string[];
  /** Its method is GET or HEAD. */
  readonly takesNoBody: boolean;
  /** What a status means to a message whose sender waits for no reply. */
  faultFor(status: number, retryAfter?: string): Fault | undefined;
}

/** The broker's confirmation of a `main` call, as of one to the `target`, lets an async caller go. */
type Role = 'aside' | 'main' | 'target';

/** How long a call in the fault steps may take after a timeout. */
const OVERTIME = 2000;

const TRAVELLING_HEADERS = [REQUEST_ID_HEADER, 'traceparent', 'tracestate'];

const faultOf = (reply: Message, callee: Callee) =>
  callee.faultFor(statusOf(reply), headerOf(reply.headers, 'Retry-After'));

/** A reply that is sent on has its own headers, and gets back those that tie it to the request. */
function headersToSend({ message, request, isReply, namedHeaders }: Run): Message['headers'] {
  if (!isReply) return message.headers;
  const carried = emptyRecord<HeaderValue | undefined>();
  for (const name of TRAVELLING_HEADERS) {
    const isSetByStep = namedHeaders.has(name.toLowerCase()) && headerOf(message.headers, name) !== undefined;
    if (!isSetByStep) carried[name] = headerOf(request.headers, name);
  }
  return withHeaders(message.headers, carried);
}

/** A look-up on the side gets no path, credential or needless body of the caller's. A step may give it its own. */
function forLookup({ message, request, namedHeaders }: Run, { takesNoBody }: Callee): Message {
  const withheld = emptyRecord<undefined>();
  for (const name in message.headers) {
    if (isCredential(name.toLowerCase()) && !namedHeaders.has(name.toLowerCase())) withheld[name] = undefined;
  }
  return {
    ...message,
    ...(takesNoBody && message.body === request.body && { body: Buffer.alloc(0), contentType: undefined }),
    headers: withHeaders(message.headers, withheld),
    http: message.http && { ...message.http, subPath: '', query: '' },
  };
}

/** A placeholder takes the variable of its name, or else the request's path parameter. */
function outgoing(run: Run, { placeholders }: Callee): Message {
  const { message, request, variables } = run;
  const sent = { ...message, headers: headersToSend(run), status: undefined };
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
  own.isHurried = parent.isHurried && timeLeft < (timeout ?? Infinity);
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
    if (into !== undefined) run.message = forLookup(run, callee);
    const role = isMain && into === undefined && !run.fault ? 'main' : 'aside';
    const [reply] = await callApart(run, callee, timeout, false, role).finally(() => (run.message = message));
    const failure = reply && faultOf(reply, callee);
    if (into === undefined) {
      run.pendingStatusFault = failure;
      run.hasNewResult = !failure;
      return run.resume(reply);
    }
    if (failure) throw failure;
    run.hasNewResult = true;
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
    run.pendingStatusFault = exchange.oneWay && replies[0] ? faultOf(replies[0], callee) : undefined;
    return { replies };
  };
}
