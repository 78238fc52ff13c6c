// Works out the URL and the headers of each request to an HTTP target, and what its failures mean.
import type { HttpTarget } from '../../../config/schema/http-endpoints.js';
import { isTemplate } from '../../../config/target-templates.js';
import { hostVariablesOf, splitUrl } from '../../../config/url-template.js';
import { percentEncoded } from '../../../formats/text.js';
import { Fault, RepeatableFault } from '../../../proxy/fault.js';
import { backendContentType, type HttpDetails, type Message } from '../../../proxy/message.js';
import { allowList } from './allow-list.js';
import type { BackendClient, RequestHead } from './backend-client.js';
import { basicAuthorization, loginOf } from '../egress/proxy-choice.js';
import { keepCallersSchemeAndPort } from '../forwarding.js';
import { encodeValue, writeHeaders } from '../headers.js';
import { withOurLocations, type Place, type Relocated } from './locations.js';
import type { Tokens } from './oauth2.js';
import { assertStaysInside } from '../routes.js';

/** Idle connections close before the 5 s after which Node and Apache backends close theirs. */
export const IDLE_CONNECTION_TIMEOUT = 4000;
export const CONNECT_TIMEOUT = 10_000;

const SOAP_TYPE = /^(text\/xml|application\/soap\+xml)/i;

/** A target's URL with its variables filled in. The path and the query are percent-encoded. */
export interface Address {
  readonly origin: string;
  readonly path: string;
  readonly query: string;
  /** The query parameters that the URL decides, and that the caller's query cannot give. */
  readonly fixedNames: ReadonlySet<string>;
}

export type Expansion = (details: Partial<HttpDetails>) => Address;

/** An HTTP target, with what its settings have loaded. */
export interface HttpLink {
  readonly target: HttpTarget;
  /** Opens the connections for requests to this origin, or to any if it is undefined. */
  readonly openClient: (origin: URL | undefined) => BackendClient;
  /** Set where the URL has expressions. */
  readonly expansion?: Expansion;
  readonly tokens?: Tokens;
  /** Its proxy listens on HTTP. */
  readonly hasHttpCallers?: boolean;
}

/** Where an HTTP target's requests go. Nothing in a request can leave the base path or the origins that are allowed. */
export class Backend {
  /** Undefined where a variable chooses it. */
  readonly origin: URL | undefined;
  /** The target's own headers and credentials, which replace the caller's. */
  readonly #fixedHeaders: readonly string[];
  readonly #fixedNames: ReadonlySet<string>;
  readonly #hasSoapSuffix: boolean;
  readonly #expand: Expansion;
  readonly #allows: ReturnType<typeof allowList> | undefined;
  /** For a request that adds nothing, where the URL has no expression and nothing to check. */
  readonly #fixedPlace: Place | undefined;

  constructor(private readonly link: HttpLink) {
    const { http, headers, auth, allow, soapSuffix } = link.target;
    const { expansion } = link;
    this.#hasSoapSuffix = soapSuffix;
    const { origin, login } = splitUrl(http);
    this.origin = hostVariablesOf(http).length === 0 ? new URL(origin) : undefined;
    this.#allows = allow && allowList(allow);
    if (expansion) this.#expand = expansion;
    else {
      const { origin, pathname: path, search } = new URL(http);
      const address = { origin, path, query: search.slice(1), fixedNames: new Set(namesIn(search)) };
      this.#expand = () => address;
      if (!/[%;]/.test(path)) this.#fixedPlace = { origin, path: path + search };
    }
    const authorization = auth ? authorizationOf(auth) : loginOf(new URL(`http://${login}@host`));
    // A header that is a template has been filled in on the message.
    const fixed = Object.entries(headers).filter(
      ([name, value]) => !isTemplate(value) && (!(auth ?? authorization) || !/^authorization$/i.test(name)),
    );
    if (authorization) fixed.push(['Authorization', authorization]);
    this.#fixedHeaders = fixed.flatMap(([name, value]) => [name, encodeValue(value)]);
    this.#fixedNames = new Set(fixed.map(([name]) => name.toLowerCase()));
  }

  /** Throws a Fault for a request that cannot be sent. `isLeftOut` is asked with each header's name in lower case. */
  headOf(request: Message, isLeftOut: (name: string) => boolean): RequestHead {
    const method = this.link.target.method ?? request.http?.method ?? 'POST';
    if (!/^[A-Z-]+$/.test(method) || method === 'CONNECT') {
      throw new Fault('bad-request', 'not-sent', `${JSON.stringify(method)} is not a method that can be passed on`);
    }
    const { origin, path } = this.#placeFor(request);
    return { method, origin, path, headers: this.#headersFor(request, isLeftOut), messageId: request.jms?.messageId };
  }

  #headersFor(request: Message, isLeftOut: (name: string) => boolean): string[] {
    const { headers } = request;
    const contentType = backendContentType(request);
    const raw = writeHeaders(headers, (name) => this.#fixedNames.has(name) || isLeftOut(name));
    keepCallersSchemeAndPort(raw);
    raw.push(...this.#fixedHeaders);
    if (contentType && !this.#fixedNames.has('content-type')) raw.push('Content-Type', encodeValue(contentType));
    return raw;
  }

  /** The headers of the response to `request`, as a flat list. A caller that came by no URL gets them unchanged. */
  relocated(raw: string[], request: Message): Relocated {
    const { target, hasHttpCallers } = this.link;
    if (!target.rewriteLocation || !(hasHttpCallers || request.http?.path)) return { rawHeaders: raw };
    return withOurLocations(raw, request, () => this.#placeFor(request));
  }

  /** The origin, and the path with its query, for one request. Throws a Fault for one that would go elsewhere. */
  #placeFor({ http, contentType = '' }: Message): Place {
    const details: Partial<HttpDetails> = http ?? {};
    const isBare = !this.#hasSoapSuffix && details.method === 'POST' && SOAP_TYPE.test(contentType);
    const { subPath = '', query = '' } = isBare ? {} : details;
    if (!subPath && !query && this.#fixedPlace) return this.#fixedPlace;
    const { origin, path: base, query: fixed, fixedNames } = this.#expand(details);
    const below = subPath && `/${escapeFor(/[^\x21-\x7e]|[?#\\]/gu, subPath.replace(/^\/+/, ''))}`;
    const path = below ? base.replace(/\/$/, '') + below : base;
    assertStaysInside(path);
    if (this.#allows && !this.#allows(origin, path)) throw hostRefusal();
    const own =
      fixedNames.size > 0 ? query.split('&').filter((pair) => !fixedNames.has(namesIn(pair)[0] ?? '')) : [query];
    const search = [fixed, ...own.map((pair) => escapeFor(/[^\x21-\x7e]|#/gu, pair))].filter(Boolean).join('&');
    return { origin, path: search ? `${path}?${search}` : path };
  }
}

/** The fixed Authorization header. OAuth2 has none, since its token changes. */
function authorizationOf(auth: NonNullable<HttpTarget['auth']>): string | undefined {
  if ('basic' in auth) return basicAuthorization(auth.basic.username, auth.basic.password);
  return 'bearer' in auth ? `Bearer ${auth.bearer}` : undefined;
}

export const namesIn = (query: string): string[] => [...new URLSearchParams(query).keys()];

export const hostRefusal = (): Fault => new Fault('forbidden', 'not-sent', 'the chosen backend is not an allowed one');

export const escapeFor = (unsafe: RegExp, text: string): string =>
  text.replace(unsafe, (character) => percentEncoded(Buffer.from(character), /./gs));

const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS', 'QUERY'];

/**
 * The fault for a failed connection. Callers get the code; the address in the error stays in the log. `method` is the
 * one that the backend was sent, which need not be the caller's.
 */
export function connectionFault(error: unknown, wasConnected: boolean, method: string): Fault {
  const { code = 'no code', errors } = error as NodeJS.ErrnoException & { errors?: NodeJS.ErrnoException[] };
  if (!wasConnected) {
    const detail = `no connection could be made to the backend (${errors?.[0]?.code ?? code})`;
    return new Fault('unreachable', 'not-sent', detail, error);
  }
  const detail = `the connection to the backend failed before its reply was whole (${code})`;
  return new (SAFE_METHODS.includes(method) ? RepeatableFault : Fault)('backend-lost', 'unknown', detail, error);
}

/** The fault for a 407. That comes from an outbound proxy, which has passed nothing on. */
export const proxyLoginFault = (): Fault =>
  new Fault(
    'unreachable',
    'not-sent',
    'no connection could be made to the backend (PROXY_407)',
    'the outbound proxy answered 407',
  );

const BUSY_STATUSES = [408, 429, 502, 503, 504];

/** For a one-way request, whose sender will never see the answer, anything but success is a failure. */
export function statusFault(status: number, retryAfter?: string): Fault | undefined {
  if (status < 300) return undefined;
  const kind = BUSY_STATUSES.includes(status) ? 'backend-busy' : status >= 500 ? 'backend-error' : 'refused';
  const facts = { backendStatus: status, retryAfter: retryAfter === undefined ? undefined : waitOf(retryAfter) };
  return new Fault(kind, 'sent', `the backend answered ${status}`).with(facts);
}

/** Retry-After is a number of seconds or a date. */
function waitOf(retryAfter: string): number | undefined {
  const wait = /^\s*\d+\s*$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return wait > 0 ? wait : undefined;
}
