// The two forms in which a record is stored. Records outlive a release, so every later one must still open both.
// docs/maintainers/stored-formats.md describes them.
import { Fault } from '../proxy/fault.js';
import { shortDigest, type CallRecord, type StoredResponse } from './record.js';

interface Format1 extends Omit<CallRecord, 'response'> {
  readonly format: number;
  readonly response?: Omit<StoredResponse, 'body'> & { readonly body: string };
}

/** The first line of format 2. It has `0` where a value is absent, and ends early for a one-way call. */
type Format2 = [
  format: number,
  secret: string,
  owner: string,
  fingerprint: string | 0,
  comparedHeaders: readonly string[] | 0,
  requestId: string,
  status?: number,
  contentType?: string | 0,
  headers?: StoredResponse['headers'],
];

const laterFormat = () =>
  new Fault('overloaded', 'unknown', 'a later release of the bridge stored this result, and must serve it');

/** Format 1 is JSON, with the body in base64. It can hold a call in any state. */
export function toFormat1({ response, ...rest }: CallRecord): string {
  const stored: Format1 = {
    format: 1,
    ...rest,
    response: response && { ...response, body: response.body.toString('base64') },
  };
  return JSON.stringify(stored);
}

export function fromFormat1(text: string): CallRecord {
  const { format, response, ...rest } = JSON.parse(text) as Format1;
  if (format !== 1) throw laterFormat();
  return { ...rest, response: response && { ...response, body: Buffer.from(response.body, 'base64') } };
}

/** Format 2 is this line, followed by the body as it is. It holds only what a finished call still needs. */
export function format2Head({ secret, owner, fingerprint, comparedHeaders, requestId, response }: CallRecord): string {
  const shortFingerprint = fingerprint === undefined ? 0 : shortDigest(fingerprint);
  const head: Format2 = [2, secret, shortDigest(owner), shortFingerprint, comparedHeaders ?? 0, requestId];
  if (response) head.push(response.status, response.contentType ?? 0, response.headers);
  return `${JSON.stringify(head)}\n`;
}

/** `separateBody` is for a store that keeps a large body apart from its head. */
export function fromFormat2(bytes: Buffer, separateBody?: Buffer): CallRecord {
  if (bytes.toString('latin1', 0, 3) !== '[2,') throw laterFormat();
  const bodyStart = bytes.indexOf('\n') + 1;
  const head = JSON.parse(bytes.toString('utf8', 0, bodyStart)) as Format2;
  const [, secret, owner, fingerprint, comparedHeaders, requestId, status, contentType, headers = {}] = head;
  const body = separateBody ?? bytes.subarray(bodyStart);
  return {
    state: 'done',
    secret,
    owner,
    fingerprint: present(fingerprint),
    comparedHeaders: present(comparedHeaders),
    requestId,
    // Only an unfinished call needs it.
    keepFor: 0,
    response: status === undefined ? undefined : { status, contentType: present(contentType), headers, body },
  };
}

const present = <Value>(value: Value | 0): Value | undefined => (value === 0 ? undefined : value);
