// The address at which a caller reaches the bridge, for the URLs that are sent back to it.
import type { IncomingMessage } from 'node:http';

/** The scheme, host and port by which this caller reached us, through a TLS terminator too. */
export function originOf({ headers, socket }: IncomingMessage): string {
  const isSecure = 'encrypted' in socket || /^https\b/.test(String(headers['x-forwarded-proto']));
  return `${isSecure ? 'https' : 'http'}://${headers.host ?? `localhost:${socket.localPort}`}`;
}

/** The path under which a user's Express app has mounted the bridge. Otherwise empty. */
export const mountOf = (request: IncomingMessage & { baseUrl?: string }): string => request.baseUrl ?? '';

/** The caller's IP address. A listener on `::` sees an IPv4 address in its IPv6 form, which is undone here. */
export const callerAddressOf = ({ socket }: IncomingMessage): string | undefined =>
  socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '');
