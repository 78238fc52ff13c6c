// Streams a backend's response to the caller.
import { formatDuration } from '../../../proxy/durations.js';
import { BodyStart } from '../../../proxy/error-replies.js';
import { REQUEST_ID_HEADER } from '../../../proxy/exchange.js';
import { Fault } from '../../../proxy/fault.js';
import { NOTE_NAMES } from '../../../proxy/stored-notes.js';
import type { ResponseSink, ResponseControl } from './backend-client.js';
import type { ErrorStart } from './error-start.js';
import type { Relocated } from './locations.js';
import { headerIn, readHeaders, statedLength, writeHeaders } from '../headers.js';
import type { HttpCall } from '../inbound/http-call.js';
import { isCorsOverride, writeHead } from '../inbound/respond.js';

const END_OF_REPLY = 'end of the reply';

/** Passes a backend's response to the caller as it comes. From its start, the timeout applies only to silence. */
export class Relay implements ResponseSink {
  /** Resolves with the status once the head has been passed on. */
  readonly started: Promise<number>;
  /** Set for a response with a 5xx status. */
  error: ErrorStart | undefined;
  #onStart!: (status: number) => void;
  #control: ResponseControl | undefined;
  /** Bytes that the response says are still to come. */
  #left = Infinity;
  /** Server-sent events have no end of their own, so a caller that leaves them has not failed. */
  #isEventStream = false;

  constructor(
    private readonly call: HttpCall,
    private readonly relocated: (rawHeaders: string[]) => Relocated,
  ) {
    this.started = new Promise((resolve) => (this.#onStart = resolve));
  }

  start(status: number, rawHeaders: string[], control: ResponseControl): void {
    const { response, exchange } = this.call;
    const isDropped = (name: string) =>
      name === 'x-request-id' || NOTE_NAMES.has(name) || isCorsOverride(name, response);
    const relocated = this.relocated(rawHeaders);
    const headers = writeHeaders(readHeaders(relocated.rawHeaders, isDropped), () => false);
    const type = headerIn(rawHeaders, 'content-type');
    const length = statedLength(status, rawHeaders);
    headers.push(REQUEST_ID_HEADER, exchange.id);
    if (type !== undefined) headers.push('Content-Type', type);
    if (length !== undefined) headers.push('Content-Length', length);
    exchange.finish();
    writeHead(response, status, headers, relocated.notes);
    if (length === undefined) response.flushHeaders();
    this.#control = control;
    this.#left = Number(length ?? Infinity);
    this.#isEventStream = length === undefined && /^text\/event-stream/i.test(type ?? '');
    if (status >= 500) this.error = { status, rawHeaders, excerpt: new BodyStart() };
    this.#onStart(status);
  }

  write(chunk: Buffer): boolean {
    const { response } = this.call;
    this.error?.excerpt.add(chunk);
    this.#left -= chunk.length;
    if (this.#left === 0) {
      response.end(chunk);
      return true;
    }
    const wantsMore = response.write(chunk);
    // A pipelined response can emit `drain` from inside undici's parser, which must not be entered twice.
    if (!wantsMore) response.once('drain', () => process.nextTick(() => this.#control?.resume()));
    return wantsMore;
  }

  /**
   * Sees the response to its end, given the backend's. If the body does not arrive whole, the caller's connection is
   * cut, so that half never passes for all, and this rejects with a Fault that no layer may repeat.
   */
  async follow(whole: Promise<void>): Promise<void> {
    const { response, exchange } = this.call;
    // Most are whole by now, and need no watching.
    if (response.writableEnded) return;
    const fail = (fault: Fault) => this.#control?.fail(fault);
    const onCancelled = () => fail(exchange.abortFault('sent', END_OF_REPLY));
    response.setTimeout(exchange.timeout, () => {
      fail(this.#silenceFault());
      response.destroy();
    });
    if (response.destroyed || exchange.aborted) onCancelled();
    else exchange.onAbort(onCancelled);
    try {
      await whole;
      response.end();
    } catch (thrown) {
      // The caller has every byte that was promised, and may have left before the backend's end was noticed.
      if (response.writableEnded) return;
      const { kind, message, cause, facts } = Fault.from(thrown);
      const isEndedByCaller = this.#isEventStream && kind === 'cancelled' && exchange.aborted === 'caller-left';
      response.destroy();
      if (!isEndedByCaller) throw new Fault(kind, 'sent', message, cause, undefined, facts);
    }
  }

  /** A response that is waiting to drain has paused the backend, so the silence is then the caller's. */
  #silenceFault(): Fault {
    const { response, exchange } = this.call;
    const time = formatDuration(exchange.timeout);
    if (response.writableNeedDrain)
      return new Fault('cancelled', 'sent', `the caller took no more of the reply for ${time}`);
    const detail = `the backend began its reply, and then sent no more of it for ${time}`;
    return new Fault('timeout', 'sent', detail).with({ awaited: END_OF_REPLY });
  }
}
