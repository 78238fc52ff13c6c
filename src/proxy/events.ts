// The events that a bridge emits.
import { EventEmitter } from 'node:events';
import type { BackendError } from './error-replies.js';
import type { Fault } from './fault.js';

export interface CallEnded {
  readonly proxy: string;
  readonly requestId: string;
  readonly milliseconds: number;
  readonly outcome: 'replied' | 'accepted' | 'partial' | 'failed';
  /** Why it failed. A reply with a 5xx status has one too. */
  readonly fault?: Fault;
  /** A fault after which the fault steps made the call succeed. */
  readonly handled?: Fault;
  /** What the backend said, where either fault followed an answer with an error status. */
  readonly backend?: BackendError;
  readonly traceId?: string;
}

export interface StrayReply {
  /**
   * `late` came after its call ended and `surplus` after the set was complete; `unknown` matches no call on record,
   * `unusable` could not be read, and `orphan` was meant for an instance that is gone.
   */
  readonly reason: 'late' | 'surplus' | 'unknown' | 'unusable' | 'orphan';
  readonly detail: string;
  readonly broker: string;
  readonly correlationId: string | undefined;
  readonly proxy?: string;
  readonly requestId?: string;
  /** Milliseconds since its call ended. */
  readonly lateBy?: number;
  readonly parkedOn?: string;
}

/** What happens in a bridge, for the log, the metrics and the console. Each `started` is followed by one `ended`. */
export interface BridgeEventMap {
  started: [proxy: string];
  ended: [CallEnded];
  retry: [{ proxy: string; requestId: string; fault: Fault }];
  deadLetter: [
    { proxy: string; requestId: string; fault: Fault; queue: string; letterId?: string; lastCall?: CallEnded },
  ];
  /** A dead letter that was replayed has been tried, or has come to its end. */
  letterTried: [{ mark: string; state: 'waiting' | 'succeeded' | 'failed' | 'parked'; fault?: Fault }];
  /** What came of a copy that a `tap` step made. One that is `dropped` was over the bound, and never tried. */
  tapped: [{ proxy: string; requestId: string; outcome: 'sent' | 'failed' | 'dropped'; fault?: Fault }];
  /** Messages of a plain topic were lost, because the proxy could not keep up with them. */
  dropped: [{ proxy: string; count: number }];
  strayReply: [StrayReply];
  /** What the broker said, after these calls had timed out, of why. */
  explained: [{ proxy: string; requestIds: readonly string[]; explanation: string }];
  /** A request with a known idempotency key was answered without being run. */
  replayed: [{ proxy: string; requestId: string }];
  /** The reply to another instance's call was stored as its result. */
  adopted: [{ proxy: string; requestId: string }];
  /** A new configuration is in use. */
  reloaded: [];
  /** A new configuration was refused, and the old one runs on. */
  reloadRejected: [{ problems: readonly string[] }];
}

export type BridgeEvents = EventEmitter<BridgeEventMap>;

/** Events whose listeners cannot harm a call: what one throws goes to `onError`, and not to whoever told of it. */
export function guardedEvents(onError: (error: unknown) => void): BridgeEvents {
  const events: EventEmitter = new EventEmitter();
  const emit = events.emit.bind(events);
  events.emit = (name, detail: unknown) => {
    try {
      return emit(name, detail);
    } catch (error) {
      onError(error);
      return true;
    }
  };
  return events as BridgeEvents;
}
