// Stands in for HTTP backends.
import { buffer } from 'node:stream/consumers';
import type { HttpTarget } from '../../config/schema/http-endpoints.js';
import { connectionFault } from '../../endpoints/http/outbound/backend.js';
import {
  BACKEND_REPLY,
  type BackendClient,
  type RequestHead,
  type ResponseSink,
  type Upload,
} from '../../endpoints/http/outbound/backend-client.js';
import type { HttpCall } from '../../endpoints/http/inbound/http-call.js';
import { encodeValue, headerIn, readHeaders } from '../../endpoints/http/headers.js';
import type { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import type { Call, Written } from '../suite.js';
import { tokenUrlOf } from './issuers.js';
import type { Stubs } from './stubs.js';

const NOTHING: Written = { body: Buffer.alloc(0), headers: {} };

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

function responseOf(reply = NOTHING, method: string) {
  const { status = 200 } = reply;
  const hasBody = method !== 'HEAD' && status !== 204 && status !== 304;
  return { status, headers: rawHeadersOf(reply), body: hasBody ? reply.body : NOTHING.body };
}

function callTo(url: string, method: string, headers: readonly string[], body: Buffer): Call {
  return { kind: 'http', name: url, body, headers: headersIn(headers), facts: { method, url } };
}

/** Answers the calls to one target from a test's stubs, and fails as the network would. */
export class StubClient implements BackendClient {
  constructor(
    private readonly stubs: Stubs,
    private readonly target: HttpTarget,
  ) {}

  async send(head: RequestHead, body: Buffer, exchange: Exchange, sink: ResponseSink): Promise<void> {
    const response = responseOf(await this.#replyTo(head, body, exchange), head.method);
    return new Promise((resolve, reject) => {
      sink.start(response.status, response.headers, { resume: () => undefined, fail: reject });
      if (response.body.length > 0) sink.write(response.body);
      resolve();
    });
  }

  /** A stub may be chosen by the body, so that is read first. It counts as gone only once a stub has been reached. */
  uploadOf({ request, exchange }: HttpCall): Upload {
    let body: Promise<Buffer> | undefined;
    let hasBegun = false;
    return {
      hasBegun: () => hasBegun,
      send: async (head: RequestHead, sink: ResponseSink) => {
        try {
          await this.send(head, await (body ??= buffer(request)), exchange, sink);
        } catch (error) {
          hasBegun = Fault.from(error).delivery !== 'not-sent';
          throw error;
        }
      },
    };
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  async #replyTo({ method, origin, path, headers }: RequestHead, body: Buffer, exchange: Exchange) {
    if (exchange.aborted) throw exchange.abortFault('not-sent', BACKEND_REPLY);
    const { stubs, target } = this;
    const url = origin + path;
    const call = { ...callTo(url, method, headers, body), target, isIncidental: url === tokenUrlOf(target) };
    const stub = stubs.take(call);
    if (!stub) throw stubs.miss(call);
    const { fault, replies } = await exchange.race(stubs.answer(stub, call, exchange), 'unknown', BACKEND_REPLY);
    if (!fault) return replies?.[0];
    if (fault === 'timeout') {
      exchange.abort('deadline');
      throw exchange.abortFault('unknown', BACKEND_REPLY);
    }
    const code = fault === 'lost' ? 'ECONNRESET' : 'ECONNREFUSED';
    throw connectionFault(Object.assign(new Error(`the stub is ${fault}`), { code }), fault === 'lost', method);
  }
}

/** A WSDL is asked for at the start, whether or not the test needs it. So a missing document fails only its callers. */
export async function documentFromStubs(stubs: Stubs, url: string): Promise<Response> {
  const call = { ...callTo(url, 'GET', [], NOTHING.body), isIncidental: true };
  const stub = stubs.take(call);
  if (!stub) throw new Error(`the test has no stub for GET ${url}`);
  const { fault, replies } = await stubs.answer(stub, call);
  if (fault) throw new Error(`the stub's fault is ${fault}`);
  const { status, headers, body } = responseOf(replies?.[0], 'GET');
  return new Response(body.length > 0 ? new Uint8Array(body) : null, { status, headers: [...headersIn(headers)] });
}
