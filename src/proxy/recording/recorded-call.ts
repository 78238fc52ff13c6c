// Records one call through a proxy, from its request to its reply, and makes a trace of that.
import { deferred } from '../deferred.js';
import type { Exchange } from '../exchange.js';
import { Fault } from '../fault.js';
import type { Handler } from '../handler.js';
import type { Message } from '../message.js';
import type { Outcome } from '../outcome.js';
import { spellingsOf } from '../secrets.js';
import { concealed } from './concealing.js';
import { summaryOfRequest } from './details.js';
import { Ledger } from './ledger.js';
import { Recording } from './recording.js';
import type { Trace } from './trace.js';

export class RecordedCall {
  readonly #over = deferred<void>();
  /** Resolves once the call has ended, and so have the copies that it sent. */
  readonly over = this.#over.promise;
  readonly #time = Date.now();
  readonly #ledger = new Ledger(this.#over.resolve);
  readonly #recording: Recording;

  constructor(
    proxy: string,
    private readonly exchange: Exchange,
  ) {
    this.#recording = new Recording(this.#ledger, 'proxy', proxy);
  }

  /** Makes the call. It ends as it would have with no trace. */
  async run(handler: Handler, request: Message): Promise<Outcome> {
    const recording = this.#recording;
    recording.addMessage('request', summaryOfRequest(request), request);
    this.exchange.recording = recording;
    try {
      const outcome = await handler(request, this.exchange);
      recording.addReplies('reply', outcome.replies);
      recording.close();
      return outcome;
    } catch (error) {
      recording.close(Fault.from(error));
      throw error;
    }
  }

  /** Secrets are hidden only now, since a late step may show that an earlier value was one. */
  trace(): Trace {
    const { id: requestId, secrets } = this.exchange;
    const known = [...this.#ledger.secrets].flatMap(spellingsOf);
    const trace = { requestId, time: this.#time, ...concealed(this.#recording.section, [...known, ...secrets.all()]) };
    if (this.#ledger.hasOverflowed)
      trace.entries.push({ type: 'note', text: 'the trace is full, so parts are missing' });
    return trace;
  }
}
