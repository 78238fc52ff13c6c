// SHA-256 digests of secrets and of requests.
import { createHash, hash } from 'node:crypto';

/** To copy what fits in here costs less than to make a Hash object. */
const scratch = Buffer.alloc(4096);

/** Secrets are looked up by digest, so that the time it takes says nothing about them. */
export const digestOf = (secret: string | Buffer): string => hash('sha256', secret, 'base64url');

/** One digest for some values and a body. Stored results hold these, so the method must not change. */
export function digestOfParts(parts: readonly unknown[], body?: Buffer): string {
  const text = JSON.stringify(parts);
  if (!body) return digestOf(text);
  const length = Buffer.byteLength(text) + body.length;
  if (length > scratch.length) return createHash('sha256').update(text).update(body).digest('base64url');
  scratch.set(body, scratch.write(text));
  return digestOf(scratch.subarray(0, length));
}
