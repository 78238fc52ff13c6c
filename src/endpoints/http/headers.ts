// Converts between HTTP's flat lists of headers and the headers of a Message.
import { isUtf8 } from 'node:buffer';
import { isHopByHop } from '../../proxy/end-to-end.js';
import { memoize } from '../../proxy/memoize.js';
import { emptyRecord, isSeveral, type Headers, type HeaderValue } from '../../proxy/message.js';

/**
 * End-to-end headers from Node's flat list of names and values, in the sender's own case. Repeated ones are joined.
 * `isDropped` is asked with the name in lower case. Those that end with this hop are added to `hopHeaders`.
 */
export function readHeaders(
  raw: readonly string[],
  isDropped: (name: string) => boolean,
  hopHeaders?: string[],
): Record<string, HeaderValue> {
  const headers = emptyRecord<HeaderValue>();
  const spellings = new Map<string, string>();
  let connectionScoped = '';
  for (let at = 0; at < raw.length; at += 2) {
    const written = raw[at] as string;
    const lowerCase = written.toLowerCase();
    const value = decodeValue(raw[at + 1] as string);
    if (lowerCase === 'connection') connectionScoped += `,${value}`;
    if (isHopByHop(lowerCase) || isDropped(lowerCase)) {
      if (hopHeaders && (isHopByHop(lowerCase) || lowerCase === 'content-encoding')) hopHeaders.push(lowerCase, value);
      continue;
    }
    const name = spellings.get(lowerCase) ?? (lowerCase === 'soapaction' ? 'SOAPAction' : written);
    spellings.set(lowerCase, name);
    const earlier = headers[name];
    if (lowerCase === 'set-cookie') headers[name] = [...((earlier as string[] | undefined) ?? []), value];
    else
      headers[name] =
        earlier === undefined ? value : `${String(earlier)}${lowerCase === 'cookie' ? ';' : ','} ${value}`;
  }
  if (connectionScoped !== '' && connectionScoped !== ',keep-alive') {
    for (const scoped of connectionScoped.toLowerCase().split(',')) {
      Reflect.deleteProperty(headers, spellings.get(scoped.trim()) ?? '');
    }
  }
  return headers;
}

/** Reads a value as UTF-8 if it is that. Node takes header bytes for Latin-1, and most clients write UTF-8. */
export function decodeValue(value: string): string {
  if (!/[\x80-\xff]/.test(value)) return value;
  const bytes = Buffer.from(value, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : value;
}

/** A value that cannot end its line: UTF-8, with each run of control characters as one space. */
export function encodeValue(value: string): string {
  if (/^[\t\x20-\x7e]*$/.test(value)) return value;
  return Buffer.from(value.replace(/[^\t\P{Cc}]+/gu, ' ')).toString('latin1');
}

const NOT_IN_TOKEN = /[^!#$%&'*+.^_`|~\w-]/gu;

const spellingsOf = memoize((name) => ({
  lowerCase: name.toLowerCase(),
  token: name.replace(NOT_IN_TOKEN, (other) => Buffer.from(other).toString('hex').replace(/../g, '%$&')),
  isSent: name !== '' && !isHopByHop(name.toLowerCase()),
}));

/** The flat list that Node and undici take. What a name may not hold is percent-encoded. */
export function writeHeaders(headers: Headers, isDropped: (name: string) => boolean): string[] {
  const raw: string[] = [];
  for (const name in headers) {
    const { lowerCase, token, isSent } = spellingsOf(name);
    if (!isSent || isDropped(lowerCase)) continue;
    const value = headers[name] as HeaderValue;
    if (isSeveral(value)) for (const line of value) raw.push(token, encodeValue(line));
    else raw.push(token, encodeValue(String(value)));
  }
  return raw;
}

/** The first value of a header in a flat list, by its name in lower case. */
export function headerIn(raw: readonly string[], name: string): string | undefined {
  for (let at = 0; at < raw.length; at += 2) {
    if (raw[at]?.length === name.length && raw[at]?.toLowerCase() === name) return raw[at + 1];
  }
  return undefined;
}

/** A flat list of headers with each value of one header changed. `name` is in lower case. */
export function withValuesChanged(raw: readonly string[], name: string, change: (value: string) => string): string[] {
  return raw.map((part, at) => (at % 2 === 1 && raw[at - 1]?.toLowerCase() === name ? change(part) : part));
}

/** The Content-Length of a response, unless its status allows no body. */
export const statedLength = (status: number, raw: readonly string[]): string | undefined =>
  status === 204 || status === 304 ? undefined : headerIn(raw, 'content-length');
