// What is kept of a SOAP request, so that any answer to it can be one that its caller reads.
import type { IncomingMessage } from 'node:http';
import { waitAtMost } from '../../../proxy/durations.js';
import type { Fault } from '../../../proxy/fault.js';
import type { Message } from '../../../proxy/message.js';
import { SCANNED_BYTES } from '../../../formats/start-tags.js';
import { addressedTo, addressingOf, assertAnswersInPlace, type Addressing } from '../../addressing.js';

const SOAP_TYPE = /^\s*(text\/xml|application\/soap\+xml|multipart\/related)/i;

/** How long a fault waits for the start of a request that is still on its way. */
const LONGEST_WAIT_FOR_START = 1000;

const addressings = new WeakMap<IncomingMessage, Addressing>();

/** The reply, related to its request if the caller uses WS-Addressing. */
export const addressed = (reply: Message, request: IncomingMessage): Message =>
  addressedTo(addressings.get(request), reply);

/** A request whose content type is one of SOAP's. It keeps the start of the body, whoever reads or streams that. */
export class SoapCaller {
  #chunks: Buffer[] = [];
  #length = 0;
  #onEnough: (() => void) | undefined;

  static of(request: IncomingMessage): SoapCaller | undefined {
    return SOAP_TYPE.test(request.headers['content-type'] ?? '') ? new SoapCaller(request) : undefined;
  }

  /** Watches what the parser pushes. A `data` listener would start the stream before its reader is there. */
  private constructor(private readonly request: IncomingMessage) {
    const push = request.push.bind(request);
    request.push = (chunk: Buffer | null) => {
      if (chunk && this.#length < SCANNED_BYTES) {
        this.#chunks.push(chunk);
        this.#length += chunk.length;
      }
      if (!chunk || this.#length >= SCANNED_BYTES) this.#onEnough?.();
      return push(chunk);
    };
  }

  /** Notes what the answer will need of the request. */
  note(message: Message): void {
    this.#chunks = [];
    this.#length = SCANNED_BYTES;
    const addressing = addressingOf(message);
    if (addressing) addressings.set(this.request, addressing);
  }

  /** Throws a Fault if the request that was noted wants its answer at another address. */
  refuseReplyAddress(): void {
    const addressing = addressings.get(this.request);
    if (addressing) assertAnswersInPlace(addressing);
  }

  /** `head` with the start of its body, for a request that failed before it was read whole. A refusal does not wait. */
  async withStart(head: Message, fault: Fault): Promise<Message> {
    const { request } = this;
    const isHeldBack = request.headers.expect !== undefined && this.#length === 0;
    if (fault.status >= 500 && this.#length < SCANNED_BYTES && !request.complete && !request.destroyed && !isHeldBack) {
      request.resume();
      await waitAtMost(LONGEST_WAIT_FOR_START, new Promise<void>((resolve) => (this.#onEnough = resolve)));
    }
    const message = { ...head, body: Buffer.concat(this.#chunks) };
    this.note(message);
    return message;
  }
}
