// Keeps the start of a backend's error reply, to show to operators.
import { brotliDecompressSync, constants, unzipSync } from 'node:zlib';
import type { CallSecrets } from './call-secrets.js';
import type { ErrorReply } from './fault.js';
import { headerOf, type Message } from './message.js';
import { statusOf } from '../formats/soap.js';
import { textOf } from '../formats/text.js';

/** What operators are shown of a backend's error. */
export interface BackendError {
  readonly status: number;
  /** The start of its body, with credentials hidden. */
  readonly text: string;
  /** Where the step that called it is written. */
  readonly step?: string;
}

const EXCERPT_BYTES = 4096;
const LARGEST_INFLATED = 2 ** 20;

/** The start of a body that is not otherwise kept. */
export class BodyStart {
  body = Buffer.alloc(0);
  #onFull!: () => void;
  readonly full = new Promise<void>((resolve) => (this.#onFull = resolve));

  add(chunk: Buffer): void {
    const room = EXCERPT_BYTES - this.body.length;
    if (room > 0) this.body = Buffer.concat([this.body, chunk.subarray(0, room)]);
    if (chunk.length >= room) this.#onFull();
  }
}

export function backendErrorOf({ reply, request, step }: ErrorReply, secrets: CallSecrets): BackendError {
  return { status: statusOf(reply), text: secrets.hide(textOfError(reply, EXCERPT_BYTES), request).trim(), step };
}

/** The body of an error reply as text, up to so many bytes. It never throws, whatever a backend has sent. */
export function textOfError(reply: Message, mostBytes = Infinity): string {
  const body = inflated(reply, mostBytes).subarray(0, mostBytes);
  try {
    return textOf({ ...reply, body });
  } catch {
    // The cut may have split a character.
    return body.includes(0) ? '(its body is not text)' : body.toString();
  }
}

/** As much as the start of a compressed body gives. */
function inflated({ body, headers }: Message, mostBytes: number): Buffer {
  const encoding = headerOf(headers, 'Content-Encoding');
  if (encoding === undefined) return body;
  const [inflate, finishFlush] = /^br/i.test(encoding)
    ? [brotliDecompressSync, constants.BROTLI_OPERATION_FLUSH]
    : [unzipSync, constants.Z_SYNC_FLUSH];
  try {
    return inflate(body.subarray(0, mostBytes), { finishFlush, maxOutputLength: LARGEST_INFLATED });
  } catch {
    return body;
  }
}
