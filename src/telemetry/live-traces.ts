// Traces the next few calls of a proxy for an operator, and keeps those traces for a while.
import { Fault } from '../proxy/fault.js';
import type { Layer } from '../proxy/handler.js';
import { RecordedCall } from '../proxy/recording/recorded-call.js';
import type { Trace } from '../proxy/recording/trace.js';
import type { ObservedProxy } from './observed-proxy.js';

export const MOST_TRACED_CALLS = 20;
/** How many proxies may have traces at once. */
const MOST_PROXIES = 4;
/** How long calls are waited for, and how long after the same start their traces are kept. */
const WAITS_FOR = 5 * 60_000;
const KEPT_FOR = 15 * 60_000;

/** One operator's wish to see the next calls of a proxy, and what has come of it. */
export class Capture {
  readonly startedAt = Date.now();
  readonly keptUntil = this.startedAt + KEPT_FOR;
  /** In the order in which their calls ended. */
  readonly traces: Trace[] = [];
  waitsUntil = this.startedAt + WAITS_FOR;
  #taken = 0;

  constructor(
    readonly wanted: number,
    readonly expiry: NodeJS.Timeout,
  ) {}

  get isWaiting(): boolean {
    return this.#taken < this.wanted && Date.now() < this.waitsUntil;
  }

  get inProgress(): number {
    return this.#taken - this.traces.length;
  }

  take(call: RecordedCall): void {
    this.#taken++;
    void call.over.then(() => this.traces.push(call.trace()));
  }

  stopWaiting(): void {
    this.waitsUntil = 0;
  }
}

/** It lasts as long as its bridge, so a capture goes on through a reload. */
export class LiveTraces {
  /** Where it is set, every call of every proxy is traced and given to it. */
  onEveryCall: ((call: RecordedCall) => void) | undefined;
  readonly #captures = new Map<string, Capture>();

  layerFor({ name }: ObservedProxy): Layer {
    return (next) => (request, exchange) => {
      const capture = this.#captures.size > 0 ? this.#captures.get(name) : undefined;
      // A test request has a trace of its own.
      if (!(capture?.isWaiting || this.onEveryCall) || exchange.recording) return next(request, exchange);
      const call = new RecordedCall(name, exchange);
      capture?.take(call);
      this.onEveryCall?.(call);
      return call.run(next, request);
    };
  }

  captureOf(proxy: string): Capture | undefined {
    return this.#captures.get(proxy);
  }

  /** Replaces the proxy's earlier traces. Those of a proxy that is no longer among `running` make room. */
  start(proxy: string, calls: number, running: ReadonlyMap<string, unknown>): void {
    for (const name of this.#captures.keys()) if (name === proxy || !running.has(name)) this.discard(name);
    if (this.#captures.size >= MOST_PROXIES) {
      const others = [...this.#captures.keys()].join(', ');
      throw new Fault(
        'bad-request',
        'not-sent',
        `at most ${MOST_PROXIES} proxies can have traces; discard those of one of ${others}`,
      );
    }
    const expiry = setTimeout(() => this.discard(proxy), KEPT_FOR).unref();
    this.#captures.set(proxy, new Capture(calls, expiry));
  }

  discard(proxy: string): void {
    clearTimeout(this.#captures.get(proxy)?.expiry);
    this.#captures.delete(proxy);
  }
}
