// Importing this stops the process from opening any connection, but to the ports that the tests themselves listen on.
// Stubs have replaced every target before this matters. It is for what they do not know of, such as a script's fetch.
import { Socket } from 'node:net';

export const OWN_HOST = '127.0.0.1';
export const ownPorts = new Set<number>();

/** For the processes that run scripts. */
export const FENCE_OPTION = `--import=${import.meta.url}`;

interface Address {
  readonly host?: string;
  readonly port?: number | string;
  readonly path?: string | null;
}

function addressIn(given: readonly unknown[]): Address {
  // Node passes on the arguments that it has already sorted as one array.
  const [first, second] = given.flat();
  if (typeof first === 'object' && first !== null) return first;
  return { port: String(first), host: typeof second === 'string' ? second : undefined };
}

const connect = Reflect.get(Socket.prototype, 'connect') as (...given: unknown[]) => Socket;

Socket.prototype.connect = function (this: Socket, ...given: unknown[]) {
  const { host = 'localhost', port, path } = addressIn(given);
  if (!path && host === OWN_HOST && ownPorts.has(Number(port))) return connect.apply(this, given);
  const refusal = new Error(`a test may not connect to ${path ?? `${host}:${port}`}`);
  // Like a real refusal it comes later, once the caller has set the socket up and listens.
  Reflect.set(this, 'connecting', true);
  setImmediate(() => this.destroy(Object.assign(refusal, { code: 'ECONNREFUSED' })));
  return this;
};
