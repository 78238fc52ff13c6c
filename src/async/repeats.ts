// Decides whether a request repeats the first one that had its idempotency key.
import type { IncomingHttpHeaders } from 'node:http';
import { callerAddressOf, hostOf } from '../endpoints/http/inbound/caller-address.js';
import type { HttpCall } from '../endpoints/http/inbound/http-call.js';
import { digestOfParts } from '../proxy/digest.js';
import { isIncidental } from '../proxy/end-to-end.js';
import { Fault } from '../proxy/fault.js';
import { headerOf, type Message } from '../proxy/message.js';
import type { CallerRules } from './callers.js';
import { headerDigest, isSameDigest, type CallRecord } from './record.js';

/** The draft standard puts the key in quotes, and most clients do not. */
export function idempotencyKeyOf({ 'idempotency-key': written }: IncomingHttpHeaders): string | undefined {
  if (written === undefined) return undefined;
  const key = String(written).replace(/^"(.*)"$/, '$1');
  if (key.length >= 1 && key.length <= 255) return key;
  throw new Fault('bad-request', 'not-sent', 'Idempotency-Key must have 1 to 255 characters');
}

/**
 * The headers in which a repeat must agree with the first request. Any of them could be how a gateway names its caller.
 * There are none where the configuration says which header that is.
 */
export function comparedHeaders({ request: sent }: HttpCall, request: Message, rules: CallerRules): [string, string][] {
  if (rules.callerHeader !== undefined) return [];
  const ignored = rules.ignoreHeaders.map((name) => name.toLowerCase());
  const compared: [string, string][] = [];
  for (const written in request.headers) {
    const name = written.toLowerCase();
    const isUnseen = name === 'cookie' && !rules.seesCookieAndHost;
    // The message lacks what `auth` has used up, and the request as it was sent lacks what the bridge has added.
    const isCompared = name in sent.headers && !isUnseen && !isIncidental(name) && !ignored.includes(name);
    if (isCompared) compared.push([written, String(request.headers[written])]);
  }
  // The port is left out, since instances of one bridge may differ in it.
  if (rules.seesCookieAndHost && !ignored.includes('host'))
    compared.push(['Host', hostOf(sent)?.replace(/:\d+$/, '').toLowerCase() ?? '']);
  return compared;
}

/** What a proxy reads of its caller, beside the request. */
export interface CallerReads {
  claim(this: void, name: string): boolean;
  readonly address: boolean;
}

/** What a repeat must agree in beside its headers, in the form of further headers. */
export function comparedCaller(call: HttpCall, rules: CallerRules, reads: CallerReads): [string, string][] {
  const claims = call.proven?.claims;
  if (claims !== undefined) return comparedClaims(claims, reads.claim);
  // Steps may let in or answer a caller by its address, and a stored answer would bypass them.
  const isNamed = (call.identity ?? rules.callerHeader) !== undefined;
  if (isNamed || !reads.address) return [];
  return [["X-Forwarded-For (the caller's address)", callerAddressOf(call.request) ?? '']];
}

/** These differ between two tokens of one caller. */
const RENEWED_CLAIM = /^(exp|iat|nbf|jti|sid|nonce|auth_time|at_hash|session_state|origin_jti|event_id|aio|rh|uti)$/;

/** Two tokens with one subject may be of two tenants, so a repeat must also agree in the claims that the proxy reads. */
function comparedClaims(claims: string, isRead: CallerReads['claim']): [string, string][] {
  return Object.entries(JSON.parse(claims) as object)
    .filter(([name]) => isRead(name) && !RENEWED_CLAIM.test(name))
    .map(([name, value]) => [`Authorization (claim ${name})`, JSON.stringify(value)]);
}

/** How a request differs from the first one with its key, for the caller. Undefined if it is a repeat. */
export function differenceFrom(
  first: CallRecord,
  fingerprint: string | undefined,
  headers: readonly [string, string][],
): string | undefined {
  if (!isSameDigest(first.fingerprint, fingerprint)) return 'another method, URL or body';
  const known = first.comparedHeaders;
  if (!known) return undefined;
  const [other] = headers.find(([name, value]) => !known.includes(headerDigest(first.secret, name, value))) ?? [];
  if (other !== undefined) return `another value of the header ${other}, or without it`;
  return headers.length < known.length ? 'a header that this request lacks' : undefined;
}

/** A digest that is equal for two requests that ask for the same thing. */
export function fingerprintOf({ http, headers, body }: Message): string {
  return digestOfParts([http?.method, http?.path, http?.query, headerOf(headers, 'SOAPAction')], body);
}
