// How steps call a target: what is sent, and what the run learns from the outcome.
import type { Copies } from '../../proxy/copies.js';
import { REQUEST_ID_HEADER, type Exchange } from '../../proxy/exchange.js';
import type { Eventually } from '../../proxy/eventually.js';
import { Fault, type DeliveryState, type ErrorReply } from '../../proxy/fault.js';
import type { Handler } from '../../proxy/handler.js';
import type { CallRetryPolicy } from '../../proxy/layers/retry.js';
import {
  emptyRecord,
  headerOf,
  NO_HTTP_DETAILS,
  withHeaders,
  type HeaderValue,
  type Message,
  type TargetValues,
  type UrlValue,
} from '../../proxy/message.js';
import type { Outcome } from '../../proxy/outcome.js';
import { statusOf } from '../../formats/soap.js';
import { assertOneValueIn } from '../../expressions/one-value.js';
import { ifKind, jsonTextIn, stringOf, type Value } from '../../expressions/values.js';
import { jsonAsText, JsonDocument, type Json } from '../../formats/json.js';
import { isLastCallSaved, unseenErrorReply } from './message-state.js';
import type { Run, Step } from './run.js';
import { namedTimeout } from './waits.js';

/** What a step wants of its target, beyond plain calls. */
export interface TargetUse {
  readonly purpose?: 'look-up' | 'tap';
  /** What it leaves out is as in the proxy's `retry`, but for `on`. */
  readonly retry?: Partial<CallRetryPolicy>;
}

/** A target, ready to be called. */
export interface Callee {
  readonly handler: Handler;
  /** As operators are shown it. It may hold an internal address, but no secret. */
  readonly name: string;
  /** The variables that choose it, or fill in its URL or its name. */
  readonly placeholders: readonly string[];
  /** It is, or may be, a queue, a topic or an exchange. */
  readonly isOnBroker: boolean;
  /** It never gives a reply. */
  readonly isOneWay: boolean;
  /** It is, or may be, sent the correlation id of the message. */
  readonly passesCorrelationId: boolean;
  /** Those among its headers or properties. */
  readonly templates: readonly string[];
  /** Set where it has any. Gives their values for one call. */
  readonly fillTemplates?: (run: Run) => Promise<TargetValues>;
  /** Set for the target of a tap. */
  readonly copies?: Copies;
  /** Whether this request would reach it as a GET or a HEAD, and so would only read. */
  onlyReads(request: Message): boolean;
  /** What a status means to a message whose sender waits for no reply. */
  faultFor(status: number, retryAfter?: string): Fault | undefined;
}

interface CallOptions {
  readonly timeout: number | undefined;
  readonly oneWay?: boolean;
  /** What is sent, if not the run's own message. */
  readonly message?: Message;
  /** The broker's confirmation of this call lets an async caller go. */
  readonly confirms?: boolean;
  /** It changes nothing at its target, so it does not count towards the call's `delivery`. */
  readonly deliversNothing?: boolean;
  /** Its replies are the proxy's own. */
  readonly isFinal?: boolean;
}

/** They tie a call to its request, and say nothing of what is asked. */
export const TRAVELLING_HEADERS = [REQUEST_ID_HEADER, 'traceparent', 'tracestate'];

/** A list or a map is parsed on the main thread, and few servers take a longer URL. */
const LONGEST_URL_VALUE = 16_384;

/** What a reply's status means, if it is an error. The run then keeps the reply for operators. */
export function statusFaultOf(reply: Message, callee: Callee, run: Run): Fault | undefined {
  const fault = callee.faultFor(statusOf(reply), headerOf(reply.headers, 'Retry-After'));
  if (!fault) return undefined;
  run.noteErrorReply({ ...run.errorReply, reply });
  return fault.with({ errorReply: run.errorReply, step: run.cursor.place });
}

/**
 * A call must not send an error page on and take the place of that error, unless a step has looked at it. This gives
 * true where the error goes back to the caller instead, and throws it as a fault where it cannot.
 */
export function stopsAtUnseenError(run: Run, callee: Callee): boolean {
  const { messageState, faults } = run;
  const reply = run.guardsErrors ? unseenErrorReply(messageState) : undefined;
  if (!reply) return false;
  // A caller that waits still gets the error after a one-way call, and once the saved reply is restored.
  if (!run.isOneWay && (callee.isOneWay || isLastCallSaved(messageState))) return false;
  const untouched = run.untouchedErrorReply;
  if (!untouched || run.isOneWay || run.fault || run.cursor.isInBranch) {
    throw (faults.pendingStatus ?? statusFaultOf(reply, callee, run)) as Fault;
  }
  run.passErrorOn(untouched);
  return true;
}

/** A reply that is sent on has its own headers, and gets back those that tie it to the request. */
function headersToSend(run: Run, message: Message): Message['headers'] {
  if (!run.isReply) return message.headers;
  const { request, namedHeaders } = run;
  const carried = emptyRecord<HeaderValue | undefined>();
  for (const name of TRAVELLING_HEADERS) {
    const isSetByStep = namedHeaders.has(name.toLowerCase()) && headerOf(message.headers, name) !== undefined;
    if (!isSetByStep) carried[name] = headerOf(request.headers, name);
  }
  return withHeaders(message.headers, carried);
}

/** A placeholder takes the variable of its name, or else the request's path parameter. */
function outgoing(run: Run, { placeholders }: Callee, message: Message): Message {
  const { request, variables } = run;
  // A reply's notes are for its caller, and not for the next target.
  const notes = run.isReply ? undefined : message.notes;
  const sent = { ...message, headers: headersToSend(run, message), status: undefined, notes };
  if (placeholders.length === 0) return sent;
  const params = emptyRecord<string>();
  const structured = emptyRecord<UrlValue>();
  for (const name of placeholders) {
    const value = variables.get(name) ?? request.http?.params[name];
    if (value === undefined || jsonTextIn(value) === 'null') continue;
    assertOneValueIn(name, value);
    params[name] = stringOf(value);
    const items = itemsOf(value, name);
    if (items) structured[name] = items;
  }
  return { ...sent, http: { ...NO_HTTP_DETAILS, ...message.http, params, structured } };
}

/** The request that a target gets for a message. It is a promise only if the target has templates. */
export function requestTo(run: Run, callee: Callee, message: Message): Eventually<Message> {
  const request = outgoing(run, callee, message);
  return callee.fillTemplates?.(run).then((targetValues) => ({ ...request, targetValues })) ?? request;
}

/** Calls the target, and tells the run how long that took, how far the request came and what error it was answered with. */
async function send(run: Run, callee: Callee, exchange: Exchange, options: CallOptions): Promise<Outcome> {
  const { faults, waits } = run;
  // The call would send an error page on, and its own status would take the place of that error.
  if (faults.statusInTry) throw faults.statusInTry;
  if (exchange.aborted === 'deadline') throw run.abortFault();
  if (!run.fault) run.errorReply = undefined;
  const prepared = requestTo(run, callee, options.message ?? run.message);
  const request = prepared instanceof Promise ? await prepared : prepared;
  const earlier = waits.longest;
  const startedAt = performance.now();
  const waitSoFar = () => ({
    target: callee.name,
    step: run.cursor.place,
    milliseconds: performance.now() - startedAt,
  });
  let delivery: DeliveryState = 'not-sent';
  let errorReply: ErrorReply | undefined;
  try {
    const outcome = await callee.handler(request, exchange);
    ({ delivery, errorReply } = outcome);
    return outcome;
  } catch (error) {
    const fault = Fault.from(error);
    delivery = fault.delivery;
    errorReply = fault.facts.errorReply;
    if (fault.kind !== 'timeout') throw fault;
    shareDeadline(exchange, run);
    if (run.exchange.aborted !== 'deadline') throw namedTimeout(fault, waitSoFar(), undefined);
    const timeout = namedTimeout(fault, waitSoFar(), earlier);
    waits.noteOverdue(timeout);
    throw timeout;
  } finally {
    waits.note(waitSoFar());
    if (!options.deliversNothing) run.noteReached(delivery);
    if (errorReply) run.noteErrorReply(errorReply);
  }
}

/** Ends the run's time with that of a call which had all of it. A stub of `replyway test` ends a call's without waiting. */
function shareDeadline(call: Exchange, { exchange }: Run): void {
  if (call.aborted === 'deadline' && call.deadline >= exchange.deadline) exchange.abort('deadline');
}

/** A JSON array or object as a URL template's list or map. Text that only looks like JSON stays text. */
function itemsOf(value: Value, name: string): UrlValue | undefined {
  const payload = ifKind(value, 'payload');
  const json = payload?.format === 'json' ? payload.text : jsonTextIn(value);
  if (json === undefined || !/^\s*[[{]/.test(json)) return undefined;
  if (json.length > LONGEST_URL_VALUE) {
    throw new Fault('bad-request', 'not-sent', `the value of {${name}} is over ${LONGEST_URL_VALUE} characters`);
  }
  const root = new JsonDocument(json.trim()).exact as Json[] | Record<string, Json>;
  const entries = Object.entries(root)
    .filter(([, item]) => item !== null)
    .map(([key, item]) => [key, jsonAsText(item)] as const);
  return Array.isArray(root) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** Whether a target has said that it did not act on a request, and would say the same again. */
export function isRefusal(fault: Fault | undefined): boolean {
  const status = fault?.facts.backendStatus ?? 0;
  return fault?.kind === 'refused' && status >= 400;
}

function noteAction({ actions }: Run, callee: Callee, message: Message): void {
  if (actions && !callee.onlyReads(message)) actions.hasActed = true;
}

/** Makes a call in an exchange of its own, which may have a shorter deadline, and gives its replies. */
export async function callApart(run: Run, callee: Callee, options: CallOptions): Promise<readonly Message[]> {
  return (await sendApart(run, callee, options)).replies;
}

async function sendApart(run: Run, callee: Callee, options: CallOptions): Promise<Outcome> {
  const { onConfirmed, onFinalRequest, replyKept } = run.exchange.options;
  const exchange = run.openExchange(options.timeout, {
    oneWay: options.oneWay,
    onConfirmed: options.confirms ? onConfirmed : undefined,
    onFinalRequest: options.isFinal ? onFinalRequest : undefined,
    replyKept: options.isFinal ? replyKept : undefined,
  });
  const message = options.message ?? run.message;
  try {
    const outcome = await send(run, callee, exchange, options);
    const reply = outcome.replies[0];
    if (run.actions && !isRefusal(reply && callee.faultFor(statusOf(reply)))) noteAction(run, callee, message);
    return outcome;
  } catch (error) {
    const fault = Fault.from(error);
    if (fault.delivery !== 'not-sent' && !isRefusal(fault)) noteAction(run, callee, message);
    throw error;
  } finally {
    exchange.finish();
  }
}

/**
 * Fetches a reply, and throws if that has an error status. A GET or a HEAD changes nothing at its backend, so however
 * it ends, the caller may still be told that its request was not sent.
 */
export async function lookUp(
  run: Run,
  callee: Callee,
  message: Message,
  timeout: number | undefined,
): Promise<Message | undefined> {
  const deliversNothing = callee.onlyReads(message);
  try {
    const [reply] = await callApart(run, callee, { timeout, message, deliversNothing });
    const failure = reply && statusFaultOf(reply, callee, run);
    if (failure) throw failure;
    return reply;
  } catch (error) {
    if (!deliversNothing) throw error;
    const { kind, message: detail, cause, traceId, facts } = Fault.from(error);
    throw new Fault(kind, 'not-sent', detail, cause, traceId, facts);
  }
}

/** Ends the request steps with a target's replies. `needsReply` asks for one even where the caller waits for none. */
export function sendingTo(callee: Callee, timeout: number | undefined, needsReply: boolean): Step {
  return async (run) => {
    const { exchange } = run;
    if (stopsAtUnseenError(run, callee)) return 'loopback';
    const outcome =
      timeout === undefined && !(needsReply && exchange.oneWay)
        ? await send(run, callee, exchange, { timeout })
        : await sendApart(run, callee, {
            timeout,
            oneWay: exchange.oneWay && !needsReply,
            confirms: true,
            isFinal: true,
          });
    const reply = outcome.replies[0];
    // No step follows that could accept an error status, so a `try` fails for it now.
    const isTried = run.faults.openTry !== undefined && outcome.expectedReplies === 1;
    run.faults.pendingStatus = (exchange.oneWay || isTried) && reply ? statusFaultOf(reply, callee, run) : undefined;
    if (reply && (reply.status ?? 0) >= 500) run.noteErrorReply({ ...run.errorReply, reply });
    return outcome;
  };
}
