// Writes a reply or a fault as an HTTP response.
import type { ServerResponse } from 'node:http';
import { REQUEST_ID_HEADER } from '../../../proxy/exchange.js';
import { faultReply } from '../../../proxy/fault-reply.js';
import type { Fault } from '../../../proxy/fault.js';
import type { Message, ReplyNotes } from '../../../proxy/message.js';
import { statusOf } from '../../../formats/soap.js';
import { encodeValue, writeHeaders } from '../headers.js';
import { addressed } from './soap-callers.js';
import { withNotesApplied } from '../reply-notes.js';

/** Headers that belong only to requests. A replier that copies its request's properties would echo them. */
const NOT_IN_RESPONSES =
  /^(x-request-id|user-agent|accept|accept-(charset|encoding|language)|origin|referer|prefer|replyway-timeout|sec-.*|soapjms_.*)$/;

export function respond(response: ServerResponse, reply: Message, requestId: string, status = statusOf(reply)): void {
  response.end(beginResponse(response, reply, requestId, status));
}

/** Writes the head, and gives the body that is to follow it. */
function beginResponse(response: ServerResponse, reply: Message, requestId: string, status: number): Buffer {
  const { body, contentType } = addressed(reply, response.req);
  // In these answers, Accept and Accept-Encoding say what the service takes.
  const saysWhatItTakes = status === 415 || response.req.method === 'OPTIONS';
  const isEcho = (name: string) => NOT_IN_RESPONSES.test(name) && !(saysWhatItTakes && name.startsWith('accept'));
  const headers = writeHeaders(reply.headers, (name) => isEcho(name) || isCorsOverride(name, response));
  headers.push(REQUEST_ID_HEADER, requestId);
  if (contentType !== undefined) headers.push('Content-Type', encodeValue(contentType));
  else if (body.length > 0) headers.push('Content-Type', 'application/octet-stream');
  // The answer to a HEAD stands for a body that a backend never sends, so an empty one says nothing of its length.
  const hasLength = status !== 204 && status !== 304 && (body.length > 0 || response.req.method !== 'HEAD');
  if (hasLength) headers.push('Content-Length', String(body.length));
  writeHead(response, status, headers, reply.notes);
  return body;
}

/** Whether a reply's header would contradict the proxy's own CORS policy. */
export const isCorsOverride = (name: string, response: ServerResponse): boolean =>
  name.startsWith('access-control-') && response.hasHeader('access-control-allow-origin');

/**
 * Writes a flat list of headers. Where some are set already it appends, or Node would keep only the last of each name.
 */
export function writeHead(response: ServerResponse, status: number, raw: string[], notes?: ReplyNotes): ServerResponse {
  const headers = notes ? withNotesApplied(raw, notes, response.req) : raw;
  if (response.getHeaderNames().length === 0) return response.writeHead(status, headers);
  for (let at = 0; at < headers.length; at += 2)
    response.appendHeader(headers[at] as string, headers[at + 1] as string);
  return response.writeHead(status);
}

export function respondAccepted(response: ServerResponse, requestId: string): void {
  response.writeHead(202, { [REQUEST_ID_HEADER]: requestId, 'Content-Length': 0 }).end();
}

/** `asked` shows whether the caller speaks SOAP. */
export function respondWithFault(response: ServerResponse, fault: Fault, requestId: string, asked?: Message): void {
  if (response.headersSent) return void response.destroy();
  if (fault.status === 503 && !response.hasHeader('Retry-After')) response.setHeader('Retry-After', 1);
  const request = response.req;
  const isStalled = !request.complete && fault.kind === 'slow-request';
  if (isStalled) response.setHeader('Connection', 'close');
  const reply = faultReply(fault, requestId, asked);
  const body = beginResponse(response, reply, requestId, statusOf(reply));
  // Node closes the connection as soon as its last response ends.
  if (request.complete || response.shouldKeepAlive || isStalled) response.end(body);
  else {
    response.write(body);
    request.once('end', () => response.end());
  }
  if (!request.complete) discardRest(response);
}

/** How long a refused client may pause while it sends the rest of its request, and how long it may take in all. */
const LONGEST_PAUSE = 5000;
const LONGEST_DISCARD = 60_000;

/** Reads and drops the rest of a refused request, for a while. Its client would miss the answer if we closed at once. */
function discardRest({ req: request }: ServerResponse): void {
  const { socket } = request;
  const lastMoment = performance.now() + LONGEST_DISCARD - LONGEST_PAUSE;
  const timer = setTimeout(() => request.complete || socket.destroy(), LONGEST_PAUSE).unref();
  request.on('data', () => performance.now() < lastMoment && timer.refresh());
  request.once('end', () => clearTimeout(timer)).resume();
}
