// Stands in for HTTP backends.
import type { HttpTarget } from '../../config/schema/http-endpoints.js';
import { connectionFault } from '../../endpoints/http/outbound/backend.js';
import type { StandIn, WholeAnswer } from '../../endpoints/http/egress/stand-in.js';
import { encodeValue, headerIn, readHeaders } from '../../endpoints/http/headers.js';
import type { Call, Written } from '../suite.js';
import { tokenUrlOf } from './issuers.js';
import type { Stubs } from './stubs.js';

const NOTHING: Written = { body: Buffer.alloc(0), headers: {} };
const AWAITED = 'reply from the backend';

export function headersIn(raw: readonly string[]): Map<string, string> {
  const headers = Object.entries(readHeaders(raw, () => false));
  const named = new Map(headers.map(([name, value]) => [name.toLowerCase(), [value].flat().map(String).join(', ')]));
  for (const name of ['content-type', 'content-length', 'content-encoding']) {
    const value = headerIn(raw, name);
    if (value !== undefined) named.set(name, value);
  }
  return named;
}

/** The length is always the body's own. */
export function rawHeadersOf({ headers, contentType, body }: Written): string[] {
  const own = Object.entries(headers).filter(([name]) => !/^(content-length|transfer-encoding)$/i.test(name));
  if (contentType && !own.some(([name]) => /^content-type$/i.test(name))) own.push(['Content-Type', contentType]);
  return [...own.flatMap(([name, value]) => [name, encodeValue(String(value))]), 'Content-Length', String(body.length)];
}

function answerOf(reply = NOTHING, method: string): WholeAnswer {
  const { status = 200 } = reply;
  const hasBody = method !== 'HEAD' && status !== 204 && status !== 304;
  return { status, headers: rawHeadersOf(reply), body: hasBody ? reply.body : NOTHING.body };
}

/** Answers the calls to one target, or with no target the requests for documents, from the running test's stubs. */
export function httpStandIn(currentStubs: () => Stubs, target?: HttpTarget): StandIn {
  const tokenUrl = target && tokenUrlOf(target);
  const callTo = (url: string, method: string, headers: readonly string[], body: Buffer): Call => ({
    ...{ kind: 'http', name: url, target, isIncidental: !target || url === tokenUrl },
    ...{ body, headers: headersIn(headers), facts: { method, url } },
  });
  return {
    async call({ method, origin, path, headers, body }, exchange) {
      if (exchange.aborted) throw exchange.abortFault('not-sent', AWAITED);
      const [stubs, call] = [currentStubs(), callTo(origin + path, method, headers, body)];
      const stub = stubs.take(call);
      if (!stub) throw stubs.miss(call);
      const { fault, replies } = await exchange.race(stubs.answer(stub, call, exchange), 'unknown', AWAITED);
      if (!fault) return answerOf(replies?.[0], method);
      if (fault === 'timeout') {
        exchange.abort('deadline');
        throw exchange.abortFault('unknown', AWAITED);
      }
      const code = fault === 'lost' ? 'ECONNRESET' : 'ECONNREFUSED';
      throw connectionFault(Object.assign(new Error(`the stub is ${fault}`), { code }), fault === 'lost', method);
    },
    // A WSDL is asked for at the start, whether or not the test needs it. So a missing one fails only its callers.
    async document(url) {
      const [stubs, call] = [currentStubs(), callTo(url, 'GET', [], NOTHING.body)];
      const stub = stubs.take(call);
      if (!stub) throw new Error(`the test has no stub for GET ${url}`);
      const { fault, replies } = await stubs.answer(stub, call);
      if (fault) throw new Error(`the stub's fault is ${fault}`);
      const { status, headers, body } = answerOf(replies?.[0], 'GET');
      return new Response(body.length > 0 ? new Uint8Array(body) : null, { status, headers: [...headersIn(headers)] });
    },
  };
}
