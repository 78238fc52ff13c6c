// SHA-256 digests of secrets and of requests.
import { createHash } from 'node:crypto';

/** Secrets are looked up by digest, so that the time it takes says nothing about them. */
export const digestOf = (secret: string | Buffer): string => createHash('sha256').update(secret).digest('base64url');

/** One digest for some values and a body. Stored results hold these, so the method must not change. */
export function digestOfParts(parts: readonly unknown[], body?: Buffer): string {
  const hash = createHash('sha256').update(JSON.stringify(parts));
  return (body ? hash.update(body) : hash).digest('base64url');
}
