// The headers that tell the next hop which way a request has come: `X-Forwarded-*`, `Forwarded` and `Via`.
import type { IncomingMessage } from 'node:http';
import { isIPv6 } from 'node:net';
import type { HeaderValue } from '../../proxy/message.js';
import { decodeValue } from './headers.js';
import { schemeOfConnection, type ProxyReport } from './inbound/caller-address.js';

/** The lists to which each hop adds itself. `addThisHop` writes them, so they are not copied from the request. */
export const HOP_LISTS = ['x-forwarded-for', 'x-forwarded-port', 'x-forwarded-proto', 'via'];

/** With `http.trustedProxies`, whether a further header is kept out of the message. `addThisHop` adds what is believed. */
export function isWithheld(name: string, { isTrusted }: ProxyReport): boolean {
  if (name === 'forwarded') return true;
  return isTrusted ? name === 'x-forwarded-host' || name === 'x-forwarded-prefix' : name.startsWith('x-forwarded-');
}

/**
 * Adds this hop to what earlier ones have said. With `addsMissing` false it starts no header that the request lacks, so
 * that a queue's messages do not grow for nothing.
 */
export function addThisHop(
  own: Record<string, HeaderValue>,
  { headers, socket, httpVersion }: IncomingMessage,
  report: ProxyReport | undefined,
  addsMissing: boolean,
): void {
  const addresses = report ? report.addresses : headers['x-forwarded-for'];
  const schemes = report ? report.scheme : headers['x-forwarded-proto'];
  const host = report ? report.host : headers['x-forwarded-host'];
  const ports = report ? undefined : headers['x-forwarded-port'];
  const { via } = headers;
  const scheme = schemeOfConnection(socket);
  if (addresses || addsMissing) own['X-Forwarded-For'] = appended(addresses, socket.remoteAddress ?? 'unknown');
  if (ports || addsMissing) own['X-Forwarded-Port'] = appended(ports, portOf(host ?? headers.host, schemes ?? scheme));
  if (schemes || addsMissing) own['X-Forwarded-Proto'] = appended(schemes, scheme);
  if (via || addsMissing) own.Via = `${via ? `${decodeValue(via)}, ` : ''}${httpVersion} replyway`;
  if (addsMissing && host === undefined && headers.host) own['X-Forwarded-Host'] = headers.host;
  if (report?.host) own['X-Forwarded-Host'] = report.host;
  if (report?.prefix) own['X-Forwarded-Prefix'] = report.prefix;
  if (report?.forwarded) own.Forwarded = `${decodeValue(report.forwarded)}, for=${nodeOf(socket.remoteAddress)}`;
}

/** Cuts the scheme and the port in a flat list of headers down to the caller's, since backends read them as one value. */
export function keepCallersSchemeAndPort(raw: string[]): void {
  for (let at = 0; at < raw.length; at += 2) {
    if (raw[at] !== 'X-Forwarded-Proto' && raw[at] !== 'X-Forwarded-Port') continue;
    const list = raw[at + 1] as string;
    if (list.includes(',')) raw[at + 1] = list.slice(0, list.indexOf(','));
  }
}

type Claimed = string | string[] | undefined;

const appended = (claimed: Claimed, own: string) => (claimed ? `${String(claimed)},${own}` : own);

/** The port of the URL that the first host and the first scheme make. */
const portOf = (hosts: Claimed, schemes: Claimed) =>
  /^[^,]*:(\d+)(?:,|$)/.exec(String(hosts))?.[1] ?? (String(schemes).startsWith('https') ? '443' : '80');

/** An address as `Forwarded` writes it. */
const nodeOf = (address = 'unknown') => (isIPv6(address) ? `"[${address}]"` : address);
