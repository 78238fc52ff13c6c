// What carries requests to an HTTP backend and its responses back. A bridge is given one kind: the network's, or a test's.
import type { OutboundProxy } from '../../../config/schema/egress.js';
import type { HttpTarget } from '../../../config/schema/http-endpoints.js';
import type { ClientTls } from '../../../config/schema/security.js';
import type { Exchange } from '../../../proxy/exchange.js';
import type { Fault } from '../../../proxy/fault.js';
import type { HttpCall } from '../inbound/http-call.js';

/** What a fault says was awaited, when a backend has not answered in time. */
export const BACKEND_REPLY = 'reply from the backend';

export interface RequestHead {
  readonly method: string;
  readonly origin: string;
  /** With its query. */
  readonly path: string;
  /** A flat list of names and values. */
  readonly headers: string[];
  /** The id of the broker's message that the request was made from. It is not sent. */
  readonly messageId?: string;
}

/** What a sink can do to the response that it is getting. */
export interface ResponseControl {
  resume(this: void): void;
  fail(this: void, fault: Fault): void;
}

/** Takes a backend's response as it comes. */
export interface ResponseSink {
  start(status: number, rawHeaders: string[], control: ResponseControl): void;
  /** False stops the reading until `resume` is called. */
  write(chunk: Buffer): boolean;
}

/** The attempts at streaming one caller's body to a backend. */
export interface Upload {
  /** True once some of the body has gone, after which no further attempt is possible. */
  hasBegun(): boolean;
  send(head: RequestHead, sink: ResponseSink): Promise<void>;
}

/** Each `send` resolves once its sink has had the whole response, and otherwise rejects with a Fault. */
export interface BackendClient {
  send(head: RequestHead, body: Buffer, exchange: Exchange, sink: ResponseSink): Promise<void>;
  /** Only for a client with a fixed `origin`. A body that passes `maxBody` fails its call. */
  uploadOf(call: HttpCall, maxBody: number): Upload;
  close(): Promise<void>;
}

export interface ClientSettings {
  /** The configured target that the requests are made for. Those to its token server are too. */
  readonly target: HttpTarget;
  /** Undefined where each request may have another. */
  readonly origin: URL | undefined;
  readonly tls: ClientTls | undefined;
  readonly proxy: OutboundProxy | undefined;
}

export type OpenClient = (settings: ClientSettings) => BackendClient;
