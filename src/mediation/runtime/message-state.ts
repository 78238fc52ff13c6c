// The current message of a run, with what is known of where it came from. Each change gives a new value.
import { headerOf, withHeaders, type Message, type Payload } from '../../proxy/message.js';
import { isSoapFault, statusOf } from '../../formats/soap.js';
import { StepHeaders, type HeaderChanges } from './step-headers.js';

export interface MessageState {
  readonly message: Message;
  /** The message came from a target, and not from the caller. */
  readonly isReply: boolean;
  readonly stepHeaders: StepHeaders;
  /** The latest call that replaced the message: what was sent, and the reply before any step changed it. */
  readonly lastCall: { readonly sent: Message; readonly wasReply: boolean; readonly reply: Message } | undefined;
  /** A step has looked at how that call went, or has accepted it. */
  readonly isReplySeen: boolean;
  /** What `saveMessage` has put aside. The names are apart from the variables', and no expression can read them. */
  readonly saved: ReadonlyMap<string, SavedMessage>;
}

export type SavedMessage = Pick<MessageState, 'message' | 'isReply' | 'lastCall' | 'isReplySeen'>;

const NONE_SAVED: MessageState['saved'] = new Map();

export function initialState(request: Message): MessageState {
  return {
    message: request,
    isReply: false,
    stepHeaders: StepHeaders.NONE,
    lastCall: undefined,
    isReplySeen: false,
    saved: NONE_SAVED,
  };
}

export function withMessage(state: MessageState, message: Message): MessageState {
  return { ...state, message };
}

export function withMessageSaved(state: MessageState, name: string): MessageState {
  const { message, isReply, lastCall, isReplySeen } = state;
  return { ...state, saved: new Map(state.saved).set(name, { message, isReply, lastCall, isReplySeen }) };
}

/** A new body is never compressed, so it loses the old one's `Content-Encoding` unless a step set that. */
export function withPayload(state: MessageState, { body, kind, contentType }: Payload): MessageState {
  const { message, stepHeaders } = state;
  const hasStaleEncoding =
    body !== message.body &&
    headerOf(message.headers, 'Content-Encoding') &&
    !stepHeaders.names.has('content-encoding');
  const headers = hasStaleEncoding ? withHeaders(message.headers, { 'Content-Encoding': undefined }) : message.headers;
  return withMessage(state, { ...message, body, kind, contentType, headers });
}

/** Puts the payload of an earlier message back, with its encoding. */
export function withPayloadOf(state: MessageState, earlier: Message, status: number | undefined): MessageState {
  const { body, kind, contentType } = earlier;
  const encoding = headerOf(earlier.headers, 'Content-Encoding');
  const headers = withHeaders(state.message.headers, { 'Content-Encoding': encoding });
  return withMessage(state, { ...state.message, body, kind, contentType, headers, status });
}

export function withChangedHeaders(state: MessageState, changes: HeaderChanges): MessageState {
  const { message, stepHeaders } = state;
  const headers = withHeaders(message.headers, changes);
  return { ...state, message: { ...message, headers }, stepHeaders: stepHeaders.with(changes) };
}

/** Goes on with a target's reply, or with the same message if there is none. */
export function afterCall(state: MessageState, reply: Message | undefined): MessageState {
  const { message: sent, isReply } = state;
  const stepHeaders = state.stepHeaders.givenToTarget();
  if (!reply) return { ...state, stepHeaders };
  // How long a reply was to live, and how durably, says nothing of a message that is made from it.
  const jms = reply.jms && { ...reply.jms, persistent: sent.jms?.persistent, timeToLive: undefined };
  const message = { ...reply, jms };
  const lastCall = { sent, wasReply: isReply, reply: message };
  return { ...state, message, isReply: true, stepHeaders, lastCall, isReplySeen: false };
}

/** The bytes of the saved bodies. */
export function savedBytes({ saved }: MessageState): number {
  let bytes = 0;
  for (const { message } of saved.values()) bytes += message.body.length;
  return bytes;
}

/** Goes back to the message that the latest call sent. */
export function beforeLastCall(state: MessageState): MessageState {
  const { lastCall } = state;
  return lastCall ? { ...state, message: lastCall.sent, isReply: lastCall.wasReply } : state;
}

/** What fault steps start with. The message has the fault's status, and does not expire if they park it. */
export function forFaultSteps(state: MessageState, status: number): MessageState {
  const { message } = state;
  const jms = message.jms && { ...message.jms, timeToLive: undefined, lifetime: undefined };
  return { ...afterCall(state, undefined), message: { ...message, status, jms }, isReplySeen: true };
}

/** The reply as it came, with today's headers, if it is an error or a 204 whose body no step has replaced. */
export function untouchedErrorReply({ message, lastCall }: MessageState): Message | undefined {
  if (lastCall?.reply.body !== message.body) return undefined;
  const { reply } = lastCall;
  return reply.status === 204 || statusOf(reply) >= 300 ? { ...reply, headers: message.headers } : undefined;
}

/** The reply to the latest call, if it has an error status that no step has looked at. */
export function unseenErrorReply({ lastCall, isReplySeen }: MessageState): Message | undefined {
  return lastCall && !isReplySeen && statusOf(lastCall.reply) >= 400 ? lastCall.reply : undefined;
}

/** Whether `saveMessage` has put a message of the latest call aside. */
export function isLastCallSaved({ lastCall, saved }: MessageState): boolean {
  return [...saved.values()].some((one) => one.lastCall === lastCall);
}

/** Gives the message back the status of the latest call, if that was an error which steps have hidden without a look. */
export function withErrorShown(state: MessageState): MessageState {
  const { message, lastCall, isReplySeen } = state;
  if (!lastCall || isReplySeen) return state;
  const { reply } = lastCall;
  // A reply with no status of its own says by its body whether it is an error.
  const isUnchanged = message.status === reply.status && (reply.status !== undefined || message.body === reply.body);
  const status = isUnchanged ? undefined : errorStatusOf(reply);
  return status === undefined || statusOf(message) >= 400 ? state : withMessage(state, { ...message, status });
}

/** Takes back the call that a saved message came from, if that was an error which no step had looked at. */
export function withUnseenErrorOf(state: MessageState, { lastCall, isReplySeen }: SavedMessage): MessageState {
  const isUnseenError = lastCall && !isReplySeen && errorStatusOf(lastCall.reply) !== undefined;
  return isUnseenError && lastCall !== state.lastCall ? { ...state, lastCall, isReplySeen } : state;
}

/** Undefined for a success. Some services send a SOAP fault with status 200. */
function errorStatusOf({ status = 200, body, contentType }: Message): number | undefined {
  if (status >= 400) return status;
  return isSoapFault(body, contentType) ? 500 : undefined;
}

/**
 * Makes a reply of the message. A request keeps only the headers that were set for the caller, so that neither its
 * credentials nor a backend's come back.
 */
export function asReply(state: MessageState): MessageState {
  return state.isReply ? state : withMessage(state, { ...state.message, headers: state.stepHeaders.forCaller() });
}
