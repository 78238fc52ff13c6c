// Suggests why a node ended a new socket, since Kafka gives no reason for a wrong kind of security.
import { reasonOf } from '../../../../proxy/fault.js';
import type { ConnectOptions } from '../../connection.js';
import { loginOf, Unreachable } from './links.js';

export function adviceOnTls({ tls }: ConnectOptions): string | undefined {
  if (!tls) return 'a port with TLS needs a kafka+ssl URL';
  return tls.cert ? undefined : 'the port may need a client certificate, in tls.cert and tls.key';
}

export function adviceOnLogin(options: ConnectOptions): string | undefined {
  return loginOf(options) ? undefined : 'the port may need a SASL login, by username and password or by oauth2';
}

/** Throws an error again, with the advice if its socket had opened. */
export const withAdvice =
  (advice: string | undefined) =>
  (error: unknown): never => {
    throw advice && !(error instanceof Unreachable) ? new Error(`${reasonOf(error)}; ${advice}`) : error;
  };
