// Tells callers apart: who may collect a result, whose key a request has, and whose share of the store it takes.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import type { ResultSettings } from '../config/schema/operations.js';
import { addressIn, callerAddressOf, networkOf, proxyReports } from '../endpoints/http/inbound/caller-address.js';
import type { HttpCall } from '../endpoints/http/inbound/http-call.js';
import { digestOfParts } from '../proxy/digest.js';
import { isCredential } from '../proxy/end-to-end.js';
import { shortDigest } from './record.js';

/** What a proxy says about telling its callers apart. */
export interface CallerRules extends Pick<ResultSettings, 'callerHeader' | 'ignoreHeaders'> {
  /** A step or an HTTP backend may answer by a cookie or by the host. A service on a queue is sent neither. */
  readonly seesCookieAndHost: boolean;
}

/** 72 bits in base64url. Two callers with one account would only share their room. */
const ACCOUNT_LENGTH = 12;
const ANONYMOUS = digestOfParts([undefined, undefined, undefined]);
/** These three have fixed places in a slot's digest, which stored results hold. */
const FIRST_CREDENTIALS = /^(authorization|x-api-key|cookie)$/;

/** A digest of what the bridge knows of who is calling. Only the same caller can collect a result. */
export function ownerOf({ identity, request }: HttpCall, callerHeader: string | undefined): string {
  const subject = (request.socket as Partial<TLSSocket>).getPeerX509Certificate?.()?.subject;
  const named = callerHeader && request.headers[callerHeader.toLowerCase()];
  return (identity ?? subject ?? named) === undefined ? ANONYMOUS : digestOfParts([identity, subject, named]);
}

/**
 * The slot of an idempotency key, which differs from caller to caller. Where nothing identifies the caller, credentials
 * that are meant for another party still tell callers apart.
 */
export function slotFor(key: string, owner: string, call: HttpCall, rules: CallerRules): string {
  const parts: unknown[] = [key, owner];
  if ((call.identity ?? rules.callerHeader) === undefined) {
    const { headers } = call.request;
    parts.push(headers.authorization, headers['x-api-key'], ...(rules.seesCookieAndHost ? [headers.cookie] : []));
    parts.push(...otherCredentials(headers));
  }
  return shortDigest(digestOfParts(parts));
}

/**
 * Whose share of the store a call takes. A caller that neither `auth` nor a gateway names is known by its credentials,
 * its address and its program. It can choose those, so an account decides who is refused, never who gets a result.
 */
export function accountFor(owner: string, { identity, request }: HttpCall, { callerHeader }: CallerRules): string {
  const { headers } = request;
  const name = identity ?? (callerHeader && headers[callerHeader.toLowerCase()]);
  if (name !== undefined) return owner.slice(0, ACCOUNT_LENGTH);
  const credentials = [headers.authorization, headers['x-api-key'], otherCredentials(headers)];
  const parts = [owner, credentials, networkOf(clientAddressOf(request) ?? ''), headers['user-agent']];
  return digestOfParts(parts).slice(0, ACCOUNT_LENGTH);
}

function otherCredentials(headers: IncomingHttpHeaders): unknown[] {
  const names = Object.keys(headers).filter((name) => isCredential(name) && !FIRST_CREDENTIALS.test(name));
  return names.sort().map((name) => [name, headers[name]]);
}

/** With no `http.trustedProxies`, this is the address that the first load balancer reports, whichever one that was. */
function clientAddressOf(request: IncomingMessage): string | undefined {
  const { headers } = request;
  const reported =
    headers['x-forwarded-for'] ?? /\bfor="?([^";,]+)/i.exec(headers.forwarded ?? '')?.[1] ?? headers['x-real-ip'];
  if (reported === undefined || proxyReports.has(request)) return callerAddressOf(request);
  const [first = ''] = String(reported).split(',', 1);
  return addressIn(first.trim());
}
