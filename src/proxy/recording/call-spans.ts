// How the calls that a proxy makes get OpenTelemetry spans, without the code that makes them loading that library.
import type { CallSecrets } from '../call-secrets.js';
import type { DeliveryState } from '../fault.js';
import type { Message } from '../message.js';
import type { Outcome } from '../outcome.js';

/** One end of a proxy, as a span shows it: a route, a backend's URL with no secrets, or a destination. */
export interface SpanEnd {
  readonly type: string;
  readonly name: string;
  /** For a destination, OpenTelemetry's name for its kind of broker. */
  readonly system?: string;
  /** For a backend, the method that it is always called with. */
  readonly method?: string;
  /** For a target, where it is written. */
  readonly place?: string;
}

/** The work that a span covers. */
export interface SpannedCall {
  readonly request: Message;
  readonly exchange: { readonly id: string; readonly secrets: CallSecrets; readonly reachedBefore: DeliveryState };
  /** Gets the request with the span's `traceparent`. */
  readonly send: (request: Message) => Promise<Outcome>;
}

/** Makes a call to `target` in a span of its own, below that of the proxy's request. */
export type CallSpans = (target: SpanEnd, call: SpannedCall) => Promise<Outcome>;
