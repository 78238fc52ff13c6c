// Connects an OAuth2 client to its token server.
import type { HttpTarget } from '../config/schema/http-endpoints.js';
import type { OAuth2 } from '../config/schema/security.js';
import type { HttpLink } from '../endpoints/http/outbound/backend.js';
import { httpOutbound } from '../endpoints/http/outbound/http-outbound.js';

const LARGEST_TOKEN_ANSWER = 2 ** 20;

export function tokenEndpointOf({ tokenUrl: http, headers }: OAuth2): HttpTarget {
  return { http, headers, oneWay: false, chunked: true, soapSuffix: true, rewriteLocation: false };
}

export function tokenServerOf(settings: OAuth2, openClient: HttpLink['openClient']) {
  return httpOutbound({ target: tokenEndpointOf(settings), openClient }, LARGEST_TOKEN_ANSWER);
}
