// Where a caller is, and the address at which it reaches the bridge, through load balancers too.
import type { IncomingMessage } from 'node:http';
import { isIP, type Socket } from 'node:net';

/** What is believed of a request's `X-Forwarded-*` and `Forwarded` headers, where `http.trustedProxies` is set. */
export interface ProxyReport {
  /** False if the request came from anyone else. Nothing is then believed, and the other fields are unset. */
  readonly isTrusted: boolean;
  readonly address?: string;
  readonly scheme?: string;
  /** With its port. */
  readonly host?: string;
  /** The path that a balancer has taken off the front of the caller's URL. */
  readonly prefix?: string;
  /** The `X-Forwarded-For` to pass on. */
  readonly addresses?: string;
  /** The `Forwarded` to pass on. */
  readonly forwarded?: string;
}

/** The dispatcher adds each request, where `http.trustedProxies` is set. */
export const proxyReports = new WeakMap<IncomingMessage, ProxyReport>();

/** An IPv4 address without the IPv6 form in which a listener on `::` sees it. */
export const plainAddress = (address: string): string => address.replace(/^::ffff:(?=\d+\.)/i, '');

/** The address of a caller that a proxy has hidden or garbled. The proxy's own would pass for an inside caller's. */
export const UNKNOWN = 'unknown';

/** The address in an item of a forwarding header. Some proxies add the caller's port, which differs for each connection. */
export function addressIn(item: string): string {
  const address = item.replace(/^\[(.*)\](?::[\w.-]+)?$|^([\d.]+):[\w.-]+$/, '$1$2');
  return isIP(address) ? plainAddress(address).toLowerCase() : UNKNOWN;
}

/** The IPv6 addresses of the Internet, 2000::/3. Private ones, and those that stand for IPv4 addresses, lie outside. */
const PUBLIC_IPV6 = /^[23][\da-f]{3}:/i;

/** What a limit counts a caller by: its address, or for a public IPv6 one its /64, in which it can choose any. */
export function networkOf(address: string): string {
  if (!PUBLIC_IPV6.test(address)) return address;
  // A URL spells each address in one way: in hexadecimal groups, with at most one `::` for a run of zeros.
  const spelled = URL.parse(`http://[${address.replace(/%.*/, '')}]`)?.hostname.slice(1, -1) ?? address;
  const [start = [], end = []] = spelled.split('::').map((half) => half.split(':').filter(Boolean));
  const zeros = Array.from({ length: 8 - start.length - end.length }, () => '0');
  return `${[...start, ...zeros, ...end].slice(0, 4).join(':')}::/64`;
}

export const schemeOfConnection = (socket: Socket): string => ('encrypted' in socket ? 'https' : 'http');

/** The caller's IP address: the one that trusted proxies report, or else the other end of the connection. */
export function callerAddressOf(request: IncomingMessage): string | undefined {
  const address = proxyReports.get(request)?.address ?? request.socket.remoteAddress;
  return address && plainAddress(address);
}

/** The host and port that the caller asked for. */
export const hostOf = (request: IncomingMessage): string | undefined =>
  proxyReports.get(request)?.host ?? request.headers.host;

/** With no `http.trustedProxies`, anyone may say that it came by HTTPS, since that changes only its own URLs. */
function schemeOf(request: IncomingMessage): string {
  const report = proxyReports.get(request);
  if (report) return report.scheme ?? schemeOfConnection(request.socket);
  return /^https\b/.test(String(request.headers['x-forwarded-proto'])) ? 'https' : schemeOfConnection(request.socket);
}

/** The scheme, host and port by which this caller reached us. */
export const originOf = (request: IncomingMessage): string =>
  `${schemeOf(request)}://${hostOf(request) ?? `localhost:${request.socket.localPort}`}`;

/** The path under which a trusted proxy serves the bridge. Otherwise empty. */
export const prefixOf = (request: IncomingMessage): string => proxyReports.get(request)?.prefix ?? '';

/** What comes before a route's path in the caller's URL: that prefix, and where a user's Express app has the bridge. */
export const mountOf = (request: IncomingMessage & { baseUrl?: string }): string =>
  prefixOf(request) + (request.baseUrl ?? '');
