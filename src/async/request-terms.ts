import { randomBytes } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { TLSSocket } from 'node:tls';
import type { HttpCall } from '../endpoints/http/http-call.js';
import type { Preferences } from '../endpoints/http/preferences.js';
import { digestOfParts } from '../proxy/digest.js';
import { Fault } from '../proxy/fault.js';
import { headerOf, withHeaders, type Message } from '../proxy/message.js';

/** 128 bits in base64url. A result's id is a slot and a secret, each of this length. */
export const TOKEN_LENGTH = 22;

export const randomToken = (): string => randomBytes(16).toString('base64url');

/** A service that saw `respond-async` might answer 202 itself, and that would be stored as the result. */
export function withoutOwnPreferences(request: Message, { isAsync, others }: Preferences): Message {
  if (!isAsync) return request;
  return { ...request, headers: withHeaders(request.headers, { Prefer: others.join(', ') || undefined }) };
}

/** The draft standard puts the key in quotes, and most clients do not. */
export function idempotencyKeyOf({ 'idempotency-key': written }: IncomingHttpHeaders): string | undefined {
  if (written === undefined) return undefined;
  const key = String(written).replace(/^"(.*)"$/, '$1');
  if (key.length >= 1 && key.length <= 255) return key;
  throw new Fault('bad-request', 'not-sent', 'Idempotency-Key must have 1 to 255 characters');
}

/** A digest of what the bridge knows of who is calling. Only the same caller can collect a result. */
export function ownerOf({ identity, request }: HttpCall, callerHeader: string | undefined): string {
  const subject = (request.socket as Partial<TLSSocket>).getPeerX509Certificate?.()?.subject;
  return digestOfParts([identity, subject, callerHeader && request.headers[callerHeader.toLowerCase()]]);
}

/** Where nothing identifies the caller, credentials that are meant for another party still tell callers apart. */
export function slotFor(key: string, call: HttpCall, callerHeader: string | undefined, seesCookies: boolean): string {
  const { authorization, 'x-api-key': apiKey, cookie } = call.request.headers;
  const unchecked =
    (call.identity ?? callerHeader) === undefined ? [authorization, apiKey, ...(seesCookies ? [cookie] : [])] : [];
  return digestOfParts([key, ownerOf(call, callerHeader), ...unchecked]).slice(0, TOKEN_LENGTH);
}

/** The same for two requests that ask for the same thing. Other headers may differ from one try to the next. */
export function fingerprintOf({ http, headers, body }: Message): string {
  return digestOfParts([http?.method, http?.path, http?.query, headerOf(headers, 'SOAPAction')], body);
}
