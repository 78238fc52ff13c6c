// Decides who may use the admin port.
import type { IncomingMessage } from 'node:http';
import { credentialsFor } from '../endpoints/http/guards/authentication.js';
import { plainAddress } from '../endpoints/http/inbound/caller-address.js';
import { isLoopback } from '../config/loopback.js';
import { digestOf } from '../proxy/digest.js';
import { Fault } from '../proxy/fault.js';

/** Why a request may not see or do more than a health check, if it may not. */
export function refusalOf(request: IncomingMessage, token: string | undefined): Fault | undefined {
  if (token !== undefined) {
    if (showsToken(request, token)) return undefined;
    return new Fault('unauthorized', 'not-sent', 'give admin.token as a bearer token, or as the password of any user');
  }
  // A page that points its own name at 127.0.0.1 comes from loopback too, but cannot choose its Host header.
  const host = request.headers.host?.replace(/:\d+$/, '') ?? '';
  const peer = plainAddress(request.socket.remoteAddress ?? '');
  if (isLoopback(host) && isLoopback(peer)) return undefined;
  return new Fault('forbidden', 'not-sent', 'with no admin.token, the admin port answers only to localhost');
}

function showsToken({ headers: { authorization } }: IncomingMessage, token: string): boolean {
  const login = Buffer.from(credentialsFor('Basic', authorization) ?? '', 'base64');
  const bearer = credentialsFor('Bearer', authorization);
  const given = bearer === undefined ? login.subarray(login.indexOf(':') + 1) : Buffer.from(bearer, 'latin1');
  return digestOf(given) === digestOf(token);
}

/** Whether a browser sent it for another site's page. Browsers set these headers themselves, and curl sets neither. */
export function isCrossSite({ headers }: IncomingMessage): boolean {
  const { 'sec-fetch-site': site, origin, host } = headers;
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  return origin !== undefined && (!URL.canParse(origin) || new URL(origin).host !== host);
}
