// Decides what to believe of the headers in which load balancers describe a caller.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import proxyAddr from 'proxy-addr';
import type { TrustedHeader } from '../../../config/schema/security.js';
import { memoize } from '../../../proxy/memoize.js';
import { addressIn, UNKNOWN, type ProxyReport } from './caller-address.js';
import { parseForwarded } from './forwarded.js';

const FROM_A_STRANGER: ProxyReport = { isTrusted: false };

// These values end up in URLs, so one that has another form is ignored.
const SCHEME = /^https?$/;
const HOST = /^([\w.-]{1,253}|\[[\da-f:.]{2,45}\])(:\d{1,5})?$/i;
const PORT = /^\d{1,5}$/;
const PREFIX = /^(\/(?!\.\.?(\/|$))[\w.~%!$&()*+=:@-]+)+$/;

const ifMatching = (form: RegExp, value: string | undefined) => (value && form.test(value) ? value : undefined);

/** The load balancers of `http.trustedProxies`. */
export class TrustedProxies {
  readonly #includes: (address: string) => boolean;

  /** `header` is the one in which they name the caller, where the configuration says so. */
  constructor(
    ranges: readonly string[],
    private readonly header: TrustedHeader | undefined,
  ) {
    const matches = proxyAddr.compile([...ranges]);
    this.#includes = memoize((address) => matches(address, 0));
  }

  /** Where a request has `X-Forwarded-For` too, `Forwarded` only fills gaps, only if it names the same caller, and is not passed on. */
  reportOn({ socket, headers: all }: IncomingMessage): ProxyReport {
    if (!this.#includes(socket.remoteAddress ?? UNKNOWN)) return FROM_A_STRANGER;
    const headers = this.header ? withOnly(this.header, all) : all;
    const listed = listIn(headers['x-forwarded-for']).map(addressIn);
    const elements = headers.forwarded ? parseForwarded(headers.forwarded) : [];
    const named = elements.map((element) => element.for && addressIn(element.for));

    const listedAt = this.#indexOfCaller(listed);
    const namedAt = this.#indexOfCaller(named);
    const address = this.#callerAmong(listed[listedAt], named[namedAt]);
    const element = address === named[namedAt] ? elements[namedAt] : undefined;

    // Proxies either replace these headers or add to them. Anything before the first trusted proxy's is the caller's.
    const hasList = listed.length > 0;
    const proxiesPassed = hasList ? listed.length - listedAt : Infinity;
    const reported = (name: string) => {
      const values = listIn(headers[`x-forwarded-${name}`]);
      return values[Math.max(0, values.length - proxiesPassed)];
    };
    const inEither = (name: 'host' | 'proto') =>
      hasList ? (reported(name) ?? element?.[name]) : (element?.[name] ?? reported(name));
    const host = ifMatching(HOST, inEither('host'));
    return {
      isTrusted: true,
      address,
      scheme: ifMatching(SCHEME, inEither('proto')?.toLowerCase()),
      host: withPort(host ?? headers.host, ifMatching(PORT, reported('port'))) ?? host,
      prefix: ifMatching(PREFIX, reported('prefix')?.replace(/\/$/, '')),
      addresses: hasList && address === listed[listedAt] ? String(headers['x-forwarded-for']) : address,
      forwarded: hasList ? undefined : headers.forwarded,
    };
  }

  /**
   * A balancer that writes one header passes on the other as its caller made it up, and nothing shows which is which.
   * So where they name two strangers, neither is believed.
   */
  #callerAmong(listed: string | undefined, named: string | undefined): string | undefined {
    if (!listed || !named || listed === named) return listed ?? named;
    if (this.#includes(named)) return listed;
    return this.#includes(listed) ? named : UNKNOWN;
  }

  /** The last of a chain of addresses that is no trusted proxy, or else the first. -1 if the chain is empty. */
  #indexOfCaller(addresses: readonly (string | undefined)[]): number {
    return addresses.findLastIndex((address, at) => at === 0 || !this.#includes(address ?? UNKNOWN));
  }
}

/** The headers without those of the other standard. */
function withOnly(header: TrustedHeader, headers: IncomingHttpHeaders): IncomingHttpHeaders {
  if (header === 'Forwarded') return { host: headers.host, forwarded: headers.forwarded };
  return headers.forwarded === undefined ? headers : { ...headers, forwarded: undefined };
}

function listIn(header: string | string[] | undefined): string[] {
  if (header === undefined) return [];
  const items = String(header).split(',');
  return items.map((item) => item.trim()).filter(Boolean);
}

/**
 * Undefined where the port adds nothing. 80 and 443 never do: an ingress behind a TLS terminator reports its own
 * port 80 for a call by HTTPS.
 */
function withPort(host: string | undefined, port: string | undefined): string | undefined {
  if (!host || !port || port === '80' || port === '443' || /:\d+$/.test(host)) return undefined;
  return `${host}:${port}`;
}
