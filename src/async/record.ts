// The record of one async or keyed call, and how its outcome goes into it and comes out again.
import { digestOfParts } from '../proxy/digest.js';
import { faultReply } from '../proxy/fault-reply.js';
import { Fault } from '../proxy/fault.js';
import { emptyRecord, isSeveral, type HeaderValue, type Message } from '../proxy/message.js';
import { NOTE_NAMES, notesAsHeaders, notesIn } from '../proxy/stored-notes.js';
import { SOAP_CONTENT_TYPES, statusOf, type SoapVersion } from '../formats/soap.js';

/** 128 bits in base64url. A result's id is a slot and a secret, each of this length. */
export const TOKEN_LENGTH = 22;

export interface StoredResponse {
  readonly status: number;
  readonly contentType?: string;
  readonly headers: Readonly<Record<string, string | readonly string[]>>;
  readonly body: Buffer;
}

/** What another instance needs to turn a reply on the reply queue into this call's result. */
export interface Awaiting {
  readonly replyIds: readonly string[];
  readonly requestType?: string;
  readonly contentTypeProperty?: string;
  /** A `headerDigest` of each header of the request, to recognise those that the reply only copies. */
  readonly sentHeaders?: readonly string[];
  readonly maxBody: number;
  readonly maxBytes: number;
}

/** One call whose answer is stored. It holds nothing of the request but digests. */
export interface CallRecord {
  /** `sending` until the broker confirms, then `pending`, then `done`. */
  readonly state: 'sending' | 'pending' | 'done';
  /** The random half of its URL. */
  readonly secret: string;
  /** A digest of who may collect it. */
  readonly owner: string;
  /** Whose share of the store it counts towards. Absent if the call was begun by a release that has only format 1. */
  readonly account?: string;
  /** A digest of the request, where it has an idempotency key. */
  readonly fingerprint?: string;
  /** With a fingerprint, a `headerDigest` of each header in which a repeat must agree. */
  readonly comparedHeaders?: readonly string[];
  readonly requestId: string;
  readonly soap?: SoapVersion;
  /** Milliseconds. A record that is not done, and has less than this to live, is past its deadline. */
  readonly keepFor: number;
  readonly awaiting?: Awaiting;
  /** Present once the call is done, unless it is one-way. */
  readonly response?: StoredResponse;
}

/** As much of a digest as a finished record keeps. */
export const shortDigest = (digest: string): string => digest.slice(0, TOKEN_LENGTH);

/** Compares two digests, either of which may have been shortened. */
export const isSameDigest = (one = '', other = ''): boolean => shortDigest(one) === shortDigest(other);

/** Salted with the record's secret, since a header may hold a gateway's token. */
export const headerDigest = (secret: string, name: string, value: string): string =>
  digestOfParts([secret, name.toLowerCase(), value]).slice(0, 16);

/** `record`, ended with a reply, a fault, or nothing for a one-way call. */
export function finished(record: CallRecord, outcome: Message | Fault | undefined): CallRecord {
  const reply = outcome instanceof Fault ? faultReply(outcome, record.requestId, requestLike(record)) : outcome;
  return { ...record, state: 'done', awaiting: undefined, response: reply && storedResponse(reply) };
}

function storedResponse(reply: Message): StoredResponse {
  const withNotes = reply.notes ? { ...reply.headers, ...notesAsHeaders(reply.notes) } : reply.headers;
  const headers = emptyRecord<string | readonly string[]>();
  for (const name in withNotes) {
    const value = withNotes[name] as HeaderValue;
    headers[name] = isSeveral(value) ? value : String(value);
  }
  const { contentType, body } = reply;
  return { status: statusOf(reply), contentType, headers, body };
}

const isNote = (name: string) => NOTE_NAMES.has(name.toLowerCase());

export function replyOf({ status, contentType, headers: stored, body }: StoredResponse): Message {
  if (!Object.keys(stored).some(isNote)) return { status, contentType, headers: stored, body, kind: 'bytes' };
  const headers = Object.fromEntries(Object.entries(stored).filter(([name]) => !isNote(name)));
  return { status, contentType, headers, notes: notesIn(stored), body, kind: 'bytes' };
}

/** As much of the request as shapes its answer: its content type, and whether the caller speaks SOAP. */
export function requestLike({ soap, awaiting }: CallRecord): Message {
  const contentType = awaiting?.requestType ?? (soap && SOAP_CONTENT_TYPES[soap]);
  return { body: Buffer.alloc(0), kind: 'bytes', contentType, headers: soap ? { SOAPAction: '' } : {} };
}
