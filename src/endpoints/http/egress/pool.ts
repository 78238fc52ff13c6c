// Makes undici's pool of connections to one origin.
import type { Socket } from 'node:net';
import { buildConnector, Pool } from 'undici';
import type { ClientTls } from '../../../config/schema/security.js';
import { tlsOptionsFor } from '../../tls-options.js';
import { CONNECT_TIMEOUT, IDLE_CONNECTION_TIMEOUT } from '../outbound/backend.js';
import { connectTo, isForwarded } from './connect.js';
import type { Via } from './proxy-choice.js';

/** The connections to one origin, direct or through a proxy. */
export function poolFor(url: URL, tls: ClientTls | undefined, via: Via | undefined): Pool {
  const connect: buildConnector.connector = via
    ? (_options, done) =>
        void connectTo(url, tls, via).then(
          (socket) => done(null, socket),
          (error: Error) => done(error, null),
        )
    : buildConnector({ ...tlsOptionsFor(url.hostname, tls), timeout: CONNECT_TIMEOUT });
  const pool = new Pool(url.origin, {
    connect: (options, done) =>
      connect(options, (...outcome) => {
        if (outcome[1]) tolerateContinue(outcome[1]);
        done(...outcome);
      }),
    keepAliveTimeout: IDLE_CONNECTION_TIMEOUT,
    // The caller's deadline is the only one.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  if (!isForwarded(url, via)) return pool;
  const dispatch = pool.dispatch.bind(pool);
  pool.dispatch = ({ path, headers: own, ...options }, handler) => {
    const headers = Array.isArray(own)
      ? [...own, ...Object.entries(via.headers).flat()]
      : { ...(own as Record<string, string>), ...via.headers };
    return dispatch({ ...options, path: url.origin + path, headers }, handler);
  };
  return pool;
}

const CONTINUE = 'HTTP/1.1 100';

/** Turns a `100 Continue` into a 102, which undici passes over. IIS sends one unasked, and undici would disconnect. */
function tolerateContinue(socket: Socket): void {
  const read = socket.read.bind(socket);
  let writtenAtLastRead = 0;
  socket.read = (size) => {
    const chunk = read(size) as Buffer | null;
    // Only the first bytes after a request can be a status line.
    if (!chunk || socket.bytesWritten === writtenAtLastRead) return chunk;
    writtenAtLastRead = socket.bytesWritten;
    if (chunk.toString('latin1', 0, CONTINUE.length) === CONTINUE) chunk.write('HTTP/1.1 102');
    return chunk;
  };
}
