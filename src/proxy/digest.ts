import { createHash } from 'node:crypto';

/** Secrets are looked up by digest, so that the time it takes says nothing about them. */
export const digestOf = (secret: string | Buffer): string => createHash('sha256').update(secret).digest('base64url');
