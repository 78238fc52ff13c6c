import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { Fault, reasonOf } from '../../proxy/fault.js';

const EMPTY = Buffer.alloc(0);

export function tooLarge(limit: number): Fault {
  return new Fault('too-large', 'not-sent', `the body is over the limit of ${limit} bytes`);
}

/** Reads a request's body, calling `hold` with the size of each part. `hold` may throw a Fault to stop the reading. */
export function readBody(request: IncomingMessage, limit: number, hold: (bytes: number) => void): Promise<Buffer> {
  if (request.readableEnded) return alreadyRead(request);
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    const onData = (chunk: Buffer) => {
      try {
        if ((length += chunk.length) > limit) throw tooLarge(limit);
        hold(chunk.length);
        chunks.push(chunk);
      } catch (error) {
        request.off('data', onData);
        chunks.length = 0;
        reject(Fault.from(error));
      }
    };
    request.on('data', onData);
    request.on('end', () => resolve(chunks.length > 1 ? Buffer.concat(chunks.splice(0)) : (chunks[0] ?? EMPTY)));
    request.on('error', () =>
      reject(new Fault('cancelled', 'not-sent', 'the caller left before its request was whole')),
    );
  });
}

/** In a user's own app, a body parser may have run first. Only the very bytes will do: parsed JSON has lost digits. */
function alreadyRead(request: IncomingMessage & { body?: unknown }): Promise<Buffer> {
  if (Buffer.isBuffer(request.body) && !request.headers['content-encoding']) return Promise.resolve(request.body);
  if (!hasBody(request)) return Promise.resolve(EMPTY);
  const detail = 'the body was read by earlier middleware; mount the bridge before any body parser';
  return Promise.reject(new Fault('internal', 'not-sent', detail));
}

export function hasBody({ headers }: IncomingMessage): boolean {
  return headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0;
}

const DECOMPRESSORS = new Map([
  ['gzip', promisify(zlib.gunzip)],
  ['x-gzip', promisify(zlib.gunzip)],
  ['deflate', promisify(zlib.inflate)],
  ['br', promisify(zlib.brotliDecompress)],
]);

/** Undoes a Content-Encoding. It stops at `limit`, so that a small bomb costs no more than a large body. */
export async function decompress(body: Buffer, contentEncoding: string, limit: number): Promise<Buffer> {
  const encoding = contentEncoding.trim().toLowerCase();
  if (encoding === 'identity' || encoding === '' || body.length === 0) return body;
  const decompressor = DECOMPRESSORS.get(encoding);
  if (!decompressor) {
    throw new Fault(
      'unsupported-media',
      'not-sent',
      `the Content-Encoding ${JSON.stringify(encoding)} is not gzip, deflate or br`,
    );
  }
  try {
    return await decompressor(body, { maxOutputLength: limit });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(limit);
    throw new Fault('bad-request', 'not-sent', `the body is not valid ${encoding}: ${reasonOf(error)}`);
  }
}
