// Verifies the signature of a webhook.
import type { IncomingHttpHeaders } from 'node:http';
import type { CallerAuth } from '../../../config/schema/security.js';
import { digestOf } from '../../../proxy/digest.js';
import { formatDuration } from '../../../proxy/durations.js';
import { Fault } from '../../../proxy/fault.js';
import { FORMS, signaturesOf } from '../signatures.js';

/** As in Stripe's libraries and those of Standard Webhooks. */
const DEFAULT_TOLERANCE = 300_000;

const refusal = (reason: string) => new Fault('unauthorized', 'not-sent', `the signature is refused: ${reason}`);

/** Throws a Fault unless one of the secrets has signed `body`, which is as it came, compressed or not. */
export function verifySignature(
  hmac: NonNullable<CallerAuth['hmac']>,
  headers: IncomingHttpHeaders,
  body: Buffer,
): void {
  const form = FORMS[hmac.form];
  const { signatures, ...stamp } = form.read(headers);
  const isWhole = signatures.length > 0 && form.signs.every((part) => stamp[part]);
  if (!isWhole || !/^\d{1,15}$/.test(stamp.timestamp ?? '0')) throw refusal(`the request needs ${form.shape}`);

  const expected = new Set(signaturesOf(hmac, stamp, body).map(digestOf));
  if (!signatures.some((signature) => expected.has(digestOf(signature)))) {
    throw refusal('it was made with another secret, or for another body');
  }

  if (stamp.timestamp === undefined) return;
  const { tolerance = DEFAULT_TOLERANCE } = hmac;
  const age = (Math.floor(Date.now() / 1000) - Number(stamp.timestamp)) * 1000;
  if (Math.abs(age) <= tolerance) return;
  const when = `${formatDuration(Math.abs(age))} in the ${age > 0 ? 'past' : 'future'}`;
  throw refusal(`its timestamp is ${when}, and the tolerance is ${formatDuration(tolerance)}`);
}
