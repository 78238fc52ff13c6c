// The forms in which webhooks are signed with HMAC-SHA256: GitHub's, Stripe's and that of Standard Webhooks.
import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Signing } from '../../config/schema/security.js';

/** What a form may sign besides the body, as it is written in the headers. */
export interface Stamp {
  readonly id?: string;
  /** Seconds since 1970. */
  readonly timestamp?: string;
}

interface Form {
  /** The parts of the stamp that are signed, in order. Each is followed by a dot, and the last by the body. */
  readonly signs: readonly (keyof Stamp)[];
  readonly encoding: 'hex' | 'base64';
  /** What a request must have, for the error of one that does not. */
  readonly shape: string;
  keyOf(secret: string): Buffer;
  /** Signatures of other versions, such as Stripe's `v0`, are left out. */
  read(headers: IncomingHttpHeaders): Stamp & { readonly signatures: readonly string[] };
  write(stamp: Required<Stamp>, signatures: readonly string[]): Record<string, string>;
}

/** What follows `label` in each item of a header that has it. */
function labelled(label: string, header: string | string[] | undefined, separator: string | RegExp): string[] {
  const items = String(header ?? '').split(separator);
  return items.flatMap((item) => (item.trim().startsWith(label) ? item.trim().slice(label.length) : []));
}

export const FORMS: Record<Signing['form'], Form> = {
  github: {
    signs: [],
    encoding: 'hex',
    shape: 'X-Hub-Signature-256: sha256=<hex>',
    keyOf: (secret) => Buffer.from(secret),
    read: (headers) => ({ signatures: labelled('sha256=', headers['x-hub-signature-256'], ',') }),
    write: (_stamp, [signature]) => ({ 'X-Hub-Signature-256': `sha256=${signature}` }),
  },
  stripe: {
    signs: ['timestamp'],
    encoding: 'hex',
    shape: 'Stripe-Signature: t=<seconds>,v1=<hex>',
    // Stripe's secrets also start with `whsec_`, but are used as they are written.
    keyOf: (secret) => Buffer.from(secret),
    read: ({ 'stripe-signature': header }) => ({
      timestamp: labelled('t=', header, ',')[0],
      signatures: labelled('v1=', header, ','),
    }),
    write: ({ timestamp }, signatures) => ({
      'Stripe-Signature': [`t=${timestamp}`, ...signatures.map((signature) => `v1=${signature}`)].join(','),
    }),
  },
  standard: {
    signs: ['id', 'timestamp'],
    encoding: 'base64',
    shape: 'webhook-id, webhook-timestamp: <seconds> and webhook-signature: v1,<base64>',
    keyOf: (secret) => Buffer.from(secret.replace(/^whsec_/, ''), 'base64'),
    read: (headers) => ({
      id: headers['webhook-id']?.toString(),
      timestamp: headers['webhook-timestamp']?.toString(),
      // Node joins repeated headers with a comma and a space.
      signatures: labelled('v1,', headers['webhook-signature'], /,? /),
    }),
    write: ({ id, timestamp }, signatures) => ({
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': signatures.map((signature) => `v1,${signature}`).join(' '),
    }),
  },
};

/** A body's signature by each of the secrets. */
export function signaturesOf({ form, secret: secrets }: Signing, stamp: Stamp, body: Buffer): string[] {
  const rules = FORMS[form];
  const start = rules.signs.map((part) => `${stamp[part]}.`).join('');
  // Node gives and takes the bytes of a header as Latin-1.
  return secrets.map((secret) =>
    createHmac('sha256', rules.keyOf(secret)).update(start, 'latin1').update(body).digest(rules.encoding),
  );
}

/** The headers that sign a body now. Only the standard form uses `id`. */
export function signatureHeaders(signing: Signing, id: string, body: Buffer): Record<string, string> {
  const stamp = { id, timestamp: String(Math.floor(Date.now() / 1000)) };
  return FORMS[signing.form].write(stamp, signaturesOf(signing, stamp, body));
}
