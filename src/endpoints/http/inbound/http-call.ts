// The types that a proxy's guards and its servers share.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Exchange } from '../../../proxy/exchange.js';
import type { Caller, HttpDetails } from '../../../proxy/message.js';
import type { ReplyEvents } from './reply-sets.js';

/** One HTTP request on its way through a proxy's guards. */
export interface HttpCall {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly http: HttpDetails;
  readonly exchange: Exchange;
  /** Set where the caller asks for its replies as server-sent events. */
  readonly replyEvents?: ReplyEvents;
  /** The body as it came, where a signature must be checked. It is read before the guards run. */
  signedBody?: Buffer;
  /** Who the caller proved to be. Stable for a caller, and no secret. Absent where the proxy has no `auth`. */
  identity?: string;
  /** What steps may learn of that caller. */
  proven?: Omit<Caller, 'remoteAddress'>;
  /** True once the proxy's handler has the call. That reports how it ends, so the endpoint must not. */
  isReported: boolean;
}

/** What a method of authentication has established. */
export interface Proof extends Required<Pick<HttpCall, 'identity' | 'proven'>> {
  /** What a token allows. */
  readonly scopes?: readonly string[];
  /** What the configuration asks of every token of its issuer. */
  readonly requiredScopes?: readonly string[];
}

/** Runs before the body is read, unless that is signed. It throws or rejects with a Fault to turn the caller away. */
export type Guard = (call: HttpCall) => void | Promise<void>;
