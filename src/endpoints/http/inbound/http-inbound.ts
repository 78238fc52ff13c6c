// Takes an HTTP request through a proxy's guards and limits to its handler.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Limits } from '../../../config/schema/proxies.js';
import { CallSecrets } from '../../../proxy/call-secrets.js';
import type { BridgeEvents } from '../../../proxy/events.js';
import { Exchange, REQUEST_ID_HEADER, requestIdOf, traceIdOf } from '../../../proxy/exchange.js';
import { decompress } from '../../../formats/compression.js';
import { Fault, tooLarge } from '../../../proxy/fault.js';
import type { Handler } from '../../../proxy/handler.js';
import { InProgress } from '../../../proxy/in-progress.js';
import type { Entry } from '../../../proxy/roster.js';
import { reportRefusal } from '../../../proxy/layers/observe.js';
import type { Lease } from '../../../proxy/memory/budget.js';
import type { HttpDetails, Message } from '../../../proxy/message.js';
import type { Outcome } from '../../../proxy/outcome.js';
import { NOTE_NAMES } from '../../../proxy/stored-notes.js';
import { readBody } from '../body.js';
import { callerAddressOf, originOf, proxyReports } from './caller-address.js';
import type { Capacity } from './capacity.js';
import { addThisHop, HOP_LISTS, isWithheld } from '../forwarding.js';
import { readHeaders } from '../headers.js';
import type { Guard, HttpCall } from './http-call.js';
import { closeWithItsConnection } from './pipelining.js';
import { ReplyEvents, replySet } from './reply-sets.js';
import { requestedTimeout } from './requested-timeout.js';
import { respond, respondAccepted, respondWithFault } from './respond.js';
import { SoapCaller } from './soap-callers.js';

/** The ways to read a request. */
export interface RequestReader {
  whole(this: void): Promise<Message>;
  /** The request with no body, for a server that streams. */
  head(): Message;
  /** The body as it was sent, compressed or not. */
  bytes(): Promise<Buffer>;
}

/** Answers a call that has passed the guards. It rejects with a Fault if it has not answered. */
export type CallServer = (call: HttpCall, reader: RequestReader) => Promise<void>;

export interface HttpInboundParts {
  readonly proxy: string;
  readonly timeout: number;
  readonly limits: Limits;
  readonly capacity: Capacity;
  readonly guards: readonly Guard[];
  /** Lower-case names of the headers that the guards have used up. */
  readonly consumedHeaders: readonly string[];
  /** The header that holds a webhook's signature, in lower case. Only a request that has it is read before the guards. */
  readonly signatureHeader?: string;
  /** A request may go on to an HTTP backend, which is told who the caller is. */
  readonly callsBackend: boolean;
  /** Steps may look up who the caller is. */
  readonly hasSteps: boolean;
  /** A SOAP request that wants its answer at another address is left to the service. Otherwise it is refused. */
  readonly passesOnReplyAddresses: boolean;
  readonly serve: CallServer;
  readonly events: BridgeEvents;
  readonly configuredSecrets: () => readonly string[];
}

/** A client that takes no byte of its response for this long is cut off, so that it frees what it holds. */
const SLOW_READER_TIMEOUT = 30_000;
const LARGE_RESPONSE = 16_384;

/** The HTTP side of one proxy: it admits a request, holds it within the limits, and sees that it gets one answer. */
export class HttpInbound {
  /** From a request's first byte until its response has left. */
  readonly requests = new InProgress();
  readonly #isDropped: (name: string) => boolean;

  constructor(private readonly parts: HttpInboundParts) {
    const dropped = new Set([
      'x-request-id',
      'content-encoding',
      'replyway-timeout',
      ...HOP_LISTS,
      ...NOTE_NAMES,
      ...parts.consumedHeaders,
    ]);
    this.#isDropped = (name) => dropped.has(name);
  }

  /** Never rejects. */
  async handle(request: IncomingMessage, response: ServerResponse, http: HttpDetails): Promise<void> {
    // In a user's own app, the caller may have left while earlier middleware ran.
    if (request.socket.destroyed) return;
    if (!response.socket) closeWithItsConnection(response);
    const { proxy, timeout, limits, guards, signatureHeader, serve, events } = this.parts;
    const given = request.headers['x-request-id'];
    const requestId = requestIdOf(given === undefined ? {} : { [REQUEST_ID_HEADER]: given });
    let exchange: Exchange | undefined;
    let admitted: HttpCall | undefined;
    let message: Message | undefined;
    const head = () => this.#messageOf(request, http, requestId, Buffer.alloc(0));
    const soap = SoapCaller.of(request);
    try {
      const callTimeout = requestedTimeout(request.headers, timeout);
      const memory = this.parts.capacity.enter();
      const asksForEvents = request.headers.accept?.includes('text/event-stream');
      const replyEvents = asksForEvents ? new ReplyEvents(response, requestId) : undefined;
      const onReply = replyEvents?.send.bind(replyEvents);
      exchange = new Exchange(requestId, callTimeout, { hasCallerDeadline: callTimeout < timeout, onReply, memory });
      const call: HttpCall = { request, response, http, exchange, replyEvents, isReported: false };
      admitted = call;
      const entry = this.requests.add(exchange);
      response.on('close', () => this.#leave(entry, memory));
      const bytes = () => this.#bodyOf(call, memory);
      if (signatureHeader && request.headers[signatureHeader] !== undefined) {
        this.#askForBody(call, memory);
        call.signedBody = await bytes();
      }
      for (const guard of guards) await exchange.race(Promise.resolve(guard(call)), 'not-sent', 'check of the caller');
      this.#askForBody(call, memory);
      const whole = async () => {
        const details = this.parts.hasSteps ? withCaller(call) : http;
        let body = await bytes();
        const contentEncoding = request.headers['content-encoding'];
        if (contentEncoding !== undefined) body = await decompress(body, contentEncoding, limits.maxBody, memory);
        message = this.#messageOf(request, details, requestId, body);
        soap?.note(message);
        if (!this.parts.passesOnReplyAddresses) soap?.refuseReplyAddress();
        return message;
      };
      await serve(call, { whole, head, bytes });
    } catch (error) {
      const { traceparent = '' } = request.headers;
      const thrown = Fault.from(error);
      const fault = thrown.traceId ? thrown : thrown.inTrace(traceIdOf({ traceparent }));
      if (!admitted?.isReported)
        reportRefusal(events, proxy, requestId, fault, new CallSecrets(this.parts.configuredSecrets));
      message ??= soap && !response.headersSent ? await soap.withStart(head(), fault) : head();
      respondWithFault(response, fault, requestId, message);
    }
    exchange?.finish();
    // From here the call holds only what is still to be written.
    message = undefined;
    if (admitted?.signedBody) admitted.signedBody = undefined;
    const unsent = response.writableLength;
    exchange?.memory?.keep(unsent);
    if (unsent > LARGE_RESPONSE && !response.destroyed)
      response.setTimeout(SLOW_READER_TIMEOUT, () => response.destroy());
  }

  /** Throws a Fault where there is no room for the body. */
  #askForBody({ request, response }: HttpCall, memory: Lease): void {
    const { maxBody } = this.parts.limits;
    if (Number(request.headers['content-length']) > maxBody) throw tooLarge(maxBody);
    memory.take(0);
    if (request.headers.expect !== undefined && awaitsContinue.delete(request)) response.writeContinue();
  }

  #bodyOf({ request, exchange, signedBody }: HttpCall, memory: Lease): Promise<Buffer> {
    return signedBody ? Promise.resolve(signedBody) : readBody(request, this.parts.limits.maxBody, memory, exchange);
  }

  #leave(entry: Entry<Exchange>, memory: Lease): void {
    entry.item.abort('caller-left');
    this.parts.capacity.leave(memory);
    this.requests.remove(entry);
  }

  #messageOf(request: IncomingMessage, http: HttpDetails, requestId: string, body: Buffer): Message {
    const hopHeaders = this.parts.hasSteps ? [] : undefined;
    const report = proxyReports.get(request);
    const isDropped = report ? (name: string) => this.#isDropped(name) || isWithheld(name, report) : this.#isDropped;
    const headers = readHeaders(request.rawHeaders, isDropped, hopHeaders);
    headers[REQUEST_ID_HEADER] = requestId;
    addThisHop(headers, request, report, this.parts.callsBackend);
    const details = report?.prefix ? { ...http, prefix: report.prefix } : http;
    return { body, kind: 'bytes', contentType: request.headers['content-type'], headers, hopHeaders, http: details };
  }
}

function withCaller({ http, request, proven }: HttpCall): HttpDetails {
  return { ...http, caller: { ...proven, remoteAddress: callerAddressOf(request), origin: originOf(request) } };
}

/** Requests whose client holds its body back until we say that we want it. */
export const awaitsContinue = new WeakSet<IncomingMessage>();

/** Reads the whole request, calls `handler` and answers with what comes back. */
export function servedBy(handler: Handler): CallServer {
  return async (call, reader) => {
    const { response, exchange, replyEvents } = call;
    const message = await reader.whole();
    call.isReported = true;
    const outcome = await handler(message, exchange);
    if (replyEvents && outcome.expectedReplies > 1) return replyEvents.end(outcome.replies, outcome.expectedReplies);
    const reply = responseFor(outcome);
    if (reply) respond(response, reply, exchange.id, outcome.impliedStatus);
    else respondAccepted(response, exchange.id);
  };
}

/** The one message that stands for a call's replies, or none for a one-way call. */
export function responseFor({ replies, expectedReplies }: Outcome): Message | undefined {
  return expectedReplies > 1 ? replySet(replies, expectedReplies) : replies[0];
}
