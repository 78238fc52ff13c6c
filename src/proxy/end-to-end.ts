// The kinds of header that Replyway tells apart by name.
import { memoize } from './memoize.js';

/** Headers that describe one connection or one body's framing. They cross no hop. */
const HOP_BY_HOP = new Set([
  'connection',
  'content-length',
  'content-type',
  'expect',
  'host',
  'http2-settings',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]);

/** A pattern for any of these header names, each of which may itself be a pattern. */
const anyOf = (...names: string[]) => new RegExp(`^(${names.join('|')})$`);

const CREDENTIALS = anyOf(
  '(proxy-)?authorization',
  '(set-)?cookie2?',
  '(x-)?api-?key',
  'x-(auth|access|csrf|xsrf|amz-security|forwarded-access)-token',
  'x-(forwarded|original)-authorization',
  // What gateways take from their callers, or add for the backend.
  'x-jwt-assertion',
  'ocp-apim-subscription-key',
  'x-functions-key',
  'x-ms-token-.+-token',
  'x-amzn-oidc-(accesstoken|data)',
  'x-goog-(api-key|iap-jwt-assertion)',
  'cf-access-(jwt-assertion|client-secret)',
  'x-auth-request-access-token',
  'x-forwarded-id-token',
  'x-(ibm-)?client-secret',
  'x-gravitee-api-key',
  'x-pomerium-jwt-assertion',
  'x-vault-token',
);

/** Balancers, gateways and tracers add these, mostly with another value for each request. */
const OF_TRANSIT = [
  // Traces and request ids.
  'trace(parent|state)|baggage|b3|x-b3-.+|uber-trace-id|sentry-trace|newrelic|elastic-apm-traceparent|sw8.*',
  'x-(datadog|instana|ot|dynatrace).*|x-cloud-trace-context|x-azure-(ref|socketip|clientip|requestchain)|cf-ray|x-amz-cf-id',
  '(.+-)?(request|correlation|trace|span)-?id|activityid|request-context|postman-token|x-(request|queue)-start',
  'x-arr-log-id|x-varnish|x-unique-id|x-timer|x-vercel-id|cdn-loop',
  // Retries and deadlines.
  '(.+-)?(retry|retries|attempt)(-(count|number|num|attempt))?|amz-sdk-(request|invocation-id)|x-stainless-.+',
  'x-envoy-(expected-rq-timeout-ms|is-timeout-retry|decorator-operation|external-address|internal)',
  // The way that the request took.
  'via|forwarded|x-(original-)?forwarded-for|x-forwarded-server|x-(real|client)-ip|x-(real|client)-port',
  '(cf-connecting|true-client|fastly-client)-ip|cloudfront-viewer-address',
];
const TRANSIT = anyOf(...OF_TRANSIT);

/** These say neither who calls nor what is asked, and may differ between two tries at one request. */
const INCIDENTAL = anyOf(
  ...OF_TRANSIT,
  'prefer|idempotency-key|replyway-timeout|x-forwarded-(port|proto|scheme|ssl)|x-scheme',
  // What clients add by themselves.
  'user-agent|accept(-(charset|encoding|language))?|content-encoding|cache-control|pragma|priority|date|origin|referer|dnt',
  'sec-(fetch|ch)-.+|x-requested-with',
);

export function isHopByHop(lowerCaseName: string): boolean {
  return HOP_BY_HOP.has(lowerCaseName);
}

/** Such a header may pass from HTTP to HTTP, but never goes onto a queue or into a log. */
export const isCredential = memoize((lowerCaseName) => CREDENTIALS.test(lowerCaseName));

/** Such a header tells of one request's journey, and not of what it asks. */
export const isOfTransit = memoize((lowerCaseName) => TRANSIT.test(lowerCaseName));

export const isIncidental = memoize((lowerCaseName) => INCIDENTAL.test(lowerCaseName));
