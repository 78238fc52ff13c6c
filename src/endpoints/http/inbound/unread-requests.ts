// Notices the requests that Node refuses by itself, which no proxy ever sees.
import type { Socket } from 'node:net';

/** A request whose head was malformed, too large or too slow. */
export interface UnreadRequest {
  readonly status: number;
  /** Node's code for what was wrong. */
  readonly cause: string;
}

/** Node answers such a request, and then destroys its socket with the error. */
export function onUnreadRequest(socket: Socket, listener: (request: UnreadRequest) => void): void {
  socket.on('error', ({ code = '' }: NodeJS.ErrnoException) => {
    const status = statusFor(code);
    // A connection that never sent a byte is a balancer's check, or a browser's spare one.
    if (status !== undefined && socket.bytesRead > 0) listener({ status, cause: code });
  });
}

function statusFor(code: string): number | undefined {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return 408;
  if (code === 'HPE_HEADER_OVERFLOW') return 431;
  // These come in a body, or when the caller leaves, and so belong to a call that is reported in the usual way.
  if (/CHUNK|EOF_STATE|HPE_STRICT|HPE_CLOSED_CONNECTION/.test(code)) return undefined;
  return code.startsWith('HPE_') ? 400 : undefined;
}
