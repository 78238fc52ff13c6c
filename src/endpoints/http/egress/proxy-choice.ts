// Chooses the outbound proxy for a URL, from the configuration or the environment.
import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { isLoopback } from '../../../config/loopback.js';
import type { OutboundProxy } from '../../../config/schema/egress.js';
import type { ClientTls } from '../../../config/schema/security.js';
import { bareHost } from '../../bare-host.js';

/** The outbound proxy through which one origin is reached. */
export interface Via {
  /** It has no login. */
  readonly url: URL;
  readonly tls: ClientTls | undefined;
  /** What the proxy is told with each request or tunnel. */
  readonly headers: Readonly<Record<string, string>>;
}

export const portOf = ({ port, protocol }: URL): number => Number(port || (protocol === 'https:' ? 443 : 80));

export const basicAuthorization = (username: string, password: string): string =>
  `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;

/** The `Authorization` value for the login in a URL, if it has one. */
export const loginOf = ({ username, password }: URL): string | undefined =>
  username ? basicAuthorization(unescape(username), unescape(password)) : undefined;

/** Undefined where `target` is called directly. With no setting, the environment decides. */
export function proxyFor(target: URL, setting: OutboundProxy | undefined): Via | undefined {
  if (setting === 'none') return undefined;
  const except = setting?.except ?? [environment('NO_PROXY')];
  const variable = target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const written = setting?.url ?? environment(variable);
  if (!written || except.flatMap((list) => list.split(/[\s,]+/)).some((entry) => covers(entry, target)))
    return undefined;
  const url = URL.parse(written.includes('://') ? written : `http://${written}`);
  // To a proxy on another machine, localhost would mean that machine.
  if (isLoopback(target.hostname) && !isLoopback(url?.hostname ?? '')) return undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new Error(`${variable} must be an http:// or https:// URL; correct it, or set "outboundProxy"`);
  }
  const login = loginOf(url);
  return { url: new URL(url.origin), tls: setting?.tls, headers: login ? { 'Proxy-Authorization': login } : {} };
}

const environment = (name: string) => (process.env[name.toLowerCase()] ?? process.env[name] ?? '').trim();

/** Whether an entry of `NO_PROXY` is `*`, the host, a domain above it or a range around it. It may name a port. */
function covers(entry: string, target: URL): boolean {
  if (entry === '*') return true;
  const host = bareHost(target);
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (bits !== undefined) return isInRange(host, network, Number(bits));
  const [, name = entry, port] = (isIP(entry) ? undefined : /^(.+):(\d+)$/.exec(entry)) ?? [];
  const domain = name.toLowerCase().replace(/^\*?\.|^\[|\]$/g, '');
  if (domain === '' || (port !== undefined && Number(port) !== portOf(target))) return false;
  return host === domain || (!isIP(host) && host.endsWith(`.${domain}`));
}

function isInRange(host: string, network: string, bits: number): boolean {
  const version = isIP(host);
  if (version === 0 || version !== isIP(network) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const range = new BlockList();
  range.addSubnet(network, bits, family);
  return range.check(host, family);
}
