// The test request that an operator sends from the console.
import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { parameterNames } from '../config/route-patterns.js';
import type { HttpSource } from '../config/schema/http-endpoints.js';
import { headerName, httpMethod } from '../config/schema/values.js';
import { credentialHeaders } from '../config/logins.js';
import { replySet } from '../endpoints/http/inbound/reply-sets.js';
import { Routes } from '../endpoints/http/routes.js';
import { waitAtMost } from '../proxy/durations.js';
import { Exchange, REQUEST_ID_HEADER, requestIdOf } from '../proxy/exchange.js';
import { problemDetails } from '../proxy/fault-reply.js';
import { Fault } from '../proxy/fault.js';
import { headerOf, withHeaders, type HttpDetails, type Message, type Payload } from '../proxy/message.js';
import { RecordedCall } from '../proxy/recording/recorded-call.js';
import { asDeclared, asText, mediaTypeOf } from '../formats/text.js';
import type { ProxyView } from './view.js';

export const testRequest = z.strictObject({
  body: z.string().default(''),
  contentType: z.string().default('text/plain'),
  headers: z.record(headerName, z.string()).default({}),
  method: httpMethod.optional(),
  path: z.string().optional(),
});

/** A copy that a step sent may outlast the call. After this long, the trace shows it as still running. */
const WAIT_FOR_COPIES = 1000;

type TestRequest = z.output<typeof testRequest>;

/** Runs a real request through a proxy, from just behind its inbound endpoint, and traces it. */
export async function sendTestRequest(proxy: ProxyView, test: TestRequest): Promise<object> {
  const { name, definition } = proxy.context;
  const { from, timeout } = definition;
  if ('schedule' in from) {
    throw new Fault(
      'bad-request',
      'not-sent',
      'a proxy on a schedule takes no test request, which could overlap a run',
    );
  }
  const requestId = requestIdOf(test.headers);
  const leftOut = ['Content-Type', ...('http' in from ? credentialHeaders(from.auth) : [])];
  const request: Message = {
    ...payloadOf(test, 'http' in from),
    headers: withHeaders(test.headers, {
      ...Object.fromEntries(leftOut.map((name) => [name, undefined])),
      [REQUEST_ID_HEADER]: requestId,
    }),
    http: 'http' in from ? httpDetailsOf(from, test) : undefined,
  };
  const exchange = new Exchange(requestId, timeout, { oneWay: !('http' in from) && proxy.flow.oneWay });
  const call = new RecordedCall(name, exchange);
  const outcome = await call.run(proxy.handler, request).then(
    ({ replies, expectedReplies }) => {
      const expected = replies.length === 0 ? 0 : expectedReplies;
      return JSON.parse(replySet(replies.map(readable), expected).body.toString()) as object;
    },
    (error) => ({ fault: problemDetails(Fault.from(error), requestId) }),
  );
  exchange.finish();
  const milliseconds = Math.round((performance.now() - exchange.startedAt) * 10) / 10;
  await waitAtMost(WAIT_FOR_COPIES, call.over);
  return { requestId, milliseconds, ...outcome, trace: call.trace() };
}

/**
 * What was typed, as the kind of message that a real caller's would be. It is UTF-8, so a content type or an XML
 * declaration that names another charset is corrected.
 */
function payloadOf(test: TestRequest, isHttp: boolean): Payload {
  const contentType = (headerOf(test.headers, 'Content-Type') ?? test.contentType) || undefined;
  const body = Buffer.from(test.body);
  const isText = contentType === undefined ? !isHttp : mediaTypeOf(contentType).isText;
  return isText ? asText({ body, kind: 'text', contentType }) : { body, kind: 'bytes', contentType };
}

/** A reply whose bytes are not the text that it declares is shown as bytes. One that declares nothing may be text. */
function readable(reply: Message): Message {
  if (reply.contentType === undefined && isUtf8(reply.body)) return { ...reply, kind: 'text' };
  try {
    return { ...reply, ...asDeclared(reply) };
  } catch {
    return reply;
  }
}

function httpDetailsOf({ http, methods }: HttpSource, test: TestRequest): HttpDetails {
  const { method = methods?.[0] ?? 'POST', path = http.replace(/\*$/, '') } = test;
  const unfilled = parameterNames(http).find((name) => parameterNames(path.replace(/\?.*/s, '')).includes(name));
  if (unfilled) throw new Fault('bad-request', 'not-sent', `the path needs a value for {${unfilled}}`);
  const match = new Routes([{ path: http, methods, served: true }]).match(method, path);
  if (match && 'served' in match) return match.http;
  throw new Fault('bad-request', 'not-sent', `the proxy serves ${methods?.join(', ') ?? 'any method'} on ${http}`);
}
