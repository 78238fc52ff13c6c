// Broker URLs as ActiveMQ's Java client reads them.
import { protocolOf, schemeOf } from './protocols.js';

/** What the options of one address say. */
export interface UrlOptions {
  readonly username?: string;
  readonly password?: string;
  readonly clientId?: string;
  readonly heartbeat?: number;
  readonly largestFrame?: number;
  readonly connectTimeout?: number;
  readonly verifiesHostName?: boolean;
  readonly randomizes?: boolean;
  /** It takes the addresses of other brokers from the one that it is connected to. */
  readonly learnsBrokers?: boolean;
  readonly reconnectDelay?: number;
  readonly maxReconnectDelay?: number;
}

const positive = (text: string) => (/^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined);
const verification = (text: string) => ({ verifiesHostName: text !== 'false' });

const HONOURED: Record<string, (text: string) => UrlOptions> = {
  'jms.userName': (username) => ({ username }),
  'jms.password': (password) => ({ password }),
  'jms.clientID': (clientId) => ({ clientId }),
  // A heartbeat goes three times within it. Java's 0 for "none" is not followed, since a frozen broker must be found.
  'wireFormat.maxInactivityDuration': (text) => ({ heartbeat: positive(text) && Math.ceil(Number(text) / 3) }),
  'wireFormat.maxFrameSize': (text) => ({ largestFrame: positive(text) }),
  connectionTimeout: (text) => ({ connectTimeout: positive(text) }),
  verifyHostName: verification,
  'socket.verifyHostName': verification,
  randomize: (text) => ({ randomizes: text !== 'false' }),
  updateURIsSupported: (text) => ({ learnsBrokers: text !== 'false' }),
  initialReconnectDelay: (text) => ({ reconnectDelay: positive(text) }),
  maxReconnectDelay: (text) => ({ maxReconnectDelay: positive(text) }),
};

/** Why an option needs no counterpart. */
const IGNORED: readonly (readonly [RegExp, string])[] = [
  [/prefetch/i, 'each proxy takes as many messages as its `concurrency`'],
  [/redelivery/i, "each proxy's `retry` decides how often a message is tried"],
  [/ReconnectAttempts$|^timeout$/, 'the bridge always reconnects, and answers 503 meanwhile'],
  [/Async|SyncSend|optimizeAck|producerWindow/i, 'every send is confirmed, and every message is acknowledged last'],
  [/^priority|^backup/, 'the bridge stays with a broker until it loses it or is asked to move'],
  [/Store(Password|Type)?$/, 'certificates are set under `tls`'],
];

/** The addresses in a `failover:` URL, each with the options of the whole. Any other URL is its own one address. */
export function addressesIn(url: string): string[] {
  const list = /^failover:(?:\/\/)?(.*)$/is.exec(url)?.[1]?.trim();
  if (list === undefined) return [url];
  const [, members = list, query = ''] = /^\((.*)\)\/?(?:\?(.*))?$/s.exec(list) ?? [];
  const addresses = members.split(/\s*,\s*(?=[\w+]+:\/\/)/).map((address) => address.trim());
  const shared = query.split('&').flatMap((option) => (option ? [option.replace(/^nested\./, '')] : []));
  // Java tries them in a random order unless it is told otherwise.
  if (addresses.length > 1 && !/[?&]randomize=/.test(url)) shared.push('randomize=true');
  if (!/[?&]updateURIsSupported=/.test(url)) shared.push('updateURIsSupported=true');
  return addresses.map((address) => `${address}${address.includes('?') ? '&' : '?'}${shared.join('&')}`);
}

/** The host and port of an address, which tell one broker's connector from another. */
export function serverOf(address: string): string {
  if (!URL.canParse(address)) return address;
  const { hostname, port } = new URL(address);
  return `${hostname.toLowerCase()}:${port || schemeOf(address)?.port}`;
}

/**
 * An address that a broker published, with the login and options of the `configured` one in place of its own. Undefined
 * unless it is OpenWire, and as secure as the configured one: the login must not cross the network in the clear.
 */
export function learnedAddress(published: string, configured: string): string | undefined {
  if (!URL.canParse(published) || protocolOf(published) !== 'openwire') return undefined;
  if (schemeOf(configured)?.secure && !schemeOf(published)?.secure) return undefined;
  const learned = new URL(published);
  const { username, password, search } = new URL(configured);
  return learned.hostname ? Object.assign(learned, { username, password, search, pathname: '' }).href : undefined;
}

const queryOf = (address: string) =>
  protocolOf(address) === 'openwire' ? new URL(address).searchParams : new URLSearchParams();

/** Where an option is given twice, the address's own comes first and counts. */
export function optionsIn(address: string): UrlOptions {
  const query = queryOf(address);
  const given = Object.entries(HONOURED).flatMap(([name, read]) => {
    const text = query.get(name);
    return text === null ? [] : [read(text)];
  });
  return Object.assign({}, ...given) as UrlOptions;
}

/** A note for each option that has no effect. It never shows a value, which may be a secret. */
export function notesOnOptions(address: string): string[] {
  return [...queryOf(address)].flatMap(([name, text]) => {
    const read = Object.hasOwn(HONOURED, name) ? HONOURED[name] : undefined;
    if (read && !Object.values(read(text)).includes(undefined)) return [];
    const why = read ? 'it must be a whole number above 0' : IGNORED.find(([names]) => names.test(name))?.[1];
    return [`the option ${name} has no effect here${why ? `: ${why}` : ''}`];
  });
}
