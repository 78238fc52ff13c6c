// Writes the HTTP responses for a stored call: 202 while it is pending, and then its answer.
import { mountOf } from '../endpoints/http/inbound/caller-address.js';
import type { HttpCall } from '../endpoints/http/inbound/http-call.js';
import { respond, respondAccepted } from '../endpoints/http/inbound/respond.js';
import { RESULT_HEADER, resultsPath } from '../endpoints/http/result-names.js';
import { replyOf, type CallRecord } from './record.js';

/** 202, with where to collect the result. */
export function answerPending({ request, response }: HttpCall, proxy: string, slot: string, record: CallRecord): void {
  const location = `${mountOf(request)}${resultsPath(proxy)}/${slot}${record.secret}`;
  const body = Buffer.from(JSON.stringify({ state: 'pending', location, requestId: record.requestId }));
  const headers = { Location: location, 'Retry-After': 1, 'Cache-Control': 'no-store', [RESULT_HEADER]: 'pending' };
  respond(response, { status: 202, body, kind: 'text', contentType: 'application/json', headers }, record.requestId);
}

/** The answer that the first caller would have had by waiting. */
export function answerDone({ response }: HttpCall, { response: stored, requestId }: CallRecord): void {
  if (stored) respond(response, replyOf(stored), requestId);
  else respondAccepted(response, requestId);
}
