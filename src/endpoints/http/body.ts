// Reads an HTTP body into memory, within its limit and the memory budget.
import type { IncomingMessage } from 'node:http';
import type { Exchange } from '../../proxy/exchange.js';
import { Fault, tooLarge } from '../../proxy/fault.js';
import type { Lease } from '../../proxy/memory/budget.js';
import { noteCopiedChunk } from '../../proxy/memory/garbage.js';

const EMPTY = Buffer.alloc(0);
/** After so many bytes, Content-Length is trusted and one buffer is made. Smaller bodies are joined at their end. */
const TRUSTED_AFTER = 262_144;

/** Gathers a body's chunks. A large one of known length gets one buffer, so that it is never in memory twice. */
export class BodyBuffer {
  length = 0;
  #chunks: Buffer[] = [];
  #whole: Buffer | undefined;
  /** Whether `roomFor` has asked for the whole declared length. */
  #hasRoomForWhole = false;

  constructor(
    private readonly declared: number,
    private readonly memory: Lease | undefined,
  ) {}

  /** How much more memory it takes to add this chunk. */
  roomFor({ length }: Buffer): number {
    if (this.#hasRoomForWhole) return 0;
    return this.#becomesWholeWith(length) ? this.declared - this.length : length;
  }

  add(chunk: Buffer): void {
    if (this.#hasRoomForWhole) {
      chunk.copy((this.#whole ??= this.#makeWhole()), this.length);
      noteCopiedChunk(chunk.length, this.memory?.budget.fullness ?? 0);
    } else {
      this.#chunks.push(chunk);
      // The one buffer is made with the next chunk, which does not come while the call waits for room.
      this.#hasRoomForWhole = this.#becomesWholeWith(chunk.length);
    }
    this.length += chunk.length;
  }

  /** Gives the body, and keeps nothing. */
  take(): Buffer {
    const whole = this.#whole;
    const chunks = this.#chunks.splice(0);
    this.#whole = undefined;
    return whole?.subarray(0, this.length) ?? (chunks.length > 1 ? Buffer.concat(chunks) : (chunks[0] ?? EMPTY));
  }

  #makeWhole(): Buffer {
    const whole = Buffer.allocUnsafe(this.declared);
    let at = 0;
    for (const earlier of this.#chunks.splice(0)) at += earlier.copy(whole, at);
    return whole;
  }

  #becomesWholeWith(bytes: number): boolean {
    return this.length + bytes > TRUSTED_AFTER && this.length + bytes < this.declared;
  }
}

/** Reads a request's body within `limit` and the deadline, and counts it in `memory`. */
export function readBody(request: IncomingMessage, limit: number, memory: Lease, exchange: Exchange): Promise<Buffer> {
  if (exchange.aborted) return Promise.reject(cutShort(exchange));
  if (request.readableEnded) return alreadyRead(request);
  const body = new BodyBuffer(Number(request.headers['content-length'] ?? 0), memory);
  // The listeners last as long as the request, and must not keep the promise, and with it the body, for that long.
  let pending: { resolve(body: Buffer): void; reject(fault: Fault): void } | undefined;
  const settle = (fault?: Fault) => {
    const whole = body.take();
    if (fault) pending?.reject(fault);
    else pending?.resolve(whole);
    pending = undefined;
  };
  const onData = (chunk: Buffer) => {
    if (!pending) return;
    const room = body.roomFor(chunk);
    if (body.length + chunk.length > limit) return settle(tooLarge(limit));
    if (room > 0 && !memory.hasRoom(room)) return settle(memory.full(room, 'not-sent'));
    memory.add(room);
    body.add(chunk);
  };
  const onError = () => settle(new Fault('cancelled', 'not-sent', 'the caller left before its request was whole'));
  request.on('data', onData).on('end', settle).on('error', onError);
  exchange.onAbort(() => pending && settle(cutShort(exchange)));
  return new Promise((resolve, reject) => (pending = { resolve, reject }));
}

function cutShort(exchange: Exchange): Fault {
  const fault = exchange.abortFault('not-sent', 'whole request');
  return fault.kind === 'timeout' ? new Fault('slow-request', 'not-sent', fault.message) : fault;
}

/** The body that an app's own parser has read first. Only raw bytes will do, since parsed JSON has lost digits. */
function alreadyRead(request: IncomingMessage & { body?: unknown }): Promise<Buffer> {
  if (Buffer.isBuffer(request.body) && !request.headers['content-encoding']) return Promise.resolve(request.body);
  if (!hasBody(request)) return Promise.resolve(EMPTY);
  const detail = 'the body was read by earlier middleware; mount the bridge before any body parser';
  return Promise.reject(new Fault('internal', 'not-sent', detail));
}

export function hasBody({ headers }: IncomingMessage): boolean {
  return headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0;
}
