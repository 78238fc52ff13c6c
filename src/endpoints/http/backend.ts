import { unescape } from 'node:querystring';
import type { HttpTarget } from '../../config/schema/http-endpoints.js';
import { Fault, RepeatableFault } from '../../proxy/fault.js';
import type { HttpDetails, Message } from '../../proxy/message.js';
import { fillPlaceholders } from '../../proxy/placeholders.js';
import { encodeValue, writeHeaders } from './headers.js';
import { assertStaysInside } from './routes.js';

/** Idle connections close before the 5 s after which Node and Apache backends close theirs. */
export const IDLE_CONNECTION_TIMEOUT = 4000;
export const CONNECT_TIMEOUT = 10_000;

/** Where an HTTP target's requests go. Nothing in a request can change the origin or leave the base path. */
export class Backend {
  readonly url: URL;
  /** The target's own headers and credentials, which replace the caller's. */
  readonly #fixedHeaders: readonly string[];
  readonly #fixedNames: ReadonlySet<string>;
  readonly #path: string;
  readonly #query: string;
  /** The path for a request that adds nothing, where the URL has no placeholder and nothing to check. */
  readonly #fixedPath: string | undefined;

  constructor({ http, headers, auth }: HttpTarget) {
    this.url = new URL(http);
    this.#path = this.url.pathname.replace(/%7B(\w+)%7D/g, '{$1}');
    this.#query = this.url.search.slice(1);
    if (!/[{%;]/.test(this.#path + this.#query)) this.#fixedPath = this.url.pathname + this.url.search;
    const { username, password } = this.url;
    const basic =
      auth && 'basic' in auth ? auth.basic : username && { username: unescape(username), password: unescape(password) };
    const authorization =
      auth && 'bearer' in auth
        ? `Bearer ${auth.bearer}`
        : basic && `Basic ${Buffer.from(`${basic.username}:${basic.password}`).toString('base64')}`;
    const fixed = Object.entries(authorization ? { ...headers, Authorization: authorization } : headers);
    this.#fixedHeaders = fixed.flatMap(([name, value]) => [name, encodeValue(value)]);
    this.#fixedNames = new Set(fixed.map(([name]) => name.toLowerCase()));
  }

  /** The headers of one request, as a flat list. `isLeftOut` is asked with a name in lower case. */
  headersFor({ headers, contentType }: Message, isLeftOut: (name: string) => boolean): string[] {
    const raw = writeHeaders(headers, (name) => this.#fixedNames.has(name) || isLeftOut(name)).concat(
      this.#fixedHeaders,
    );
    if (contentType && !this.#fixedNames.has('content-type')) raw.push('Content-Type', encodeValue(contentType));
    return raw;
  }

  /** The path and query for one request. Throws a Fault for one that would leave the base path. */
  pathFor({ subPath = '', query = '', params = {} }: Partial<HttpDetails> = {}): string {
    if (!subPath && !query && this.#fixedPath !== undefined) return this.#fixedPath;
    const fill = (template: string) =>
      fillPlaceholders(template, params, (value) => encodeURIComponent(Buffer.from(value).toString()));
    const base = fill(this.#path);
    const below = subPath && `/${escapeFor(/[^\x21-\x7e]|[?#\\]/gu, subPath.replace(/^\/+/, ''))}`;
    const path = below ? base.replace(/\/$/, '') + below : base;
    assertStaysInside(path);
    const fixed = fill(this.#query);
    // A parameter that the URL fixes cannot be given a second value.
    const fixedNames = new URLSearchParams(fixed);
    const own = fixed
      ? query.split('&').filter((pair) => !fixedNames.has([...new URLSearchParams(pair).keys()][0] ?? ''))
      : [query];
    const search = [fixed, ...own.map((pair) => escapeFor(/[^\x21-\x7e]|#/gu, pair))].filter(Boolean).join('&');
    return search ? `${path}?${search}` : path;
  }
}

function escapeFor(unsafe: RegExp, text: string): string {
  return text.replace(unsafe, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}

const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS'];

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

/** For a one-way request, whose sender will never see the answer, anything but success is a failure. */
export function statusFault(status: number, retryAfter?: string): Fault | undefined {
  if (status < 300) return undefined;
  const kind = [408, 429, 502, 503, 504].includes(status)
    ? 'backend-busy'
    : status >= 500
      ? 'backend-error'
      : 'refused';
  const facts = { backendStatus: status, retryAfter: retryAfter === undefined ? undefined : waitOf(retryAfter) };
  return new Fault(kind, 'sent', `the backend answered ${status}`).with(facts);
}

/** Retry-After is a number of seconds or a date. */
function waitOf(retryAfter: string): number | undefined {
  const wait = /^\s*\d+\s*$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return wait > 0 ? wait : undefined;
}
